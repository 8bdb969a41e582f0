; opt: --passes=combine
define <vscale x 2 x i64> @f(<vscale x 4 x i1> %c, <vscale x 2 x i64> %a, <vscale x 4 x i32> %b) {
  %x = bitcast <vscale x 2 x i64> %a to <vscale x 4 x i32>
  %s = select <vscale x 4 x i1> %c, <vscale x 4 x i32> %x, <vscale x 4 x i32> %b
  %r = bitcast <vscale x 4 x i32> %s to <vscale x 2 x i64>
  ret <vscale x 2 x i64> %r
}
