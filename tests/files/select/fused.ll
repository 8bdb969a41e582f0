; select

define float @negated_product(float %a, float %b, float %c) {
  ; x86-64-v3: vfnmadd231ss %xmm1, %xmm0, %xmm2
  ; x86-64: mulss *; subss *
  ; x86-64: no xorps *
  %n = fneg float %a
  %r = call float @llvm.fmuladd.f32(float %n, float %b, float %c)
  ret float %r
}

define <4 x float> @factor_from_memory(<4 x float> %c, <4 x float> %a, ptr %p) {
  ; x86-64-v3: vfmadd*ps (%rdi), *
  %b = load <4 x float>, ptr %p
  %r = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %a, <4 x float> %b, <4 x float> %c)
  ret <4 x float> %r
}

; Both instructions have to allow it.
define <4 x float> @contracted(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
  ; x86-64-v3: vfmsub*ps *
  %p = fmul contract <4 x float> %a, %b
  %r = fsub contract <4 x float> %p, %c
  ret <4 x float> %r
}

define double @not_contracted(double %a, double %b, double %c) {
  ; x86-64-v3: vmulsd *; vaddsd *; ret
  %p = fmul double %a, %b
  %r = fadd contract double %p, %c
  ret double %r
}

; A choice by a comparison of floats takes no branch.
define double @choose(double %a, double %b, double %c, double %d) {
  ; x86-64-v3: vcmpltsd *; vblendvpd *; ret
  ; x86-64: cmpltsd *
  ; x86-64: no j*
  %m = fcmp olt double %a, %b
  %r = select i1 %m, double %c, double %d
  ret double %r
}

define float @least_of_numbers(float %a, float %b) {
  ; x86-64: minss %xmm1, %xmm0; ret
  %r = call nnan float @llvm.minnum.f32(float %a, float %b)
  ret float %r
}

; Of two zeros this gives the first, and `minss` the second.
define float @least_or_equal(float %a, float %b) {
  ; x86-64: cmpless *
  ; x86-64: no minss *
  %m = fcmp ole float %a, %b
  %r = select i1 %m, float %a, float %b
  ret float %r
}

define i1 @is_nan(double %a) {
  ; x86-64: ucomisd %xmm0, %xmm0; setp %al
  %r = fcmp uno double %a, 0.0
  ret i1 %r
}

define i64 @nearest_integer(float %a) {
  ; x86-64: cvtss2si %xmm0, %rax; ret
  %r = call i64 @llvm.lrint.i64.f32(float %a)
  ret i64 %r
}

define float @round(float %a) {
  ; x86-64-v2: addss *; roundss $0xb, *
  ; x86-64: call roundf*
  %r = call float @llvm.round.f32(float %a)
  ret float %r
}

declare <4 x float> @llvm.fmuladd.v4f32(<4 x float>, <4 x float>, <4 x float>)
declare float @llvm.fmuladd.f32(float, float, float)
declare float @llvm.minnum.f32(float, float)
declare i64 @llvm.lrint.i64.f32(float)
declare float @llvm.round.f32(float)
