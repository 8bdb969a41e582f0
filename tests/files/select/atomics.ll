; select
; Atomics. Only a store that a later load must not pass needs more than a plain access.

; Any atomic load is a plain one.
define i32 @load(ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %eax; ret
  ; x86-64, i686, x86-64 -O0: no mfence
  %v = load atomic i32, ptr %p seq_cst, align 4
  ret i32 %v
}

; So is a store that only releases.
define void @release(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: mov %e*, (%*); ret
  store atomic i32 %x, ptr %p release, align 4
  ret void
}

; A sequentially consistent store is an exchange, which is a fence too.
define void @store(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: xchg %e*, (%*); ret
  store atomic i32 %x, ptr %p seq_cst, align 4
  ret void
}

; On i686, two words are read by one access to a vector register.
define i64 @load_of_64(ptr %p) {
  ; x86-64: mov (%rdi), %rax; ret
  ; i686: movsd (%*), %xmm*
  %v = load atomic i64, ptr %p acquire, align 8
  ret i64 %v
}

; An exchange locks without a prefix.
define i32 @exchange(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: xchg %e*, (%*)
  %old = atomicrmw xchg ptr %p, i32 %x seq_cst
  ret i32 %old
}

; An addition takes an addressing mode.
define i32 @fetch_add(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: lock xadd %e*, 8(%*)
  %a = getelementptr i8, ptr %p, i64 8
  %old = atomicrmw add ptr %a, i32 %x monotonic
  ret i32 %old
}

; A subtraction adds the negation.
define i32 @fetch_sub(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: neg %e*; lock xadd %e*, (%*)
  %old = atomicrmw sub ptr %p, i32 %x seq_cst
  ret i32 %old
}

; No instruction gives the old value of an `or`, so it is a loop.
define i32 @fetch_or(ptr %p, i32 %x) {
  ; x86-64, i686: .L*:; mov %eax, %e*; or %e*, %e*; lock cmpxchg %e*, (%*); jne *
  %old = atomicrmw or ptr %p, i32 %x seq_cst
  ret i32 %old
}

; Success is the zero flag, and is not compared again.
define i1 @swapped(ptr %p, i32 %old, i32 %new) {
  ; x86-64, i686, x86-64 -O0: lock cmpxchg %e*, (%*); sete %al; ret
  %pair = cmpxchg ptr %p, i32 %old, i32 %new seq_cst seq_cst
  %c = extractvalue { i32, i1 } %pair, 1
  ret i1 %c
}

; A branch reads that flag directly.
define void @spin(ptr %p) {
  ; x86-64, i686, x86-64 -O0: lock cmpxchg %e*, (%*); jne *
entry:
  br label %again
again:
  %pair = cmpxchg ptr %p, i32 0, i32 1 acquire monotonic
  %c = extractvalue { i32, i1 } %pair, 1
  br i1 %c, label %done, label %again
done:
  ret void
}

; On i686, two words have an instruction of their own.
define i1 @swapped_64(ptr %p, i64 %old, i64 %new) {
  ; x86-64: lock cmpxchg %rdx, (%rdi); sete %al
  ; i686: lock cmpxchg8b (%*); sete %al
  %pair = cmpxchg ptr %p, i64 %old, i64 %new seq_cst seq_cst, align 8
  %c = extractvalue { i64, i1 } %pair, 1
  ret i1 %c
}

; The first x86-64 processors lack theirs, and use libatomic.
define i1 @swapped_128(ptr %p, i128 %old, i128 %new) {
  ; x86-64: call __atomic_compare_exchange@PLT
  ; x86-64-v2: lock cmpxchg16b (%rdi); sete %al
  %pair = cmpxchg ptr %p, i128 %old, i128 %new seq_cst seq_cst, align 16
  %c = extractvalue { i128, i1 } %pair, 1
  ret i1 %c
}

; A full fence is an instruction.
define void @full_fence() {
  ; x86-64, i686, x86-64 -O0: mfence; ret
  fence seq_cst
  ret void
}

; A weaker one is none, and nor is one against signal handlers.
define void @free_fences() {
  ; x86-64, i686, x86-64 -O0: ret
  ; x86-64, i686, x86-64 -O0: no *fence
  ; x86-64, i686, x86-64 -O0: no lock *
  fence acq_rel
  fence syncscope("singlethread") seq_cst
  ret void
}
