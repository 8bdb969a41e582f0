; run: O0 O2
; linux: `_setjmp` takes one argument
; status: 12
; A value from before `setjmp` is still there after `longjmp`, although the path between had no more use for it.
@buffer = global [64 x i64] zeroinitializer, align 16
@input = global i32 5
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn
declare i32 @getpid()

define i32 @main() {
  %before = load volatile i32, ptr @input
  %again = call i32 @_setjmp(ptr @buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %jump, label %done
jump:
  %a = load volatile i32, ptr @input
  call i32 @getpid()
  %b = add i32 %a, 2
  call void @longjmp(ptr @buffer, i32 %b)
  unreachable
done:
  %sum = add i32 %before, %again
  ret i32 %sum
}
