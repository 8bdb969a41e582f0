; opt: --passes=combine
; x86 intrinsics whose controls are constant become plain IR.

define <8 x i16> @shift_by_immediate(<8 x i16> %a) {
  %r = call <8 x i16> @llvm.x86.sse2.pslli.w(<8 x i16> %a, i32 3)
  ret <8 x i16> %r
}

define <8 x i16> @logical_shift_too_far(<8 x i16> %a) {
  %r = call <8 x i16> @llvm.x86.sse2.psrli.w(<8 x i16> %a, i32 16)
  ret <8 x i16> %r
}

define <4 x i32> @arithmetic_shift_by_all_64_low_bits(<4 x i32> %a) {
  %r = call <4 x i32> @llvm.x86.sse2.psra.d(<4 x i32> %a, <4 x i32> <i32 1, i32 1, i32 0, i32 0>)
  ret <4 x i32> %r
}

define <4 x i32> @shift_per_lane(<4 x i32> %a) {
  %r = call <4 x i32> @llvm.x86.avx2.psrav.d(<4 x i32> %a, <4 x i32> <i32 0, i32 1, i32 32, i32 -1>)
  ret <4 x i32> %r
}

define <4 x i32> @shift_per_lane_partly_too_far(<4 x i32> %a) {
  %r = call <4 x i32> @llvm.x86.avx2.psllv.d(<4 x i32> %a, <4 x i32> <i32 0, i32 1, i32 32, i32 2>)
  ret <4 x i32> %r
}

define <16 x i8> @pshufb(<16 x i8> %a) {
  %r = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %a, <16 x i8> <i8 1, i8 0, i8 -128, i8 19, i8 4, i8 5, i8 6, i8 7, i8 8, i8 9, i8 10, i8 11, i8 12, i8 13, i8 14, i8 15>)
  ret <16 x i8> %r
}

define <16 x i8> @copies_of_a_lane_agree(<16 x i8> %a) {
  %r = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %a, <16 x i8> zeroinitializer)
  ret <16 x i8> %r
}

define <2 x double> @vpermilpd(<2 x double> %a) {
  %r = call <2 x double> @llvm.x86.avx.vpermilvar.pd(<2 x double> %a, <2 x i64> <i64 2, i64 1>)
  ret <2 x double> %r
}

define <8 x i32> @vpermd(<8 x i32> %a) {
  %r = call <8 x i32> @llvm.x86.avx2.permd(<8 x i32> %a, <8 x i32> <i32 15, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 8>)
  ret <8 x i32> %r
}

define <4 x double> @vperm2(<4 x double> %a, <4 x double> %b) {
  %r = call <4 x double> @llvm.x86.avx.vperm2f128.pd.256(<4 x double> %a, <4 x double> %b, i8 -125)
  ret <4 x double> %r
}

define <4 x float> @insertps(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse41.insertps(<4 x float> %a, <4 x float> %b, i8 -112)
  ret <4 x float> %r
}

define <4 x float> @blend(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse41.blendvps(<4 x float> %a, <4 x float> %b, <4 x float> <float -0.0, float 1.0, float -1.0, float 0.0>)
  ret <4 x float> %r
}

define i32 @movmsk() {
  %r = call i32 @llvm.x86.sse.movmsk.ps(<4 x float> <float -0.0, float 1.0, float -1.0, float 0.0>)
  ret i32 %r
}

define <2 x i64> @extract_bytes(<2 x i64> %a) {
  %r = call <2 x i64> @llvm.x86.sse4a.extrqi(<2 x i64> %a, i8 16, i8 8)
  ret <2 x i64> %r
}

define <2 x i64> @extract_constant() {
  %r = call <2 x i64> @llvm.x86.sse4a.extrqi(<2 x i64> <i64 4660, i64 0>, i8 68, i8 4)
  ret <2 x i64> %r
}

define <2 x i64> @extract_past_the_end(<2 x i64> %a) {
  %r = call <2 x i64> @llvm.x86.sse4a.extrqi(<2 x i64> %a, i8 0, i8 1)
  ret <2 x i64> %r
}

define <2 x i64> @extract_by_constant_register(<2 x i64> %a) {
  %r = call <2 x i64> @llvm.x86.sse4a.extrq(<2 x i64> %a, <16 x i8> <i8 3, i8 2, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0>)
  ret <2 x i64> %r
}

define <2 x i64> @insert_bytes(<2 x i64> %a, <2 x i64> %b) {
  %r = call <2 x i64> @llvm.x86.sse4a.insertqi(<2 x i64> %a, <2 x i64> %b, i8 16, i8 8)
  ret <2 x i64> %r
}

define <2 x i64> @insert_constant() {
  %r = call <2 x i64> @llvm.x86.sse4a.insertq(<2 x i64> <i64 -1, i64 0>, <2 x i64> <i64 5, i64 1028>)
  ret <2 x i64> %r
}

define <4 x i32> @load_nothing(ptr %p) {
  %r = call <4 x i32> @llvm.x86.avx2.maskload.d(ptr %p, <4 x i32> <i32 0, i32 1, i32 2, i32 3>)
  ret <4 x i32> %r
}

define <4 x i32> @load_some(ptr %p) {
  %r = call <4 x i32> @llvm.x86.avx2.maskload.d(ptr %p, <4 x i32> <i32 -1, i32 1, i32 -2, i32 3>)
  ret <4 x i32> %r
}

