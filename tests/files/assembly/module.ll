; run: O0 O2
; stdout: 42
; stdout: 9
; stdout: 21
; stdout: 8
; stdout: 1
; Assembly and the module use each other's symbols, and an unwinder can leave a frame that assembly describes.
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl only_mentioned"
module asm ".symver old_copy, memcpy@GLIBC_2.2.5"
module asm ".globl other_name; .set other_name, half"
module asm ".intel_syntax"
module asm ".pushsection .text.twice,\22ax\22,@progbits"
module asm ".p2align 4; .type twice, @function"
module asm "twice: .cfi_startproc"
module asm "  push rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbx, 0"
module asm "  call half"
module asm "  pop rbx; .cfi_def_cfa rsp, 8; .cfi_restore rbx"
module asm "  add rax, rax; ret"
module asm "  .cfi_endproc; .size twice, . - twice"
module asm ".popsection; .att_syntax"
module asm ".data; .hidden nine; .globl nine; nine: .quad 9"

@nine = external global i64
@frames = global i32 0
@llvm.used = appending global [1 x ptr] [ptr @half], section "llvm.metadata"

declare i64 @twice()
declare i64 @other_name()
declare ptr @old_copy(ptr, ptr, i64)
declare i32 @backtrace(ptr, i32)

define internal i64 @half() uwtable {
  %room = alloca [128 x ptr]
  %count = call i32 @backtrace(ptr %room, i32 128)
  store volatile i32 %count, ptr @frames
  ret i64 21
}

define i64 @successor(i64 %x) naked noinline "frame-pointer"="all" {
  call void asm sideeffect "lea 1(%rdi), %rax; ret", "~{rbx}"()
  unreachable
}

define i32 @main() uwtable {
  %copy = alloca i64
  %a = call i64 @twice()
  %deep = load volatile i32, ptr @frames
  call void @show(i64 %a)
  call ptr @old_copy(ptr %copy, ptr @nine, i64 8)
  %b = load i64, ptr %copy
  call void @show(i64 %b)
  %c = call i64 @other_name()
  %shallow = load volatile i32, ptr @frames
  call void @show(i64 %c)
  %d = call i64 @successor(i64 7)
  call void @show(i64 %d)
  %more = sub i32 %deep, %shallow
  %e = sext i32 %more to i64
  call void @show(i64 %e)
  ret i32 0
}

declare i32 @printf(ptr, ...)
@format = private constant [5 x i8] c"%ld\0A\00"

define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
