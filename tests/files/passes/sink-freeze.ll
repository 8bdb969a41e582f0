; opt: --passes=sink
; The freeze stays out of the cycle, where it could give another value on each trip.
declare i1 @use(i32)
declare i1 @other()

define void @f(i32 %x, i1 %w) {
entry:
  %k = freeze i32 %x
  br i1 %w, label %a, label %b
a:
  %c = call i1 @other()
  br i1 %c, label %a2, label %exit
a2:
  %u = call i1 @use(i32 %k)
  br label %b
b:
  %d = call i1 @other()
  br i1 %d, label %a, label %exit
exit:
  ret void
}
