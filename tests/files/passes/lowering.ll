; opt: --passes=canonicalize,lower-constant-intrinsics
target datalayout = "e-i64:64-n8:16:32:64"

define ptr @address(ptr %p, i32 %i) {
  %r = getelementptr inbounds { i64, [4 x { i32, i32 }] }, ptr %p, i64 0, i32 1, i32 %i, i32 1
  ret ptr %r
}

define i64 @expectation(i64 %x) {
entry:
  %slot = alloca [10 x i8]
  %hinted = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %rare = icmp ne i64 %hinted, 0
  br i1 %rare, label %known, label %sized
known:
  %is = call i1 @llvm.is.constant.i64(i64 %x)
  %wide = zext i1 %is to i64
  ret i64 %wide
sized:
  %rest = getelementptr i8, ptr %slot, i64 4
  %size = call i64 @llvm.objectsize.i64.p0(ptr %rest, i1 false, i1 true, i1 false)
  ret i64 %size
}
