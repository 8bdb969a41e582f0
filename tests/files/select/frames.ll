; select
; Prologues, epilogues and stack slots.

; A leaf has no frame.
define void @leaf() {
  ; x86-64, i686, x86-64 -O0: ret
  ; x86-64, i686, x86-64 -O0: no *sp*
  ; x86-64, i686, x86-64 -O0: no push *
  ret void
}

; Its slots are in the red zone, which i686 lacks.
define void @red_zone() {
  ; x86-64, x86-64 -O0: movl $1, -4(%rsp); ret
  ; i686: sub $4, %esp; movl $1, (%esp); add $4, %esp; ret
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  ret void
}

; A kernel's code lacks it too.
define void @no_red_zone() noredzone {
  ; x86-64, x86-64 -O0: sub $8, %rsp; movl $1, *(%rsp); add $8, %rsp; ret
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  ret void
}

; The stack is aligned to 16 bytes at a call.
define i32 @aligned_call() {
  ; x86-64, x86-64 -O0: sub $8, %rsp; call effect@PLT
  ; i686: sub $0xc, %esp; call effect@PLT
  call void @effect()
  ret i32 1
}

; A value that outlives a call is in a register that calls keep. Its push aligns the stack.
define i32 @kept(i32 %x) {
  ; x86-64: push %rbx; mov %edi, %ebx; call effect@PLT; mov %ebx, %eax; pop %rbx; ret
  call void @effect()
  ret i32 %x
}

; Calls keep no vector register, so a float is spilled.
define double @spilled(double %x) {
  ; x86-64: movsd %xmm0, *(%rsp); call effect@PLT; movsd *(%rsp), %xmm0
  call void @effect()
  ret double %x
}

; A frame pointer is kept on request.
define void @frame_pointer() "frame-pointer"="all" {
  ; x86-64, x86-64 -O0: push %rbp; mov %rsp, %rbp; pop %rbp; ret
  ; i686: push %ebp; mov %esp, %ebp; pop %ebp; ret
  ret void
}

; But not in a leaf, if only callers are to have one.
define void @leaf_without_pointer() "frame-pointer"="non-leaf" {
  ; x86-64, i686, x86-64 -O0: ret
  ; x86-64, i686, x86-64 -O0: no push *
  ret void
}

; A slot that is aligned further than the stack realigns it.
define void @over_aligned() {
  ; x86-64, i686, x86-64 -O0: push %*bp; mov %*sp, %*bp; and $0x*ffc0, %*sp
  ; x86-64, i686, x86-64 -O0: leave; ret
  %slot = alloca i32, align 64
  call void @takes(ptr %slot)
  ret void
}

; An allocation of unknown size is rounded, and undone through the frame pointer.
define void @dynamic(i32 %n) {
  ; x86-64, i686, x86-64 -O0: push %*bp; mov %*sp, %*bp
  ; x86-64, i686, x86-64 -O0: sub %*, %*; and $0x*fff0, %*
  ; x86-64, i686, x86-64 -O0: leave; ret
  %block = alloca i8, i32 %n
  call void @takes(ptr %block)
  ret void
}

; Slots whose lifetimes do not meet share their bytes.
define void @shared_slots() {
  ; x86-64: sub $0x108, %rsp
  ; i686: sub $0x11c, %esp
  %a = alloca [256 x i8]
  %b = alloca [256 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @takes(ptr %a)
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @takes(ptr %b)
  call void @llvm.lifetime.end(ptr %b)
  ret void
}

; After `longjmp`, they may meet after all.
define void @slots_with_setjmp(ptr %buffer) {
  ; x86-64: sub $0x208, %rsp
  ; i686: sub $0x21c, %esp
  %a = alloca [256 x i8]
  %b = alloca [256 x i8]
  call void @llvm.lifetime.start(ptr %a)
  %jumped = call i32 @setjmp(ptr %buffer)
  call void @takes(ptr %a)
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @takes(ptr %b)
  call void @llvm.lifetime.end(ptr %b)
  ret void
}

; A large frame touches each page in turn.
define void @probed() "probe-stack"="inline-asm" {
  ; x86-64, i686, x86-64 -O0: .L*:; orl $0, (%*sp); sub $0x1000, %*sp; cmp %*, %*sp; ja *
  %slot = alloca [100000 x i8]
  call void @takes(ptr %slot)
  ret void
}

; The protector's secret is copied in, and compared before the return.
define void @protected() sspreq {
  ; x86-64, x86-64 -O0: mov %fs:0x28, %r*; mov %r*, *(%rsp)
  ; i686: mov %gs:0x14, %e*
  ; x86-64, i686, x86-64 -O0: call takes@PLT
  ; x86-64, i686, x86-64 -O0: cmp *(%*sp), %*; je *; call*__stack_chk_fail*
  %slot = alloca [16 x i8]
  call void @takes(ptr %slot)
  ret void
}

; The return address is read without a frame pointer.
define ptr @return_address() {
  ; x86-64, x86-64 -O0: mov (%rsp), %rax; ret
  ; i686: mov (%esp), %eax; ret
  %r = call ptr @llvm.returnaddress(i32 0)
  ret ptr %r
}

declare hidden void @effect()
declare hidden void @takes(ptr)
declare hidden i32 @setjmp(ptr) returns_twice
