; run: O0 O2
; The registers that `va_start` saves are aligned in a frame that is realigned and of variable size.

target triple = "x86_64-unknown-linux-gnu"
@seen = global ptr null

define i32 @misalignment(i64 %n, ...) noinline "stackrealign" {
  %list = alloca { i32, i32, ptr, ptr }, align 8
  %pad = alloca i8, i64 %n
  store volatile ptr %pad, ptr @seen
  call void @llvm.va_start.p0(ptr %list)
  %field = getelementptr i8, ptr %list, i64 16
  %area = load volatile i32, ptr %field
  call void @llvm.va_end.p0(ptr %list)
  %low = and i32 %area, 15
  ret i32 %low
}

define i32 @main() {
  %r = call i32 asm sideeffect alignstack "push %rax; mov $$1, %edi; xor %eax, %eax; call ${1:P}; pop %rcx", "={ax},X,~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{memory}"(ptr @misalignment)
  ret i32 %r
}
