; opt: --passes=merge-arms
; The count moves above calls that may not return, and so loses its `noundef`.
declare void @a(i32)
declare void @b(i32)

define i32 @f(i1 %c, i32 %x) {
  br i1 %c, label %l, label %r
l:
  call void @a(i32 %x)
  %p = call noundef i32 @llvm.ctlz.i32(i32 %x, i1 true)
  ret i32 %p
r:
  call void @b(i32 %x)
  %q = call noundef i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %q2 = add i32 %q, 1
  ret i32 %q2
}
