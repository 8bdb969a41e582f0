; run: O0 O2
; Part of a stored vector is loaded. A poison lane elsewhere in the vector must not spoil it.
; main returns 0 when right.

@result = global i32 0

define i32 @main() {
  %slot = alloca <4 x i32>
  store <4 x i32> <i32 7, i32 8, i32 9, i32 poison>, ptr %slot
  %pair = load <2 x i32>, ptr %slot
  %lane = extractelement <2 x i32> %pair, i32 0
  store volatile i32 %lane, ptr @result
  %seen = load volatile i32, ptr @result
  %wrong = icmp ne i32 %seen, 7
  %status = zext i1 %wrong to i32
  ret i32 %status
}
