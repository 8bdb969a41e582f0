; run: O2
; status: 1
; Whichever way the select goes, both fields come from one arm.
@g = global {i1,i1} zeroinitializer

define internal void @f(i1 %c) {
  %s = select i1 %c, {i1,i1} {i1 true,i1 false}, {i1,i1} {i1 false,i1 true}
  store {i1,i1} %s, ptr @g
  ret void
}

define i32 @main() {
  call void @f(i1 undef)
  %a = load volatile i1, ptr @g
  %b = load volatile i1, ptr getelementptr (i8, ptr @g, i64 1)
  %x = xor i1 %a, %b
  %r = zext i1 %x to i32
  ret i32 %r
}
