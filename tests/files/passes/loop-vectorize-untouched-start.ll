; opt: --passes=loop-vectorize,dce
; No step may be taken, so the infinite start must not meet `ninf`.
target triple = "x86_64-unknown-linux-gnu"

define float @f(ptr noundef %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %r = phi float [ 0x7FF0000000000000, %entry ], [ %r1, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = trunc i64 %i to i32
  %c = icmp eq i32 %x, 5
  %s = fadd reassoc ninf float %r, 1.0
  %r1 = select i1 %c, float %s, float %r
  %i1 = add i64 %i, 1
  %e = icmp ne i64 %i1, 2
  br i1 %e, label %loop, label %exit, !llvm.loop !0
exit:
  ret float %r1
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.vectorize.width", i32 2}
!2 = !{!"llvm.loop.interleave.count", i32 1}
