; opt: --passes=combine
; The condition has one bit for each old lane, so the select cannot move to the new type.

define <256 x i16> @long(<512 x i1> %c, <256 x i16> %a, <512 x i8> %b) {
  %x = bitcast <256 x i16> %a to <512 x i8>
  %s = select <512 x i1> %c, <512 x i8> %x, <512 x i8> %b
  %r = bitcast <512 x i8> %s to <256 x i16>
  ret <256 x i16> %r
}
