; select
; With AVX-512, a vector of 512 bits is computed in halves and passed in one register.

declare <16 x i32> @other(i32, <4 x float>, <16 x i32>)

; The parameter is split before anything else, and the result is joined last. Nothing clears its upper half.
define <16 x i32> @doubled(<16 x i32> %v) #0 {
  ; x86-64, x86-64 -O0: vextractf64x4 $1, %zmm0, %ymm8
  ; i686: vextractf64x4 $1, %zmm0, %ymm4
  ; x86-64, x86-64 -O0, i686: vinsertf64x4 $1, %ymm1, %zmm0, %zmm0
  ; x86-64, x86-64 -O0, i686: no vzeroupper
  %sum = add <16 x i32> %v, %v
  ret <16 x i32> %sum
}

; A result that leaves as two vectors is no tail call's.
define { <8 x i32>, <8 x i32> } @in_halves(ptr %p) #0 {
  ; x86-64: vinsertf64x4 $1, %ymm9, %zmm1, %zmm1; call other*; vextractf64x4 $1, %zmm0, %ymm1
  %v = load <16 x i32>, ptr %p
  %r = tail call <16 x i32> @other(i32 0, <4 x float> zeroinitializer, <16 x i32> %v)
  %low = call <8 x i32> @llvm.vector.extract.v8i32.v16i32(<16 x i32> %r, i64 0)
  %high = call <8 x i32> @llvm.vector.extract.v8i32.v16i32(<16 x i32> %r, i64 8)
  %one = insertvalue { <8 x i32>, <8 x i32> } poison, <8 x i32> %low, 0
  %both = insertvalue { <8 x i32>, <8 x i32> } %one, <8 x i32> %high, 1
  ret { <8 x i32>, <8 x i32> } %both
}

attributes #0 = { "target-features"="+avx512f" }
