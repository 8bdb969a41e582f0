; run: O0 O2
; Libraries hold AVX-512 beside their other versions of a function. It is compiled to AVX2, so this runs without it.
target triple = "x86_64-unknown-linux-gnu"

define i32 @main() "target-features"="+avx512vbmi" {
  %steps = call <64 x i8> @llvm.stepvector.v64i8()
  %backward = xor <64 x i8> %steps, splat (i8 -1)
  %reversed = call <64 x i8> @llvm.x86.avx512.permvar.qi.512(<64 x i8> %steps, <64 x i8> %backward)
  %sums = call <8 x i64> @llvm.x86.avx512.psad.bw.512(<64 x i8> %reversed, <64 x i8> zeroinitializer)
  %odd = call <8 x i64> @llvm.x86.avx512.pternlog.q.512(<8 x i64> %sums, <8 x i64> splat (i64 1), <8 x i64> splat (i64 28), i32 150)
  %last = extractelement <8 x i64> %odd, i32 7
  %wrong = icmp ne i64 %last, 1
  %status = zext i1 %wrong to i32
  ret i32 %status
}
