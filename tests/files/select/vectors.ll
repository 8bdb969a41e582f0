; select
; Operations on whole vectors, with the best instruction that each processor has.

; The lanes' width picks the instruction.
define <8 x i16> @sum(<8 x i16> %x, <8 x i16> %y) {
  ; x86-64, i686, x86-64 -O0: paddw %xmm1, %xmm0; ret
  ; x86-64-v3: vpaddw %xmm1, %xmm0, %xmm0; ret
  %r = add <8 x i16> %x, %y
  ret <8 x i16> %r
}

; 32 bytes are two registers, or one with AVX2.
define void @wide_sum(ptr %p, ptr %q) {
  ; x86-64, i686: paddd (%*), %xmm*; paddd 0x10(%*), %xmm*
  ; x86-64-v3: vpaddd (%rsi), %ymm*; vmovups %ymm*, (%rdi); vzeroupper; ret
  %x = load <8 x i32>, ptr %p
  %y = load <8 x i32>, ptr %q
  %r = add <8 x i32> %x, %y
  store <8 x i32> %r, ptr %p
  ret void
}

; SSE2 multiplies the even lanes and the odd ones apart.
define <4 x i32> @product(<4 x i32> %x, <4 x i32> %y) {
  ; x86-64, i686: pmuludq *
  ; x86-64, i686: pmuludq *
  ; x86-64, i686: shufps *; pshufd *
  ; x86-64-v2: pmulld %xmm1, %xmm0; ret
  %r = mul <4 x i32> %x, %y
  ret <4 x i32> %r
}

; Lanes whose upper halves are zero take one multiplication.
define <2 x i64> @narrow_product(<2 x i64> %x, <2 x i64> %y) {
  ; x86-64, i686: pmuludq %xmm1, %xmm0; ret
  ; x86-64, i686: no paddq *
  %a = and <2 x i64> %x, splat (i64 4294967295)
  %b = lshr <2 x i64> %y, splat (i64 32)
  %r = mul <2 x i64> %a, %b
  ret <2 x i64> %r
}

; A complement joins the `and`.
define <4 x i32> @and_not(<4 x i32> %x, <4 x i32> %y) {
  ; x86-64, i686, x86-64 -O0: pandn %xmm*, %xmm*
  ; x86-64-v3: vpandn %xmm0, %xmm1, %xmm0; ret
  %n = xor <4 x i32> %y, splat (i32 -1)
  %r = and <4 x i32> %x, %n
  ret <4 x i32> %r
}

; One count for all lanes is an immediate.
define <4 x i32> @shifted(<4 x i32> %x) {
  ; x86-64, i686, x86-64 -O0: psrad $3, %xmm0; ret
  %r = ashr <4 x i32> %x, splat (i32 3)
  ret <4 x i32> %r
}

; AVX2 has a count for each lane.
define <4 x i32> @shifted_by_lanes(<4 x i32> %x, <4 x i32> %n) {
  ; x86-64-v3: vpsllvd %xmm1, %xmm0, %xmm0; ret
  %r = shl <4 x i32> %x, %n
  ret <4 x i32> %r
}

; A comparison already gives lanes of all ones.
define <4 x i32> @mask(<4 x i32> %x, <4 x i32> %y) {
  ; x86-64, i686, x86-64 -O0: pcmpgtd %xmm1, %xmm0; ret
  %c = icmp sgt <4 x i32> %x, %y
  %r = sext <4 x i1> %c to <4 x i32>
  ret <4 x i32> %r
}

; A select is three logical operations, or a blend.
define <4 x float> @blended(<4 x float> %x, <4 x float> %y, <4 x float> %a, <4 x float> %b) {
  ; x86-64, i686: cmpeqps *; andps *; andnps *; orps *
  ; x86-64-v2: cmpeqps *; blendvps *
  ; x86-64-v3: vcmpeqps *; vblendvps %xmm*, %xmm2, %xmm3, %xmm0; ret
  %c = fcmp oeq <4 x float> %x, %y
  %r = select <4 x i1> %c, <4 x float> %a, <4 x float> %b
  ret <4 x float> %r
}

