; opt: --passes=apply-profile
; A weight is a count plus one, and the summary says that 500 runs are hot.

declare void @g(i32)

; The calls ran 10, 1000, 0 and 10 times. Only the second and the third are marked.
define void @f(i1 %again, i1 %fails) !prof !{!"function_entry_count", i64 10} {
entry:
  call void @g(i32 0)
  br label %loop
loop:
  call void @g(i32 1)
  br i1 %again, label %loop, label %after, !prof !{!"branch_weights", i32 991, i32 11}
after:
  br i1 %fails, label %failure, label %done, !prof !{!"branch_weights", i32 1, i32 11}
failure:
  call void @g(i32 2)
  br label %done
done:
  call void @g(i32 3)
  ret void
}

; This one is cold as a whole.
define void @never_run() !prof !{!"function_entry_count", i64 0} {
  call void @g(i32 4)
  ret void
}

; The profile knows nothing of this one.
define void @new() {
  call void @g(i32 5)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"ProfileSummary", !{!{!"DetailedSummary", !{!{i32 900000, i64 1000, i32 1}, !{i32 990000, i64 500, i32 2}}}}}
