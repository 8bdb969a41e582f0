; run: O0 O2
; linux: `_setjmp` takes one argument
; Fault: a heap cell whose address never escapes is taken to be unchanged across setjmp, so a write made before the longjmp is not seen after it
; main returns 0 when right, else the number of the first failing case.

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