define void @store_some(ptr %p, <4 x i32> %a) {
  call void @llvm.x86.avx2.maskstore.d(ptr %p, <4 x i32> <i32 -1, i32 1, i32 -2, i32 3>, <4 x i32> %a)
  ret void
}

define void @store_past_the_cache(<16 x i8> %a, ptr %p) {
  call void @llvm.x86.sse2.maskmov.dqu(<16 x i8> %a, <16 x i8> splat (i8 -1), ptr %p)
  ret void
}

define <4 x float> @from_halves(<8 x i16> %a) {
  %r = call <4 x float> @llvm.x86.vcvtph2ps.128(<8 x i16> %a)
  ret <4 x float> %r
}

define <4 x i32> @xop_compare(<4 x i32> %a, <4 x i32> %b) {
  %r = call <4 x i32> @llvm.x86.xop.vpcomleud(<4 x i32> %a, <4 x i32> %b)
  ret <4 x i32> %r
}

define <4 x float> @low_sum(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse.add.ss(<4 x float> %a, <4 x float> %b)
  ret <4 x float> %r
}

define <8 x i16> @pack() {
  %r = call <8 x i16> @llvm.x86.sse41.packusdw(<4 x i32> <i32 -1, i32 1, i32 65535, i32 65536>, <4 x i32> splat (i32 7))
  ret <8 x i16> %r
}

define <2 x i64> @even_products(<4 x i32> %a, <4 x i32> %b) {
  %r = call <2 x i64> @llvm.x86.sse2.pmulu.dq(<4 x i32> %a, <4 x i32> %b)
  ret <2 x i64> %r
}

define i32 @gather_bits(i32 %a) {
  %r = call i32 @llvm.x86.bmi.pext.32(i32 %a, i32 4080)
  ret i32 %r
}

define <4 x i32> @ternary_logic(<4 x i32> %a) {
  %r = call <4 x i32> @llvm.x86.avx512.pternlog.d.128(<4 x i32> %a, <4 x i32> splat (i32 12), <4 x i32> splat (i32 10), i32 202)
  ret <4 x i32> %r
}

define i32 @only_low_lanes_are_read(<4 x float> %a, <4 x float> %b, float %x) {
  %unread = insertelement <4 x float> %b, float %x, i32 1
  %least = call <4 x float> @llvm.x86.sse.min.ss(<4 x float> %a, <4 x float> %unread)
  %again = insertelement <4 x float> %least, float %x, i32 2
  %r = call i32 @llvm.x86.sse.cvttss2si(<4 x float> %again)
  ret i32 %r
}

declare <8 x i16> @llvm.x86.sse2.pslli.w(<8 x i16>, i32)
declare <8 x i16> @llvm.x86.sse2.psrli.w(<8 x i16>, i32)
declare <4 x i32> @llvm.x86.sse2.psra.d(<4 x i32>, <4 x i32>)
declare <4 x i32> @llvm.x86.avx2.psrav.d(<4 x i32>, <4 x i32>)
declare <4 x i32> @llvm.x86.avx2.psllv.d(<4 x i32>, <4 x i32>)
declare <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8>, <16 x i8>)
declare <2 x double> @llvm.x86.avx.vpermilvar.pd(<2 x double>, <2 x i64>)
declare <8 x i32> @llvm.x86.avx2.permd(<8 x i32>, <8 x i32>)
declare <4 x double> @llvm.x86.avx.vperm2f128.pd.256(<4 x double>, <4 x double>, i8)
declare <4 x float> @llvm.x86.sse41.insertps(<4 x float>, <4 x float>, i8)
declare <4 x float> @llvm.x86.sse41.blendvps(<4 x float>, <4 x float>, <4 x float>)
declare i32 @llvm.x86.sse.movmsk.ps(<4 x float>)
declare <2 x i64> @llvm.x86.sse4a.extrqi(<2 x i64>, i8, i8)
declare <2 x i64> @llvm.x86.sse4a.extrq(<2 x i64>, <16 x i8>)
declare <2 x i64> @llvm.x86.sse4a.insertqi(<2 x i64>, <2 x i64>, i8, i8)
declare <2 x i64> @llvm.x86.sse4a.insertq(<2 x i64>, <2 x i64>)
declare <4 x i32> @llvm.x86.avx2.maskload.d(ptr, <4 x i32>)
declare void @llvm.x86.avx2.maskstore.d(ptr, <4 x i32>, <4 x i32>)
declare void @llvm.x86.sse2.maskmov.dqu(<16 x i8>, <16 x i8>, ptr)
declare <4 x float> @llvm.x86.vcvtph2ps.128(<8 x i16>)
declare <4 x i32> @llvm.x86.xop.vpcomleud(<4 x i32>, <4 x i32>)
declare <4 x float> @llvm.x86.sse.add.ss(<4 x float>, <4 x float>)
declare <8 x i16> @llvm.x86.sse41.packusdw(<4 x i32>, <4 x i32>)
declare <2 x i64> @llvm.x86.sse2.pmulu.dq(<4 x i32>, <4 x i32>)
declare i32 @llvm.x86.bmi.pext.32(i32, i32)
declare <4 x i32> @llvm.x86.avx512.pternlog.d.128(<4 x i32>, <4 x i32>, <4 x i32>, i32)
declare <4 x float> @llvm.x86.sse.min.ss(<4 x float>, <4 x float>)
declare i32 @llvm.x86.sse.cvttss2si(<4 x float>)
