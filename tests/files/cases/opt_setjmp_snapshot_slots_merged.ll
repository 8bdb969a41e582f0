; run: O0 O2
; linux: `_setjmp` takes one argument
; Fault: a local that is never written after setjmp shares storage with a copy that is, so it has the copy's contents after the longjmp
; main returns 0 when right, else the number of the first failing case.

@env = global [200 x i8] zeroinitializer, align 16
define void @fill(ptr %p, i8 %b) noinline {
  call void @llvm.memset.p0.i64(ptr %p, i8 %b, i64 64, i1 false)
  ret void
}
define i8 @peek(ptr %p) noinline {
  %v = load i8, ptr %p
  ret i8 %v
}
define void @edit_then_bail(ptr %p) noinline {
  store i8 9, ptr %p
  call void @longjmp(ptr @env, i32 1)
  unreachable
}
define i8 @jump_is_true_edge() noinline {
  %kept = alloca [64 x i8], align 8
  %draft = alloca [64 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %kept)
  call void @fill(ptr %kept, i8 5)
  %r = call i32 @_setjmp(ptr @env) returns_twice
  %again = icmp ne i32 %r, 0
  br i1 %again, label %recover, label %work
recover:
  %v = call i8 @peek(ptr %kept)
  ret i8 %v
work:
  call void @llvm.lifetime.start.p0(ptr %draft)
  call void @llvm.memcpy.p0.p0.i64(ptr %draft, ptr %kept, i64 64, i1 false)
  call void @edit_then_bail(ptr %draft)
  ret i8 0
}
define i8 @jump_is_false_edge() noinline {
  %kept = alloca [64 x i8], align 8
  %draft = alloca [64 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %kept)
  call void @fill(ptr %kept, i8 5)
  %r = call i32 @_setjmp(ptr @env) returns_twice
  %first = icmp eq i32 %r, 0
  br i1 %first, label %work, label %recover
work:
  call void @llvm.lifetime.start.p0(ptr %draft)
  call void @llvm.memcpy.p0.p0.i64(ptr %draft, ptr %kept, i64 64, i1 false)
  call void @edit_then_bail(ptr %draft)
  ret i8 0
recover:
  %v = call i8 @peek(ptr %kept)
  ret i8 %v
}
define i32 @main() {
  %a = call i8 @jump_is_true_edge()
  %b = call i8 @jump_is_false_edge()
  %oka = icmp eq i8 %a, 5
  %okb = icmp eq i8 %b, 5
  %c2 = select i1 %okb, i32 0, i32 2
  %c = select i1 %oka, i32 %c2, i32 1
  ret i32 %c
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare i32 @_setjmp(ptr) nounwind returns_twice
declare void @longjmp(ptr, i32) noreturn nounwind
