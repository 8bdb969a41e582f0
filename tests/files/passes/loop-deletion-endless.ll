; opt: --passes=loop-deletion
; No count is exact: the loop never ends if %n is the greatest number.
define i32 @f(i64 noundef %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %j, %loop ]
  %j = add i64 %i, 1
  %c = icmp ule i64 %i, %n
  br i1 %c, label %loop, label %exit
exit:
  ret i32 7
}
