; run: O0 O2
; `__builtin_longjmp` restores only the stack and frame pointers, so what lives across it must be in the frame.
target triple = "x86_64-unknown-linux-gnu"

@buffer = internal global [5 x ptr] zeroinitializer
@seven = global i32 7

define internal void @leave() noinline {
  call void asm sideeffect "xor %ebx, %ebx; xor %r12d, %r12d; xor %r13d, %r13d; xor %r14d, %r14d; xor %r15d, %r15d", "~{rbx},~{r12},~{r13},~{r14},~{r15}"()
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define i32 @main() {
  %kept = load volatile i32, ptr @seven
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i64 2)
  %before = call i64 @llvm.read_register.i64(metadata !{!"rsp"})
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %first, label %second
first:
  call void @leave()
  ret i32 1
second:
  %after = call i64 @llvm.read_register.i64(metadata !{!"rsp"})
  %has_moved = icmp ne i64 %before, %after
  %wrong = sub i32 %kept, 7
  %status = select i1 %has_moved, i32 2, i32 %wrong
  ret i32 %status
}
