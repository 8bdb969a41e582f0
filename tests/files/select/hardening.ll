; select
; What is added at a function's entry and exits on request.

; The registers that it used are cleared, but for the result's.
define i32 @clears(i32 %x, i32 %y) "zero-call-used-regs"="used-gpr" {
  ; x86-64: xor %esi, %esi
  ; x86-64: xor %edi, %edi; ret
  ; x86-64: no xor %eax, %eax
  ; x86-64: no xor %r8d, %r8d
  %sum = add i32 %x, %y
  ret i32 %sum
}

; The call comes before there is a frame.
define void @traced() "fentry-call"="true" "frame-pointer"="all" {
  ; x86-64, x86-64 -O0: call __fentry__*; push %rbp
  ret void
}

; Each takes its operands where the instruction wants them.
define i8 @system(ptr %p, i32 %n) "target-features"="+waitpkg,+movdiri,+cldemote,+shstk,+tbm" {
  ; x86-64: cldemote (%*)
  ; x86-64: movdiri %e*, (%*)
  ; x86-64: rdsspd %e*
  ; x86-64: umwait %e*; setb %*
  call void @llvm.x86.cldemote(ptr %p)
  call void @llvm.x86.directstore32(ptr %p, i32 %n)
  %top = call i32 @llvm.x86.rdsspd(i32 0)
  %expired = call i8 @llvm.x86.umwait(i32 %n, i32 0, i32 %top)
  ret i8 %expired
}
