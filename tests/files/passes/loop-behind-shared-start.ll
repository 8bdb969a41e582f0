; opt: --passes=indvars,loop-deletion
; `%behind` may start as poison, but then so does `%at`, which it follows. So it is a counter, and its last value is known.

define i32 @f(i32 noundef %row, i32 noundef %side, i32 noundef %end) mustprogress {
entry:
  %first = mul nsw i32 %row, %side
  %second = add nsw i32 %first, 1
  br label %loop
loop:
  %behind = phi i32 [ %first, %entry ], [ %at, %loop ]
  %at = phi i32 [ %second, %entry ], [ %next, %loop ]
  %next = add nsw i32 %at, 1
  %goes_on = icmp ne i32 %at, %end
  br i1 %goes_on, label %loop, label %done
done:
  ret i32 %behind
}
