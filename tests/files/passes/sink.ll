; opt: --passes=sink

; The product moves. The load may not pass the store.
define i32 @rare(i1 %c, i32 %x, ptr %p, ptr %q) {
entry:
  %product = mul i32 %x, %x
  %loaded = load i32, ptr %p
  store i32 0, ptr %q
  br i1 %c, label %needed, label %exit
needed:
  %r = add i32 %product, %loaded
  ret i32 %r
exit:
  ret i32 0
}
