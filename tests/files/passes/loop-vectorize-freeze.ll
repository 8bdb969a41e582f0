; opt: --passes=loop-vectorize,dce
; Each value is frozen once, for the store and for the result alike.
target triple = "x86_64-unknown-linux-gnu"

define i1 @f(i8 %v) {
entry:
  %a = alloca [4 x i8], align 4
  %s = insertelement <4 x i8> poison, i8 %v, i32 2
  store <4 x i8> %s, ptr %a
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %p = getelementptr inbounds [2 x i8], ptr %a, i64 %i
  %q = getelementptr inbounds i8, ptr %p, i64 1
  %x = load i8, ptr %p
  %y = load i8, ptr %q
  %fx = freeze i8 %x
  %fy = freeze i8 %y
  store i8 %fx, ptr %p
  store i8 %fy, ptr %q
  %i1 = add i64 %i, 1
  %e = icmp ne i64 %i1, 2
  br i1 %e, label %loop, label %exit, !llvm.loop !0
exit:
  %r = getelementptr i8, ptr %a, i64 2
  %m = load i8, ptr %r
  %eq = icmp eq i8 %m, %fx
  ret i1 %eq
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 2}
