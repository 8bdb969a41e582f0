; check
; error: is not defined on every path
; Each of these errors needs a second place to be understood.

define i32 @f(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %x = add i32 1, 2
  br label %join
join:
  %y = phi i32 [ 0, %then ]
  ret i32 %x
}
