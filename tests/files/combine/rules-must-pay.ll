; opt: --passes=combine
; A rule that builds two instructions applies only if two die.

define i32 @both_die(i32 %x, i32 %y, i32 %z) {
  %a = mul i32 %x, %y
  %b = mul i32 %z, %x
  %r = add i32 %a, %b
  ret i32 %r
}

define i32 @both_live_on(i32 %x, i32 %y, i32 %z, ptr %p, ptr %q) {
  %a = mul i32 %x, %y
  %b = mul i32 %z, %x
  store i32 %a, ptr %p
  store i32 %b, ptr %q
  %r = add i32 %a, %b
  ret i32 %r
}
