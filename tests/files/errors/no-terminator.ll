; check
; error: terminator
define void @f() {
first:
  %a = add i8 1, 1
second:
  ret void
}

define void @g() {
  %a = add i8 1, 1
}
