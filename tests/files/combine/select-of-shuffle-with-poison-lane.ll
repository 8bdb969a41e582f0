; opt: --passes=combine
; Lane 2 takes from the poison operand. Where the condition is false it is 5 all the same.
@g = external global i8

define <4 x i32> @f(<4 x i32> %a) {
  %s = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 7, i32 2>
  %r = select i1 ptrtoint (ptr @g to i1), <4 x i32> %s, <4 x i32> splat (i32 5)
  ret <4 x i32> %r
}
