; run: O0 O2
; Fault: a heap cell whose address never escapes is taken to be unchanged across setjmp, so a write made before the longjmp is not seen after it
; main returns 0 when right, else the number of the first failing case.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@env = global [200 x i8] zeroinitializer, align 16
define void @bail() noinline {
  call void @longjmp(ptr @env, i32 1)
  unreachable
}
define i32 @main() {
  %stage = call noalias ptr @malloc(i64 4)
  store i32 1, ptr %stage
  %r = call i32 @_setjmp(ptr @env) returns_twice
  %first = icmp eq i32 %r, 0
  br i1 %first, label %work, label %recover
work:
  store i32 2, ptr %stage
  call void @bail()
  unreachable
recover:
  %seen = load i32, ptr %stage
  %bad = icmp ne i32 %seen, 2
  %code = zext i1 %bad to i32
  ret i32 %code
}

declare noalias ptr @malloc(i64) nounwind
declare i32 @_setjmp(ptr) nounwind returns_twice
declare void @longjmp(ptr, i32) noreturn nounwind
