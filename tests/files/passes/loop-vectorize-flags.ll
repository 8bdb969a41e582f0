; opt: --passes=loop-vectorize,dce
; Only the low byte of the difference matters, so the bits above it may be wrong and it loses its `nuw`.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noundef %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %p = getelementptr inbounds i64, ptr %a, i64 %i
  %x = load i64, ptr %p
  %h = lshr i64 %x, 24
  %t = trunc i64 %h to i32
  %s = sub nuw i32 %t, 1000
  %m = and i32 %s, 255
  store i32 %m, ptr %p
  %i1 = add i64 %i, 1
  %e = icmp ne i64 %i1, 2
  br i1 %e, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 2}
