; opt: --passes=combine
; A rule speaks of one lane, and applies to a vector if its conditions hold in all.

define <2 x i8> @lanes_differ(<2 x i8> %x) {
  %r = udiv <2 x i8> %x, <i8 2, i8 8>
  ret <2 x i8> %r
}

define <2 x i8> @one_lane_fails(<2 x i8> %x) {
  %r = udiv <2 x i8> %x, <i8 2, i8 7>
  ret <2 x i8> %r
}

define <2 x i8> @poison_lane(<2 x i8> %x) {
  %n = xor <2 x i8> %x, <i8 -1, i8 poison>
  %r = and <2 x i8> %n, %x
  ret <2 x i8> %r
}

define <2 x i8> @scalar_condition(i1 %c, <2 x i8> %x, <2 x i8> %y) {
  %n = xor i1 %c, true
  %r = select i1 %n, <2 x i8> %x, <2 x i8> %y
  ret <2 x i8> %r
}

; A scalar cannot be extended to a vector.
define <2 x i8> @scalar_condition_stays(i1 %c) {
  %r = select i1 %c, <2 x i8> splat (i8 1), <2 x i8> zeroinitializer
  ret <2 x i8> %r
}
