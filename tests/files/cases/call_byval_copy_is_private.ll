; run: O0 O2
; Fault: a callee's writes to its byval copy are taken as writes to the caller's object, so the caller's store is dropped
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global i64 987654321

@seen = global i64 0
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
define void @scribble(ptr byval([5 x i64]) align 8 %copy) noinline {
  call void @llvm.memset.p0.i64(ptr %copy, i8 85, i64 40, i1 false)
  %v = load volatile i64, ptr %copy
  store volatile i64 %v, ptr @seen
  ret void
}
define i64 @owner(i64 %n) noinline {
  %obj = alloca [5 x i64], align 8
  call void @llvm.memset.p0.i64(ptr %obj, i8 0, i64 40, i1 false)
  %slot = getelementptr inbounds i64, ptr %obj, i64 3
  store i64 %n, ptr %slot
  call void @scribble(ptr byval([5 x i64]) align 8 %obj)
  %r = load volatile i64, ptr %slot
  ret i64 %r
}

define i32 @main() {
entry:
  %a1.0 = load volatile i64, ptr @in1.0
  %got1 = call i64 @owner(i64 %a1.0)
  %ok1 = icmp eq i64 %got1, 987654321
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  ret i32 0
}
