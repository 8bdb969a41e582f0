; run: O0 O2
; status: 47
; The directives that rustc writes around a naked function, and those of COFF's tables. The unwinder passes through `relay`.
target triple = "x86_64-w64-windows-gnu"

module asm ".pushsection .text.relay,\22xr\22,discard,relay"
module asm ".def relay; .scl 2; .type 32; .endef"
module asm ".globl relay"
module asm ".seh_proc relay"
module asm "relay: push %rbp; .seh_pushreg %rbp"
module asm "push %rbx; .seh_pushreg %rbx"
module asm "sub $56, %rsp; .seh_stackalloc 56"
module asm "lea 16(%rsp), %rbp; .seh_setframe %rbp, 16"
module asm "movaps %xmm6, 32(%rsp); .seh_savexmm %xmm6, 32"
module asm ".seh_endprologue"
module asm "xor %ebx, %ebx; call look_back; movaps 32(%rsp), %xmm6"
module asm "add $56, %rsp; pop %rbx; pop %rbp; ret"
module asm ".seh_endproc"
module asm ".popsection"
module asm ".section .rdata,\22dr\22"
module asm ".globl offsets"
module asm "offsets: .rva relay, relay + 5"
module asm ".section .data$once,\22dw\22; .linkonce discard"
module asm ".def forty; .scl 2; .endef"
module asm "forty: .long 40"

@offsets = external dso_local constant [2 x i32]
@forty = external dso_local global i32

declare ptr @relay()
declare i16 @RtlCaptureStackBackTrace(i32, i32, ptr, ptr)

; The place that `relay` returns to, as the unwinder finds it.
define ptr @look_back() noinline {
  %places = alloca ptr
  store ptr null, ptr %places
  call i16 @RtlCaptureStackBackTrace(i32 2, i32 1, ptr %places, ptr null)
  %place = load ptr, ptr %places
  ret ptr %place
}

define i32 @main() {
  %place = call ptr @relay()
  %address = ptrtoint ptr %place to i64
  %distance = sub i64 %address, ptrtoint (ptr @main to i64)
  %is_here = icmp ult i64 %distance, 64
  %two = select i1 %is_here, i32 2, i32 0
  %first = load i32, ptr @offsets
  %second = load i32, ptr getelementptr (i32, ptr @offsets, i64 1)
  %five = sub i32 %second, %first
  %forty = load i32, ptr @forty
  %seven = add i32 %two, %five
  %sum = add i32 %forty, %seven
  ret i32 %sum
}
