; select

define <16 x i8> @even_bytes(ptr %p) {
  ; x86-64: packuswb *; ret
  ; x86-64: no psraw *
  %all = load <32 x i8>, ptr %p, align 16
  %f = shufflevector <32 x i8> %all, <32 x i8> poison, <16 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14, i32 16, i32 18, i32 20, i32 22, i32 24, i32 26, i32 28, i32 30>
  ret <16 x i8> %f
}

; A field that is widened again need not be moved at all.
define <4 x i32> @widened_field(ptr %p) {
  ; x86-64: psrld $8, *; pand *; ret
  %all = load <16 x i8>, ptr %p, align 16
  %f = shufflevector <16 x i8> %all, <16 x i8> poison, <4 x i32> <i32 1, i32 5, i32 9, i32 13>
  %r = zext <4 x i8> %f to <4 x i32>
  ret <4 x i32> %r
}

define <16 x i8> @one_of_three_bytes(ptr %p) {
  ; x86-64-v2: pshufb *
  ; x86-64-v2: pshufb *
  ; x86-64-v2: pshufb *
  ; x86-64-v2: no pand *
  ; x86-64: punpcklbw *
  ; x86-64: no andps *
  %all = load <48 x i8>, ptr %p, align 16
  %f = shufflevector <48 x i8> %all, <48 x i8> poison, <16 x i32> <i32 1, i32 4, i32 7, i32 10, i32 13, i32 16, i32 19, i32 22, i32 25, i32 28, i32 31, i32 34, i32 37, i32 40, i32 43, i32 46>
  ret <16 x i8> %f
}

define <4 x float> @one_of_three_floats(ptr %p) {
  ; x86-64-v2: blendps *; blendps *; shufps *; ret
  %all = load <12 x float>, ptr %p, align 16
  %f = shufflevector <12 x float> %all, <12 x float> poison, <4 x i32> <i32 1, i32 4, i32 7, i32 10>
  ret <4 x float> %f
}

define <8 x float> @even_floats(ptr %p) {
  ; x86-64-v3: vshufps $0x88, *; vpermq $0xd8, *; ret
  %all = load <16 x float>, ptr %p, align 16
  %f = shufflevector <16 x float> %all, <16 x float> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  ret <8 x float> %f
}

define <16 x float> @two_fields(<8 x float> %a, <8 x float> %b) {
  ; x86-64-v3: vunpcklps *; vunpckhps *; vperm2f128 *; vperm2f128 *
  %r = shufflevector <8 x float> %a, <8 x float> %b, <16 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11, i32 4, i32 12, i32 5, i32 13, i32 6, i32 14, i32 7, i32 15>
  ret <16 x float> %r
}

define <8 x i32> @splice(<8 x i32> %a, <8 x i32> %b) {
  ; x86-64-v3: vperm2f128 $0x21, *; vpalignr $0xc, *; ret
  %r = shufflevector <8 x i32> %a, <8 x i32> %b, <8 x i32> <i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14>
  ret <8 x i32> %r
}

define <8 x float> @broadcast_from_memory(ptr %p) {
  ; x86-64-v3: vpbroadcastd (%rdi), %ymm0; ret
  %x = load float, ptr %p
  %v = insertelement <8 x float> poison, float %x, i32 0
  %r = shufflevector <8 x float> %v, <8 x float> poison, <8 x i32> zeroinitializer
  ret <8 x float> %r
}

; Each half repeats its own first lane, which is no broadcast.
define <8 x i32> @first_of_each_half(<8 x i32> %a) {
  ; x86-64-v3: vpshufd $0, %ymm0, %ymm0; ret
  %r = shufflevector <8 x i32> %a, <8 x i32> poison, <8 x i32> <i32 0, i32 0, i32 0, i32 0, i32 4, i32 4, i32 4, i32 4>
  ret <8 x i32> %r
}

define <4 x float> @subtract_and_add(<4 x float> %a, <4 x float> %b) {
  ; x86-64-v2: addsubps %xmm1, %xmm0; ret
  %d = fsub <4 x float> %a, %b
  %s = fadd <4 x float> %a, %b
  %r = shufflevector <4 x float> %d, <4 x float> %s, <4 x i32> <i32 0, i32 5, i32 2, i32 7>
  ret <4 x float> %r
}

define <4 x float> @add_and_subtract(<4 x float> %a, <4 x float> %b) {
  ; x86-64-v2: blendps *
  ; x86-64-v2: no addsubps *
  %d = fsub <4 x float> %a, %b
  %s = fadd <4 x float> %a, %b
  %r = shufflevector <4 x float> %d, <4 x float> %s, <4 x i32> <i32 4, i32 1, i32 6, i32 3>
  ret <4 x float> %r
}

define <2 x double> @gather_doubles(ptr %p, ptr %q) {
  ; x86-64: movsd (%rdi), %xmm0; movhps (%rsi), %xmm0; ret
  %x = load double, ptr %p
  %y = load double, ptr %q
  %v = insertelement <2 x double> poison, double %x, i32 0
  %r = insertelement <2 x double> %v, double %y, i32 1
  ret <2 x double> %r
}

define void @store_a_lane(ptr %p, <4 x float> %a) {
  ; x86-64-v2: extractps $2, %xmm0, (%rdi); ret
  %x = extractelement <4 x float> %a, i32 2
  store float %x, ptr %p
  ret void
}

; Without `pshufb`, bytes that move equally far move together.
define <16 x i8> @exchange_channels(<16 x i8> %a) {
  ; x86-64: pslldq $2, *
  ; x86-64: psrldq $2, *
  ; x86-64: no punpck*
  %r = shufflevector <16 x i8> %a, <16 x i8> poison, <16 x i32> <i32 2, i32 1, i32 0, i32 3, i32 6, i32 5, i32 4, i32 7, i32 10, i32 9, i32 8, i32 11, i32 14, i32 13, i32 12, i32 15>
  ret <16 x i8> %r
}

define i32 @lane_from_memory(ptr %p, ptr %q) {
  ; x86-64: movzbl 5(%rdi), %eax
  %v = load <16 x i8>, ptr %p
  store <16 x i8> %v, ptr %q
  %x = extractelement <16 x i8> %v, i32 5
  %r = zext i8 %x to i32
  ret i32 %r
}
