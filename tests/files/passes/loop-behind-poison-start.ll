; opt: --passes=indvars,loop-deletion
; `%prev` follows `%j`, so it is defined from the second iteration on even if it starts as poison. No counter stands for it.

define i8 @f(i8 noundef %x, i8 noundef %n) {
entry:
  %st = add nsw i8 %x, -1
  br label %loop
loop:
  %lead = phi i8 [ %st, %entry ], [ %lead1, %loop ]
  %prev = phi i8 [ %st, %entry ], [ %j, %loop ]
  %j = phi i8 [ %x, %entry ], [ %j1, %loop ]
  %lead1 = add i8 %lead, 1
  %j1 = add i8 %j, 1
  %c = icmp ne i8 %j, %n
  br i1 %c, label %loop, label %out
out:
  ret i8 %prev
}