; A select of the lesser is a minimum.
define <4 x float> @minimum(<4 x float> %x, <4 x float> %y) {
  ; x86-64, i686, x86-64 -O0: minps %xmm1, %xmm0; ret
  %c = fcmp olt <4 x float> %x, %y
  %r = select <4 x i1> %c, <4 x float> %x, <4 x float> %y
  ret <4 x float> %r
}

; Saturation is built in.
define <16 x i8> @saturated(<16 x i8> %x, <16 x i8> %y) {
  ; x86-64, i686, x86-64 -O0: paddusb %xmm1, %xmm0; ret
  %r = call <16 x i8> @llvm.uadd.sat(<16 x i8> %x, <16 x i8> %y)
  ret <16 x i8> %r
}

; The heart of a search for a byte.
define i16 @equal_bytes(<16 x i8> %x, <16 x i8> %y) {
  ; x86-64, i686, x86-64 -O0: pcmpeqb %xmm1, %xmm0; pmovmskb %xmm0, %eax
  %c = icmp eq <16 x i8> %x, %y
  %r = bitcast <16 x i1> %c to i16
  ret i16 %r
}

; Signs are gathered without a comparison.
define i16 @signs(<16 x i8> %x) {
  ; x86-64, i686, x86-64 -O0: pmovmskb %xmm0, %eax
  ; x86-64, i686, x86-64 -O0: no pcmpgtb *
  %c = icmp slt <16 x i8> %x, zeroinitializer
  %r = bitcast <16 x i1> %c to i16
  ret i16 %r
}

; Four lanes are converted at once.
define <4 x float> @converted(<4 x i32> %x) {
  ; x86-64, i686, x86-64 -O0: cvtdq2ps %xmm0, %xmm0; ret
  %r = sitofp <4 x i32> %x to <4 x float>
  ret <4 x float> %r
}

; An extension reads just the bytes that it needs from memory.
define <4 x i32> @extended_load(ptr %p) {
  ; x86-64-v2: pmovzxbd (%rdi), %xmm0; ret
  ; x86-64-v3: vpmovzxbd (%rdi), %xmm0; ret
  %v = load <4 x i8>, ptr %p
  %r = zext <4 x i8> %v to <4 x i32>
  ret <4 x i32> %r
}

; Packing saturates, so each lane is first made to fit.
define <8 x i16> @truncated(<8 x i32> %x) {
  ; x86-64, i686: pslld $0x10, *; pslld $0x10, *; psrad $0x10, *; psrad $0x10, *; packssdw %xmm1, %xmm0
  %r = trunc <8 x i32> %x to <8 x i16>
  ret <8 x i16> %r
}

; Unless it is known to.
define <8 x i16> @truncated_exactly(<8 x i32> %x) {
  ; x86-64, i686: packssdw %xmm1, %xmm0; ret
  ; x86-64, i686: no psrad *
  %r = trunc nsw <8 x i32> %x to <8 x i16>
  ret <8 x i16> %r
}

; Vectors are fused like scalars.
define <4 x float> @fused(<4 x float> %x, <4 x float> %y, <4 x float> %z) {
  ; x86-64, i686: mulps *; addps *
  ; x86-64-v3: vfmadd*ps *
  %r = call <4 x float> @llvm.fmuladd(<4 x float> %x, <4 x float> %y, <4 x float> %z)
  ret <4 x float> %r
}

; A masked load is one instruction with AVX.
define <4 x float> @masked_load(ptr %p, <4 x i32> %x, <4 x i32> %y) {
  ; x86-64-v3: vpcmpgtd *; vmaskmovps (%rdi), %xmm*, %xmm0; ret
  %c = icmp sgt <4 x i32> %x, %y
  %r = call <4 x float> @llvm.masked.load(ptr %p, <4 x i1> %c, <4 x float> zeroinitializer)
  ret <4 x float> %r
}
