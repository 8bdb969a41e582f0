; opt: --passes=loop-vectorize,dce
; %t20 is too deep to be found affine at first. As the index of a gather, it keeps all its bits.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, ptr noalias %b, ptr noalias %c, i64 %n) noinline {
entry:
  br label %loop
loop:
  %t0 = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %t1 = add i64 %t0, 1
  %t2 = add i64 %t1, 1
  %t3 = add i64 %t2, 1
  %t4 = add i64 %t3, 1
  %t5 = add i64 %t4, 1
  %t6 = add i64 %t5, 1
  %t7 = add i64 %t6, 1
  %t8 = add i64 %t7, 1
  %t9 = add i64 %t8, 1
  %t10 = add i64 %t9, 1
  %t11 = add i64 %t10, 1
  %t12 = add i64 %t11, 1
  %t13 = add i64 %t12, 1
  %t14 = add i64 %t13, 1
  %t15 = add i64 %t14, 1
  %t16 = add i64 %t15, 1
  %t17 = add i64 %t16, 1
  %t18 = add i64 %t17, 1
  %t19 = add i64 %t18, 1
  %t20 = add i64 %t19, 1
  %p = getelementptr i8, ptr %a, i64 %t20
  %x = load i8, ptr %p
  %q = getelementptr i8, ptr %b, i64 %t10
  %y = load i8, ptr %q
  %lo = trunc i64 %t20 to i8
  %s = add i8 %x, %y
  %u = add i8 %s, %lo
  %r = getelementptr i8, ptr %c, i64 %t0
  store i8 %u, ptr %r
  %i1 = add i64 %t0, 1
  %e = icmp ne i64 %i1, %n
  br i1 %e, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 4}
