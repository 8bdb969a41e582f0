; opt: --passes=combine
; The swap stays. The search for its bits goes far and then fails, which must not count as having found a shorter way.

define i32 @f(i32 %a, i32 %b, i32 %c, i32 %d) {
  %a1 = and i32 %a, 255
  %b1 = and i32 %b, 65280
  %c1 = and i32 %c, 16711680
  %d1 = shl i32 %d, 24
  %ab = or i32 %a1, %b1
  %cd = or i32 %c1, %d1
  %all = or i32 %ab, %cd
  %swapped = call i32 @llvm.bswap.i32(i32 %all)
  ret i32 %swapped
}
