; select
; Stores, instructions that update memory in place, and short block operations.

; A constant is stored without a register.
define void @constant(ptr %p) {
  ; x86-64, i686, x86-64 -O0: movl $0x2a, (%*)
  store i32 42, ptr %p
  ret void
}

; So are a float's bits.
define void @float_constant(ptr %p) {
  ; x86-64, i686, x86-64 -O0: movl $0x3f800000, (%*)
  store float 1.0, ptr %p
  ret void
}

; An immediate has at most 32 bits.
define void @wide_constant(ptr %p) {
  ; x86-64, x86-64 -O0: movabs $0x100000002, %r*; mov %r*, (%*)
  ; i686: movl $2, (%*); movl $1, 4(%*)
  store i64 4294967298, ptr %p
  ret void
}

; A truncation only picks the register's name.
define void @truncated(ptr %p, i32 %x) {
  ; x86-64: mov %sil, (%rdi); ret
  ; i686: mov %*l, (%*)
  %low = trunc i32 %x to i8
  store i8 %low, ptr %p
  ret void
}

; Load, add and store are one instruction.
define void @incremented(ptr %p) {
  ; x86-64, i686, x86-64 -O0: addl $5, (%*); ret
  %old = load i32, ptr %p
  %new = add i32 %old, 5
  store i32 %new, ptr %p
  ret void
}

; With a register, and with an addressing mode.
define void @element_reduced(ptr %p, i64 %i, i32 %x) {
  ; x86-64: sub %edx, (%rdi,%rsi,4); ret
  ; i686, x86-64 -O0: sub %e*, (%*,%*,4)
  %a = getelementptr i32, ptr %p, i64 %i
  %old = load i32, ptr %a
  %new = sub i32 %old, %x
  store i32 %new, ptr %a
  ret void
}

; The load may be either operand of an operation that commutes.
define void @toggled(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: xor %e*, (%*); ret
  %old = load i32, ptr %p
  %new = xor i32 %x, %old
  store i32 %new, ptr %p
  ret void
}

; A byte is updated as a byte.
define void @byte_flag_set(ptr %p) {
  ; x86-64, i686, x86-64 -O0: orb $4, (%*); ret
  %old = load i8, ptr %p
  %new = or i8 %old, 4
  store i8 %new, ptr %p
  ret void
}

; And a word as a word.
define void @word_masked(ptr %p, i16 %x) {
  ; x86-64: and %si, (%rdi); ret
  ; i686: and %*x, (%*); ret
  %old = load i16, ptr %p
  %new = and i16 %old, %x
  store i16 %new, ptr %p
  ret void
}

; No instruction subtracts memory from a register into memory.
define void @subtracted_from(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: sub (%*), %e*; mov %e*, (%*)
  %old = load i32, ptr %p
  %new = sub i32 %x, %old
  store i32 %new, ptr %p
  ret void
}

; The result goes to another place.
define void @stored_elsewhere(ptr %p, ptr %q) {
  ; x86-64: mov (%rdi), %e*; add $5, %e*; mov %e*, (%rsi)
  ; i686: add $5, %e*; mov %e*, (%*)
  %old = load i32, ptr %p
  %new = add i32 %old, 5
  store i32 %new, ptr %q
  ret void
}

; The new value is wanted in a register too.
define i32 @new_value_used(ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*; add $5, %e*; mov %e*, (%*)
  %old = load i32, ptr %p
  %new = add i32 %old, 5
  store i32 %new, ptr %p
  ret i32 %new
}

; The store between may be to the same place.
define void @store_between(ptr %p, ptr %q) {
  ; x86-64, i686: mov (%*), %e*; movl $0, (%*); add $5, %e*; mov %e*, (%*)
  %old = load i32, ptr %p
  store i32 0, ptr %q
  %new = add i32 %old, 5
  store i32 %new, ptr %p
  ret void
}

; A volatile store stays a store.
define void @volatile(ptr %p) {
  ; x86-64, i686, x86-64 -O0: add $5, %e*; mov %e*, (%*)
  %old = load i32, ptr %p
  %new = add i32 %old, 5
  store volatile i32 %new, ptr %p
  ret void
}

; A short copy makes no call.
define void @copy_of_32(ptr %to, ptr %from) {
  ; x86-64, i686, x86-64 -O0: movups (%*), %xmm*; movups %xmm*, (%*); movups 0x10(%*), %xmm*; movups %xmm*, 0x10(%*)
  call void @llvm.memcpy(ptr %to, ptr %from, i64 32, i1 false)
  ret void
}

; Seven bytes are two accesses that overlap.
define void @copy_of_7(ptr %to, ptr %from) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*; mov %e*, (%*); mov 3(%*), %e*; mov %e*, 3(%*); ret
  call void @llvm.memcpy(ptr %to, ptr %from, i64 7, i1 false)
  ret void
}

; A move loads everything before it stores anything.
define void @move_of_32(ptr %to, ptr %from) {
  ; x86-64, i686, x86-64 -O0: movups (%*), %xmm*; movups 0x10(%*), %xmm*; movups %xmm*, (%*); movups %xmm*, 0x10(%*)
  call void @llvm.memmove(ptr %to, ptr %from, i64 32, i1 false)
  ret void
}

; One register of zeros serves each store.
define void @cleared(ptr %p) {
  ; x86-64, i686, x86-64 -O0: xorps %xmm*, %xmm*; movups %xmm*, (%*); movups %xmm*, 0x10(%*); ret
  call void @llvm.memset(ptr %p, i8 0, i64 32, i1 false)
  ret void
}

; A kernel's code must not touch the vector registers.
define void @copy_without_vectors(ptr %to, ptr %from) noimplicitfloat {
  ; x86-64: mov %r*, 0x18(%rdi)
  ; i686: mov %e*, 0x1c(%*)
  ; x86-64, i686: no *xmm*
  call void @llvm.memcpy(ptr %to, ptr %from, i64 32, i1 false)
  ret void
}

; A long copy is the library's.
define void @long_copy(ptr %to, ptr %from) {
  ; x86-64, x86-64 -O0: call memcpy@PLT
  ; i686: calll *memcpy@GOT(%*)
  call void @llvm.memcpy(ptr %to, ptr %from, i64 4096, i1 false)
  ret void
}
