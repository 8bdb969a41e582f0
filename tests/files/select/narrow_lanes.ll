; select

; Bytes that are widened only to be averaged stay bytes.
define <16 x i8> @average(<16 x i8> %a, <16 x i8> %b) {
  ; x86-64: pavgb %xmm1, %xmm0; ret
  %x = zext <16 x i8> %a to <16 x i32>
  %y = zext <16 x i8> %b to <16 x i32>
  %s = add <16 x i32> %x, %y
  %t = add <16 x i32> %s, splat (i32 1)
  %h = lshr <16 x i32> %t, splat (i32 1)
  %r = trunc <16 x i32> %h to <16 x i8>
  ret <16 x i8> %r
}

define <16 x i8> @average_rounded_too_far(<16 x i8> %a, <16 x i8> %b) {
  ; x86-64: packuswb *
  ; x86-64: no pavg*
  %x = zext <16 x i8> %a to <16 x i32>
  %y = zext <16 x i8> %b to <16 x i32>
  %s = add <16 x i32> %x, %y
  %t = add <16 x i32> %s, splat (i32 2)
  %h = lshr <16 x i32> %t, splat (i32 1)
  %r = trunc <16 x i32> %h to <16 x i8>
  ret <16 x i8> %r
}

define <8 x i16> @high_product(<8 x i16> %a, <8 x i16> %b) {
  ; x86-64: pmulhuw %xmm1, %xmm0; ret
  %x = zext <8 x i16> %a to <8 x i32>
  %y = zext <8 x i16> %b to <8 x i32>
  %p = mul <8 x i32> %x, %y
  %h = lshr <8 x i32> %p, splat (i32 16)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}

define <8 x i16> @signed_high_product(<8 x i16> %a, <8 x i16> %b) {
  ; x86-64: pmulhw %xmm1, %xmm0; ret
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %p = mul <8 x i32> %x, %y
  %h = lshr <8 x i32> %p, splat (i32 16)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}

; No instruction multiplies a signed word by an unsigned one.
define <8 x i16> @mixed_high_product(<8 x i16> %a, <8 x i16> %b) {
  ; x86-64-v3: vpmulld *
  ; x86-64-v3: no vpmulh*
  %x = zext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %p = mul <8 x i32> %x, %y
  %h = lshr <8 x i32> %p, splat (i32 16)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}

; A pack clamps by itself.
define <8 x i16> @saturate(<8 x i32> %a) {
  ; x86-64: packssdw %xmm1, %xmm0; ret
  %l = call <8 x i32> @llvm.smax.v8i32(<8 x i32> %a, <8 x i32> splat (i32 -32768))
  %c = call <8 x i32> @llvm.smin.v8i32(<8 x i32> %l, <8 x i32> splat (i32 32767))
  %r = trunc <8 x i32> %c to <8 x i16>
  ret <8 x i16> %r
}

define <16 x i8> @saturate_to_bytes(<16 x i32> %a) {
  ; x86-64: packssdw *; packssdw *; packuswb *; ret
  %l = call <16 x i32> @llvm.smax.v16i32(<16 x i32> %a, <16 x i32> splat (i32 0))
  %c = call <16 x i32> @llvm.smin.v16i32(<16 x i32> %l, <16 x i32> splat (i32 255))
  %r = trunc <16 x i32> %c to <16 x i8>
  ret <16 x i8> %r
}

; Wide registers are packed in each half, and put in order once.
define <16 x i16> @saturate_wide(<16 x i32> %a) {
  ; x86-64-v3: vpackssdw %ymm1, %ymm0, %ymm0; vpermq $0xd8, %ymm0, %ymm0; ret
  %l = call <16 x i32> @llvm.smax.v16i32(<16 x i32> %a, <16 x i32> splat (i32 -32768))
  %c = call <16 x i32> @llvm.smin.v16i32(<16 x i32> %l, <16 x i32> splat (i32 32767))
  %r = trunc <16 x i32> %c to <16 x i16>
  ret <16 x i16> %r
}

define <8 x i16> @clamp_to_less(<8 x i32> %a) {
  ; x86-64-v2: pmaxsd *
  ; x86-64-v2: packssdw *
  %l = call <8 x i32> @llvm.smax.v8i32(<8 x i32> %a, <8 x i32> splat (i32 -32767))
  %c = call <8 x i32> @llvm.smin.v8i32(<8 x i32> %l, <8 x i32> splat (i32 32767))
  %r = trunc <8 x i32> %c to <8 x i16>
  ret <8 x i16> %r
}

