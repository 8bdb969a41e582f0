; opt: --passes=combine
; The first lane is the highest part of an integer.
target datalayout = "E-n8:16:32:64"

define i32 @part_of_a_vector(<4 x i32> %v) {
  %whole = bitcast <4 x i32> %v to i128
  %moved = lshr i128 %whole, 32
  %r = trunc i128 %moved to i32
  ret i32 %r
}

define i16 @part_of_a_lane(<2 x i64> %v) {
  %lane = extractelement <2 x i64> %v, i32 1
  %r = trunc i64 %lane to i16
  ret i16 %r
}

define <3 x i32> @gains_a_lane(<2 x i32> %v) {
  %whole = bitcast <2 x i32> %v to i64
  %wide = zext i64 %whole to i96
  %r = bitcast i96 %wide to <3 x i32>
  ret <3 x i32> %r
}

define <4 x i16> @packed(i16 %a, i16 %b) {
  %low = zext i16 %a to i64
  %wide = zext i16 %b to i64
  %high = shl i64 %wide, 48
  %both = or i64 %low, %high
  %all = or i64 %both, 30065164288
  %r = bitcast i64 %all to <4 x i16>
  ret <4 x i16> %r
}

define i32 @first_lane_of_an_integer(i32 %x, i8 %y) {
  %bytes = bitcast i32 %x to <4 x i8>
  %inserted = insertelement <4 x i8> %bytes, i8 %y, i32 0
  %r = bitcast <4 x i8> %inserted to i32
  ret i32 %r
}

define i8 @stored_byte(ptr %p) {
  store i32 16909060, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}

define <4 x i32> @vperm(<4 x i32> %a, <4 x i32> %b) {
  %r = call <4 x i32> @llvm.ppc.altivec.vperm(<4 x i32> %a, <4 x i32> %b, <16 x i8> <i8 0, i8 1, i8 2, i8 3, i8 4, i8 5, i8 6, i8 7, i8 16, i8 17, i8 18, i8 19, i8 63, i8 30, i8 29, i8 28>)
  ret <4 x i32> %r
}

declare <4 x i32> @llvm.ppc.altivec.vperm(<4 x i32>, <4 x i32>, <16 x i8>)
