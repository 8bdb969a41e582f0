; opt: --passes=canonicalize,sroa,gvn,inline,sroa
; The copy keeps its low half, though it is answered by a load that another has answered before.

@out = global i64 0
@out2 = global i64 0
@n = global i32 40

define internal i32 @get(ptr %p) {
  %t = alloca i64
  %u = alloca i64
  %a = load i64, ptr %p
  %b = load i64, ptr %p
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %p, i64 8, i1 false)
  store i64 %a, ptr @out
  store i64 %b, ptr @out2
  call void @llvm.memcpy.p0.p0.i64(ptr @copy, ptr %t, i64 8, i1 false)
  %e = load i32, ptr @copy
  ret i32 %e
}
@copy = global i64 0

define internal i32 @mid(i32 %k) {
  %s = alloca [2 x i32]
  %h = getelementptr i8, ptr %s, i64 4
  store i32 7, ptr %s
  %x = shl i32 1, %k
  store i32 %x, ptr %h
  %r = call i32 @get(ptr %s)
  ret i32 %r
}

define i32 @main() {
  %r = call i32 @mid(i32 40)
  %c = icmp eq i32 %r, 7
  br i1 %c, label %ok, label %bad
ok:
  ret i32 0
bad:
  ret i32 1
}