define <16 x i8> @saturating_sum(<16 x i8> %a, <16 x i8> %b) {
  ; x86-64: paddusb %xmm1, %xmm0; ret
  %x = zext <16 x i8> %a to <16 x i32>
  %y = zext <16 x i8> %b to <16 x i32>
  %s = add <16 x i32> %x, %y
  %l = call <16 x i32> @llvm.smax.v16i32(<16 x i32> %s, <16 x i32> splat (i32 0))
  %c = call <16 x i32> @llvm.smin.v16i32(<16 x i32> %l, <16 x i32> splat (i32 255))
  %r = trunc <16 x i32> %c to <16 x i8>
  ret <16 x i8> %r
}

; What is known to fit is packed as it is. Anything else is masked first.
define <16 x i8> @truncate_what_fits(<16 x i16> %a) {
  ; x86-64: psrlw $8, *; psrlw $8, *; packuswb *; ret
  %h = lshr <16 x i16> %a, splat (i16 8)
  %r = trunc <16 x i16> %h to <16 x i8>
  ret <16 x i8> %r
}

define <16 x i8> @truncate_anything(<16 x i16> %a) {
  ; x86-64: pand *; pand *; packuswb *; ret
  %r = trunc <16 x i16> %a to <16 x i8>
  ret <16 x i8> %r
}

; The product of two bytes fits a word.
define <16 x i32> @product_of_bytes(<16 x i8> %a, <16 x i8> %b) {
  ; x86-64: pmullw *
  ; x86-64: no pmuludq *
  %x = zext <16 x i8> %a to <16 x i32>
  %y = zext <16 x i8> %b to <16 x i32>
  %r = mul <16 x i32> %x, %y
  ret <16 x i32> %r
}

define <4 x i32> @product_of_small_dwords(<4 x i32> %a, <4 x i32> %b) {
  ; x86-64, x86-64-v2: pmaddwd %xmm1, %xmm0; ret
  %x = lshr <4 x i32> %a, splat (i32 17)
  %y = ashr <4 x i32> %b, splat (i32 16)
  %r = mul <4 x i32> %x, %y
  ret <4 x i32> %r
}

define <4 x i32> @product_of_larger_dwords(<4 x i32> %a, <4 x i32> %b) {
  ; x86-64-v2: pmulld %xmm1, %xmm0; ret
  %x = lshr <4 x i32> %a, splat (i32 16)
  %y = ashr <4 x i32> %b, splat (i32 16)
  %r = mul <4 x i32> %x, %y
  ret <4 x i32> %r
}

define <2 x i64> @signed_product_of_halves(<2 x i32> %a, <2 x i32> %b) {
  ; x86-64-v2: pmuldq *; ret
  %x = sext <2 x i32> %a to <2 x i64>
  %y = sext <2 x i32> %b to <2 x i64>
  %r = mul <2 x i64> %x, %y
  ret <2 x i64> %r
}

define <8 x i16> @divide_words(<8 x i16> %a) {
  ; x86-64: pmulhuw *; psrlw $3, %xmm0; ret
  %r = udiv <8 x i16> %a, splat (i16 10)
  ret <8 x i16> %r
}

define <4 x i32> @times_3(<4 x i32> %a) {
  ; x86-64: paddd *; paddd *
  ; x86-64: no pmul*
  %r = mul <4 x i32> %a, splat (i32 3)
  ret <4 x i32> %r
}

define <2 x i64> @count_ones(<2 x i64> %a) {
  ; x86-64: psadbw *
  ; x86-64-v2: pshufb *
  ; x86-64-v2: psadbw *
  %r = call <2 x i64> @llvm.ctpop.v2i64(<2 x i64> %a)
  ret <2 x i64> %r
}

define <4 x i32> @rotate_by_a_byte(<4 x i32> %a) {
  ; x86-64-v2: pshufb *; ret
  %r = call <4 x i32> @llvm.fshl.v4i32(<4 x i32> %a, <4 x i32> %a, <4 x i32> splat (i32 8))
  ret <4 x i32> %r
}

