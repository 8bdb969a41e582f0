; opt: --passes=loop-vectorize,dce
; A lane that is poison must not spoil another that is true.
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr noundef %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %r = phi i32 [ 0, %entry ], [ %r1, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %y = add nsw i32 %x, 1
  %c = icmp eq i32 %y, 5
  %r1 = select i1 %c, i32 7, i32 %r
  %i1 = add i64 %i, 1
  %e = icmp ne i64 %i1, 2
  br i1 %e, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %r1
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.vectorize.width", i32 2}
!2 = !{!"llvm.loop.interleave.count", i32 1}
