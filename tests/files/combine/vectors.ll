; opt: --passes=combine
; Lanes that move, lanes that nothing reads, and bit casts.
target datalayout = "e-n8:16:32:64"

define <4 x i32> @insertions_as_a_shuffle(<4 x i32> %a, <4 x i32> %b) {
  %x = extractelement <4 x i32> %b, i32 3
  %y = extractelement <4 x i32> %a, i32 0
  %one = insertelement <4 x i32> %a, i32 %x, i32 0
  %r = insertelement <4 x i32> %one, i32 %y, i32 2
  ret <4 x i32> %r
}

define i32 @one_lane(<4 x i32> %v, i32 %x) {
  %unread = insertelement <4 x i32> %v, i32 %x, i32 3
  %sum = add <4 x i32> %unread, <i32 1, i32 2, i32 3, i32 4>
  %r = extractelement <4 x i32> %sum, i32 1
  ret i32 %r
}

define <2 x i32> @an_unread_lane_of_a_divisor_stays(<2 x i32> %a, i32 %x) {
  %one = insertelement <2 x i32> poison, i32 %x, i32 0
  %divisor = insertelement <2 x i32> %one, i32 %x, i32 1
  %quotient = udiv <2 x i32> %a, %divisor
  %r = shufflevector <2 x i32> %quotient, <2 x i32> poison, <2 x i32> zeroinitializer
  ret <2 x i32> %r
}

define <4 x float> @cast_of_shuffle(<4 x i32> %v) {
  %reversed = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %r = sitofp <4 x i32> %reversed to <4 x float>
  ret <4 x float> %r
}

define <2 x i8> @cast_of_one_lane(i32 %x) {
  %v = insertelement <2 x i32> poison, i32 %x, i32 1
  %r = trunc <2 x i32> %v to <2 x i8>
  ret <2 x i8> %r
}

define i32 @reversed_bytes(<4 x i8> %v) {
  %reversed = shufflevector <4 x i8> %v, <4 x i8> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %r = bitcast <4 x i8> %reversed to i32
  ret i32 %r
}

define <4 x float> @shuffle_in_the_source_type(<4 x float> %a, <4 x i32> %b) {
  %bits = bitcast <4 x float> %a to <4 x i32>
  %mixed = shufflevector <4 x i32> %bits, <4 x i32> %b, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
  %r = bitcast <4 x i32> %mixed to <4 x float>
  ret <4 x float> %r
}

define float @bitcast_of_a_lane(<2 x float> %v, i32 %i) {
  %bits = bitcast <2 x float> %v to <2 x i32>
  %lane = extractelement <2 x i32> %bits, i32 %i
  %r = bitcast i32 %lane to float
  ret float %r
}

define <2 x i32> @only_lane(i64 %x) {
  %v = insertelement <1 x i64> poison, i64 %x, i32 0
  %r = bitcast <1 x i64> %v to <2 x i32>
  ret <2 x i32> %r
}

define <2 x i64> @logic_in_the_source_type(<2 x i64> %a) {
  %words = bitcast <2 x i64> %a to <4 x i32>
  %masked = and <4 x i32> %words, <i32 1, i32 2, i32 3, i32 4>
  %r = bitcast <4 x i32> %masked to <2 x i64>
  ret <2 x i64> %r
}

define float @select_in_the_source_type(i1 %c, float %a, i32 %b) {
  %bits = bitcast float %a to i32
  %chosen = select i1 %c, i32 %bits, i32 %b
  %r = bitcast i32 %chosen to float
  ret float %r
}

define double @phis_in_the_source_type(ptr %p, ptr %out, i1 %c) {
entry:
  %first = load i64, ptr %p
  br label %loop
loop:
  %bits = phi i64 [ %first, %entry ], [ %next, %loop ]
  store i64 %bits, ptr %out
  %x = bitcast i64 %bits to double
  %doubled = fmul double %x, 3.0
  %next = bitcast double %doubled to i64
  br i1 %c, label %loop, label %exit
exit:
  ret double %doubled
}

define i1 @any_lane(<8 x i1> %v) {
  %r = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %v)
  ret i1 %r
}

declare i1 @llvm.vector.reduce.or.v8i1(<8 x i1>)
