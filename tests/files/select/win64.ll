; select
; The Windows convention, which i686 lacks.

; The first argument is in `rcx`.
define win64cc i32 @first_argument(i32 %x) {
  ; x86-64, x86-64 -O0: mov %ecx, %eax; ret
  ret i32 %x
}

; The fifth is on the stack, above 32 bytes that belong to the callee.
define i32 @fifth_argument() {
  ; x86-64, x86-64 -O0: movl $5, 0x20(%rsp)
  ; x86-64, x86-64 -O0: mov $1, %ecx; mov $2, %edx; mov $3, %r8d; mov $4, %r9d; call five@PLT
  call win64cc void @five(i32 1, i32 2, i32 3, i32 4, i32 5)
  ret i32 1
}

; A System V callee may change registers that this function must keep.
define win64cc void @calls_system_v() {
  ; x86-64, x86-64 -O0: push %rsi; push %rdi
  ; x86-64, x86-64 -O0: mov*ps %xmm6, *
  ; x86-64, x86-64 -O0: mov*ps %xmm15, *
  ; x86-64, x86-64 -O0: call effect@PLT
  call void @effect()
  ret void
}

declare win64cc void @five(i32, i32, i32, i32, i32)
declare void @effect()
