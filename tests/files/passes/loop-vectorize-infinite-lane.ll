; opt: --passes=loop-vectorize,dce
; One lane may see only infinities, though the loop never chooses one. So the select loses its `ninf`.
source_filename = "a.ll"
target triple = "x86_64-unknown-linux-gnu"

define float @fmin_ninf(ptr %a, float %s, i64 %n) {
e:
  br label %l
l:                                                ; preds = %l, %e
  %i = phi i64 [ 0, %e ], [ %j, %l ]
  %m = phi float [ %s, %e ], [ %r, %l ]
  %p = getelementptr float, ptr %a, i64 %i
  %v = load float, ptr %p, align 4
  %c = fcmp nnan olt float %v, %m
  %r = select ninf nsz i1 %c, float %v, float %m
  %j = add i64 %i, 1
  %t = icmp ult i64 %j, 4
  br i1 %t, label %l, label %x, !llvm.loop !0
x:                                                ; preds = %l
  ret float %r
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 2}
