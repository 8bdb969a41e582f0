; run: O0 O2
; The root splits the entry block. The slot after it is still part of the frame, and outlives `llvm.stackrestore`.

target triple = "x86_64-unknown-linux-gnu"
declare double @sqrt(double)
declare void @llvm.memset.p0.i64(ptr,i8,i64,i1)

define void @fill(ptr %p, i8 %v) noinline {
  call void @llvm.memset.p0.i64(ptr %p, i8 %v, i64 64, i1 true)
  ret void
}

define i8 @f(double %x, ptr %o, i64 %n) noinline {
  %s = call ptr @llvm.stacksave()
  %r = call double @sqrt(double %x)
  store double %r, ptr %o
  %a = alloca [64 x i8]
  call void @fill(ptr %a, i8 0)
  %v = alloca i8, i64 %n
  call void @fill(ptr %v, i8 1)
  call void @llvm.stackrestore(ptr %s)
  %w = alloca i8, i64 %n
  call void @fill(ptr %w, i8 7)
  %l = load volatile i8, ptr %a
  ret i8 %l
}

define i32 @main() {
  %o = alloca double
  %r = call i8 @f(double 4.0, ptr %o, i64 64)
  %z = zext i8 %r to i32
  ret i32 %z
}
