; select
; Scalar floats, and conversions.

; AVX has a result of its own, so it needs no copy.
define double @difference(double %x, double %y) {
  ; x86-64: subsd %xmm0, %xmm1
  ; i686: subsd *
  ; x86-64-v3: vsubsd %xmm0, %xmm1, %xmm0; ret
  %r = fsub double %y, %x
  ret double %r
}

; A constant is an operand in memory.
define float @constant_operand(float %x) {
  ; x86-64, x86-64 -O0: addss .L*(%rip), %xmm0; ret
  ; i686: addss .L*@GOTOFF*, %xmm*
  %r = fadd float %x, 1.5
  ret float %r
}

; Zero needs no memory.
define double @zero() {
  ; x86-64, x86-64 -O0: xorps %xmm0, %xmm0; ret
  ret double 0.0
}

; Negative zero is not that zero.
define double @negative_zero() {
  ; x86-64, x86-64 -O0: movsd .L*(%rip), %xmm0; ret
  ret double -0.0
}

; A division by a power of two is an exact multiplication.
define double @quartered(double %x) {
  ; x86-64, i686: mulsd .L*, %xmm*
  %r = fdiv double %x, 4.0
  ret double %r
}

; A division by three is not.
define double @third(double %x) {
  ; x86-64, i686: divsd .L*, %xmm*
  %r = fdiv double %x, 3.0
  ret double %r
}

; Negation flips the sign bit.
define double @negated(double %x) {
  ; x86-64, i686, x86-64 -O0: xorps .L*, %xmm*
  %r = fneg double %x
  ret double %r
}

; The magnitude clears it.
define float @magnitude(float %x) {
  ; x86-64, i686, x86-64 -O0: andps .L*, %xmm*
  %r = call float @llvm.fabs(float %x)
  ret float %r
}

; A sign is copied with masks.
define double @sign_copied(double %x, double %y) {
  ; x86-64, i686, x86-64 -O0: andps .L*, %xmm*; andps .L*, %xmm*; orps %xmm*, %xmm*
  %r = call double @llvm.copysign(double %x, double %y)
  ret double %r
}

; A square root is an instruction.
define double @root(double %x) {
  ; x86-64, x86-64 -O0: sqrtsd %xmm0, %xmm0; ret
  ; i686: sqrtsd *
  %r = call double @llvm.sqrt(double %x)
  ret double %r
}

; Rounding is one from SSE4.1 on, and a call before.
define double @rounded_down(double %x) {
  ; x86-64: *floor@PLT
  ; x86-64-v2: roundsd $9, %xmm0, %xmm0; ret
  %r = call double @llvm.floor(double %x)
  ret double %r
}

; `fmuladd` is fused where the processor can.
define double @may_fuse(double %x, double %y, double %z) {
  ; x86-64, i686: mulsd *; addsd *
  ; x86-64-v3: vfmadd*sd *
  %r = call double @llvm.fmuladd(double %x, double %y, double %z)
  ret double %r
}

; `fma` must round once, even if that takes a call.
define double @must_fuse(double %x, double %y, double %z) {
  ; x86-64: *fma@PLT
  ; x86-64-v3: vfmadd*sd *
  %r = call double @llvm.fma(double %x, double %y, double %z)
  ret double %r
}

; A plain product and sum must round twice.
define double @must_not_fuse(double %x, double %y, double %z) {
  ; x86-64-v3: vmulsd *; vaddsd *
  %p = fmul double %x, %y
  %r = fadd double %p, %z
  ret double %r
}

; The register is cleared first, so that the conversion does not wait for what it held.
define double @from_signed(i32 %x) {
  ; x86-64, i686, x86-64 -O0: xorps %xmm*, %xmm*; cvtsi2sd %e*, %xmm*
  %r = sitofp i32 %x to double
  ret double %r
}

; An unsigned 32-bit integer is a signed 64-bit one.
define double @from_unsigned(i32 %x) {
  ; x86-64: mov %edi, %e*; xorps %xmm0, %xmm0; cvtsi2sd %r*, %xmm0; ret
  %r = uitofp i32 %x to double
  ret double %r
}

; A conversion to an integer truncates.
define i32 @to_signed(float %x) {
  ; x86-64, i686, x86-64 -O0: cvttss2si *, %eax; ret
  %r = fptosi float %x to i32
  ret i32 %r
}

; An unsigned result comes from the wider conversion.
define i32 @to_unsigned(double %x) {
  ; x86-64, x86-64 -O0: cvttsd2si %xmm0, %rax; ret
  %r = fptoui double %x to i32
  ret i32 %r
}

; One instruction widens.
define double @widened(float %x) {
  ; x86-64, i686, x86-64 -O0: cvtss2sd *
  %r = fpext float %x to double
  ret double %r
}

; And one narrows.
define float @narrowed(double %x) {
  ; x86-64, i686, x86-64 -O0: cvtsd2ss *
  %r = fptrunc double %x to float
  ret float %r
}

; Bits cross between the banks without memory.
define i32 @bits_of(float %x) {
  ; x86-64, x86-64 -O0: movd %xmm0, %eax; ret
  %r = bitcast float %x to i32
  ret i32 %r
}

; In both directions.
define double @from_bits(i64 %x) {
  ; x86-64: movq %rdi, %xmm0; ret
  %r = bitcast i64 %x to double
  ret double %r
}

; `half` is converted by F16C, or else by a routine.
define float @from_half(half %x) {
  ; x86-64: *__extendhfsf2@PLT
  ; x86-64-v3: vcvtph2ps *, %xmm0; ret
  %r = fpext half %x to float
  ret float %r
}

; `x86_fp80` is computed on the x87 stack.
define x86_fp80 @extended(x86_fp80 %x, x86_fp80 %y) {
  ; x86-64, i686: fldt *
  ; x86-64, i686: fmulp
  %r = fmul x86_fp80 %x, %y
  ret x86_fp80 %r
}
