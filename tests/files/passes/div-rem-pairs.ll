; opt: --passes=div-rem-pairs

; The division moves up to the remainder, where it need not be exact. What may be undefined is frozen.
define i32 @remainder_first(i32 %x, i32 noundef %y) {
entry:
  %rest = srem i32 %x, %y
  %is_exact = icmp eq i32 %rest, 0
  br i1 %is_exact, label %exact, label %exit
exact:
  %quotient = sdiv exact i32 %x, %y
  ret i32 %quotient
exit:
  ret i32 %rest
}

define i32 @digits(i32 noundef %x) {
  %quotient = udiv i32 %x, 10
  %digit = urem i32 %x, 10
  %r = add i32 %quotient, %digit
  ret i32 %r
}

; One is signed and the other is not.
define i32 @other_sign(i32 %x, i32 %y) {
  %quotient = udiv i32 %x, %y
  %rest = srem i32 %x, %y
  %r = add i32 %quotient, %rest
  ret i32 %r
}

; No path has both.
define i32 @apart(i1 %c, i32 %x, i32 %y) {
entry:
  br i1 %c, label %left, label %right
left:
  %quotient = udiv i32 %x, %y
  ret i32 %quotient
right:
  %rest = urem i32 %x, %y
  ret i32 %rest
}
