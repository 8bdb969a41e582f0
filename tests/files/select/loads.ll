; select
; Loads that become an operand of their only user, and those that must stay instructions of their own.

; The second operand may be memory.
define i32 @subtracted(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: sub (%*), %e*
  %v = load i32, ptr %p
  %r = sub i32 %x, %v
  ret i32 %r
}

; The operands of a sum change places to allow it.
define i32 @commuted(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: add (%*), %e*
  %v = load i32, ptr %p
  %r = add i32 %v, %x
  ret i32 %r
}

; Those of a difference cannot.
define i32 @subtracted_from(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*; sub %e*, %e*
  %v = load i32, ptr %p
  %r = sub i32 %v, %x
  ret i32 %r
}

; A folded load keeps its addressing mode.
define i32 @multiplied(i32 %x, ptr %p, i64 %i) {
  ; x86-64, i686, x86-64 -O0: imul (%*,%*,4), %e*
  %a = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %a
  %r = mul i32 %x, %v
  ret i32 %r
}

; A divisor may be memory.
define i32 @divisor(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: divl (%*)
  %v = load i32, ptr %p
  %r = udiv i32 %x, %v
  ret i32 %r
}

; A byte is read as a byte, although arithmetic on registers is done at 32 bits.
define i8 @byte(i8 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: xor (%*), %*l
  %v = load i8, ptr %p
  %r = xor i8 %x, %v
  ret i8 %r
}

; A 32-bit `imul` would read past a byte.
define i8 @byte_multiplied(i8 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: movzbl (%*), %e*; imul %e*, %e*
  %v = load i8, ptr %p
  %r = mul i8 %x, %v
  ret i8 %r
}

; A sign extension reads memory.
define i32 @sign_extended(ptr %p) {
  ; x86-64, i686, x86-64 -O0: movswl (%*), %eax; ret
  %v = load i16, ptr %p
  %r = sext i16 %v to i32
  ret i32 %r
}

; A load has already extended with zeros.
define i64 @zero_extended(ptr %p) {
  ; x86-64, x86-64 -O0: movzbl (%*), %eax; ret
  ; i686: movzbl (%*), %eax; xor %edx, %edx; ret
  %v = load i8, ptr %p
  %r = zext i8 %v to i64
  ret i64 %r
}

; Memory is compared with an immediate.
define i1 @compared_with_constant(ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmpl $7, (%*); sete %al
  %v = load i32, ptr %p
  %r = icmp eq i32 %v, 7
  ret i1 %r
}

; Or with a register.
define i1 @compared(ptr %p, i32 %x) {
  ; x86-64, i686, x86-64 -O0: cmp %e*, (%*); setb %al
  %v = load i32, ptr %p
  %r = icmp ult i32 %v, %x
  ret i1 %r
}

; A mask within the second byte tests only that byte.
define i1 @second_byte_tested(ptr %p) {
  ; x86-64, i686, x86-64 -O0: testb $5, 1(%*); setne %al
  %v = load i32, ptr %p
  %bits = and i32 %v, 1280
  %r = icmp ne i32 %bits, 0
  ret i1 %r
}

; A conditional move may read memory that is read in any case.
define i32 @selected(i1 %c, i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmovne (%*), %e*
  %v = load i32, ptr %p
  %r = select i1 %c, i32 %v, i32 %x
  ret i32 %r
}

; Floats fold too.
define double @float_operand(double %x, ptr %p) {
  ; x86-64, i686: mulsd (%*), %xmm*
  ; x86-64-v3: vmulsd (%rdi), %xmm0, %xmm0; ret
  %v = load double, ptr %p
  %r = fmul double %v, %x
  ret double %r
}

; So does the source of a conversion.
define double @converted(ptr %p) {
  ; x86-64, i686, x86-64 -O0: cvtsi2sdl (%*), %xmm*
  %v = load i32, ptr %p
  %r = sitofp i32 %v to double
  ret double %r
}

; An aligned vector folds.
define <4 x i32> @aligned_vector(<4 x i32> %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: paddd (%*), %xmm0; ret
  %v = load <4 x i32>, ptr %p, align 16
  %r = add <4 x i32> %x, %v
  ret <4 x i32> %r
}

; An unaligned one would fault, except with AVX.
define <4 x i32> @unaligned_vector(<4 x i32> %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: movups (%*), %xmm*; paddd %xmm*, %xmm*
  ; x86-64-v3: vpaddd (%rdi), %xmm0, %xmm0; ret
  %v = load <4 x i32>, ptr %p, align 4
  %r = add <4 x i32> %x, %v
  ret <4 x i32> %r
}

; The store may change what was loaded.
define i32 @store_between(i32 %x, ptr %p, ptr %q) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*
  ; x86-64, i686, x86-64 -O0: movl $0, (%*)
  ; x86-64, i686, x86-64 -O0: sub %e*, %e*
  %v = load i32, ptr %p
  store i32 0, ptr %q
  %r = sub i32 %x, %v
  ret i32 %r
}

; So may a call.
define i32 @call_between(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*
  ; x86-64, i686, x86-64 -O0: call*effect*
  ; x86-64, i686, x86-64 -O0: sub %e*, %e*
  %v = load i32, ptr %p
  call void @effect()
  %r = sub i32 %x, %v
  ret i32 %r
}

; A volatile load stays as it is written.
define i32 @volatile(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*; sub %e*, %e*
  %v = load volatile i32, ptr %p
  %r = sub i32 %x, %v
  ret i32 %r
}

; Even if nothing uses it.
define void @volatile_unused(ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*
  %v = load volatile i32, ptr %p
  ret void
}

; An atomic load is not narrowed to the byte that is tested.
define i1 @atomic(ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov (%*), %e*; test $0x500, %e*
  %v = load atomic i32, ptr %p acquire, align 4
  %bits = and i32 %v, 1280
  %r = icmp ne i32 %bits, 0
  ret i1 %r
}

; With two users, memory is still read once.
define i32 @two_uses(i32 %x, i32 %y, ptr %p) {
  ; x86-64, i686: mov (%*), %e*; sub %e*, %e*; xor %e*, %e*
  %v = load i32, ptr %p
  %a = sub i32 %x, %v
  %b = xor i32 %y, %v
  %r = mul i32 %a, %b
  ret i32 %r
}

declare void @effect()
