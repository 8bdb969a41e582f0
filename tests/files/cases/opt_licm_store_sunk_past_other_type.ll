; run: O0 O2
; Fault: a store that is kept in a register lands after the loop, behind a later store of another type to the same reused heap cell
; main returns 0 when right, else the number of the first failing case.

@count = global i64 1
define void @recycle(ptr %tally, ptr %cells, i64 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store i64 %i, ptr %tally, !tbaa !4
  %cell = getelementptr inbounds double, ptr %cells, i64 %i
  store double 2.5, ptr %cell, !tbaa !5
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}
define i32 @main() {
  %p = call ptr @malloc(i64 8)
  %n = load volatile i64, ptr @count
  call void @recycle(ptr %p, ptr %p, i64 %n)
  %v = load volatile double, ptr %p, !tbaa !5
  %bad = fcmp une double %v, 2.5
  %code = zext i1 %bad to i32
  ret i32 %code
}
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"first", !1, i64 0}
!3 = !{!"second", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}

declare noalias ptr @malloc(i64) nounwind
