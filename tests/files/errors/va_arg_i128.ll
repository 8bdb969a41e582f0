; compile: -O0
; error: va_arg of a value that takes several registers
; On the stack an i128 is aligned to 16, here after one word.

target triple = "x86_64-unknown-linux-gnu"

define i128 @second(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, ...) noinline {
  %list = alloca [32 x i8], align 16
  call void @llvm.va_start(ptr %list)
  %word = va_arg ptr %list, i64
  %wide = va_arg ptr %list, i128
  call void @llvm.va_end(ptr %list)
  ret i128 %wide
}