; Each register of the result is extended straight from memory.
define <16 x i32> @extend_from_memory(ptr %p) {
  ; x86-64-v3: vpmovzxbd (%rdi), %ymm0; vpmovzxbd 8(%rdi), %ymm1; ret
  %a = load <16 x i8>, ptr %p, align 1
  %r = zext <16 x i8> %a to <16 x i32>
  ret <16 x i32> %r
}

; A volatile load happens once, and whole.
define <16 x i32> @extend_volatile(ptr %p) {
  ; x86-64-v3: vmovups (%rdi), *
  ; x86-64-v3: no * 8(%rdi)*
  %a = load volatile <16 x i8>, ptr %p, align 1
  %r = zext <16 x i8> %a to <16 x i32>
  ret <16 x i32> %r
}

define <16 x i8> @add_where_less(<16 x i8> %a) {
  ; x86-64: pminub *; pcmpeqb *; pand *; paddb *
  ; x86-64: no pandn *
  %m = icmp ult <16 x i8> %a, splat (i8 26)
  %s = add <16 x i8> %a, splat (i8 32)
  %r = select <16 x i1> %m, <16 x i8> %s, <16 x i8> %a
  ret <16 x i8> %r
}

define <8 x i16> @rounded_product(<8 x i16> %a, <8 x i16> %b) {
  ; x86-64-v2: pmulhrsw %xmm1, %xmm0; ret
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %p = mul <8 x i32> %x, %y
  %s = add <8 x i32> %p, splat (i32 16384)
  %h = ashr <8 x i32> %s, splat (i32 15)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}

define <8 x i16> @rounded_otherwise(<8 x i16> %a, <8 x i16> %b) {
  ; x86-64-v2: paddd *
  ; x86-64-v2: no pmulhrsw *
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %p = mul <8 x i32> %x, %y
  %s = add <8 x i32> %p, splat (i32 16383)
  %h = ashr <8 x i32> %s, splat (i32 15)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}

; The floats are clamped, and a NaN takes the lower bound.
define <16 x i8> @floats_to_bytes(<16 x float> %a) {
  ; x86-64: maxps *
  ; x86-64: minps *
  ; x86-64: packuswb *
  ; x86-64: no cmp*
  %r = call <16 x i8> @llvm.fptoui.sat.v16i8.v16f32(<16 x float> %a)
  ret <16 x i8> %r
}

; A clamp whose comparisons have moved past the shift.
define <8 x i16> @scattered_clamp(<8 x i32> %a) {
  ; x86-64: psrad $0xc, *; psrad $0xc, *; packssdw *; ret
  %low = icmp slt <8 x i32> %a, splat (i32 -134217728)
  %high = icmp sgt <8 x i32> %a, splat (i32 134217727)
  %h = lshr <8 x i32> %a, splat (i32 12)
  %t = trunc <8 x i32> %h to <8 x i16>
  %c = select <8 x i1> %high, <8 x i16> splat (i16 32767), <8 x i16> %t
  %r = select <8 x i1> %low, <8 x i16> splat (i16 -32768), <8 x i16> %c
  ret <8 x i16> %r
}

; Here one number wraps round.
define <8 x i16> @scattered_near_clamp(<8 x i32> %a) {
  ; x86-64: pcmpgtd *
  %low = icmp slt <8 x i32> %a, splat (i32 -134217728)
  %high = icmp sgt <8 x i32> %a, splat (i32 134217728)
  %h = lshr <8 x i32> %a, splat (i32 12)
  %t = trunc <8 x i32> %h to <8 x i16>
  %c = select <8 x i1> %high, <8 x i16> splat (i16 32767), <8 x i16> %t
  %r = select <8 x i1> %low, <8 x i16> splat (i16 -32768), <8 x i16> %c
  ret <8 x i16> %r
}

declare <16 x i32> @llvm.smax.v16i32(<16 x i32>, <16 x i32>)
declare <16 x i32> @llvm.smin.v16i32(<16 x i32>, <16 x i32>)
declare <2 x i64> @llvm.ctpop.v2i64(<2 x i64>)
declare <4 x i32> @llvm.fshl.v4i32(<4 x i32>, <4 x i32>, <4 x i32>)
declare <8 x i32> @llvm.smax.v8i32(<8 x i32>, <8 x i32>)
declare <8 x i32> @llvm.smin.v8i32(<8 x i32>, <8 x i32>)
declare <16 x i8> @llvm.fptoui.sat.v16i8.v16f32(<16 x float>)
