; run: O0 O2
; stdout: 12
; stdout: 6
; stdout: 2
; stdout: 5
; stdout: 1
; What the built-in assembler lacks goes to `as`: here macros, groups, probes, subsections and x87 operands.
target triple = "x86_64-unknown-linux-gnu"

module asm ".macro triple reg; lea (\5Creg,\5Creg,2), \5Creg; .endm"
module asm ".section .text.six,\22axG\22,@progbits,six,comdat"
module asm ".weak six; six: .cfi_startproc; mov two(%rip), %rax; triple %rax; ret; .cfi_endproc"

@two = dso_local global i64 2
declare i64 @six()

define i32 @main() {
  %a = call i64 asm "triple $0", "=r,0"(i64 4)
  call void @show(i64 %a)
  %b = call i64 @six()
  call void @show(i64 %b)
  %c = call i64 asm "jmp 2f; 1: .subsection 1; 2: mov ${1:a}, $0; jmp 1b; .previous", "=r,i"(ptr @two)
  call void @show(i64 %c)
  %sum = call double asm "fadd $2, $0", "=&{st},0,f"(double 2.0, double 3.0)
  %d = fptosi double %sum to i64
  call void @show(i64 %d)
  %e = call i64 @probed()
  call void @show(i64 %e)
  ret i32 0
}

$probed = comdat any

define linkonce_odr i64 @probed() noinline comdat {
  call void asm sideeffect "1: nop; .pushsection .note.probes,\22?\22,@note; .balign 4; .long 0, 8, 3; .quad 1b; .popsection", ""()
  call void asm sideeffect ".ifndef base; .pushsection .base,\22aG\22,@progbits,.base,comdat; .weak base; base: .byte 1; .popsection; .endif", ""()
  %byte = call i64 asm sideeffect ".ifndef base; .pushsection .base,\22aG\22,@progbits,.base,comdat; .weak base; base: .byte 1; .popsection; .endif; movzbq base(%rip), $0", "=r"()
  ret i64 %byte
}

declare i32 @printf(ptr, ...)
@format = private constant [5 x i8] c"%ld\0A\00"

define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
