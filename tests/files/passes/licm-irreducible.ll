; opt: --passes=licm
; The cycle between %a and %b may spin, so the division is not sure to run.
define i32 @f(i32 noundef %d, i1 noundef %w, i32 noundef %len) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %n, %latch ]
  %t = trunc i32 %i to i1
  br i1 %t, label %a, label %b
a:
  store i32 1, ptr @g
  %za = icmp eq i32 %d, %i
  br i1 %za, label %b, label %latch
b:
  store i32 2, ptr @h
  %zb = icmp ule i32 %d, %i
  br i1 %zb, label %a, label %latch
latch:
  %q = udiv i32 1000, %d
  %n = add i32 %i, %q
  %e = icmp ult i32 %n, %len
  br i1 %e, label %loop, label %exit
exit:
  ret i32 %n
}

@g = global i32 0
@h = global i32 0
