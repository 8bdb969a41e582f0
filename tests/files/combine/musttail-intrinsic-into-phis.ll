; opt: --passes=combine
define i32 @f(i1 %c, i32 %x, i32 %y) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %a = phi i32 [ 0, %entry ], [ %x, %then ]
  %b = phi i32 [ %x, %entry ], [ %y, %then ]
  %r = musttail call i32 @llvm.umax.i32(i32 %a, i32 %b)
  ret i32 %r
}
