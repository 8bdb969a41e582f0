; opt: -O2
; Only the cycle through %in must make progress. The one through %out may spin, so the loop stays.
define i32 @f(i32 noundef %x0) noinline {
entry:
  br label %h
h:
  %x = phi i32 [ %x0, %entry ], [ %y, %in ], [ %z, %out ]
  %c = icmp eq i32 %x, 1
  br i1 %c, label %exit, label %body
body:
  %t = trunc i32 %x to i1
  br i1 %t, label %in, label %out
in:
  %y = udiv i32 100, %x
  br label %h, !llvm.loop !0
out:
  %z = mul i32 %x, %x
  br label %h
exit:
  ret i32 7
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
