; opt: --passes=combine
target triple = "aarch64-unknown-linux-gnu"

define <8 x i8> @look_up(<16 x i8> %table) {
  %r = call <8 x i8> @llvm.aarch64.neon.tbl1.v8i8(<16 x i8> %table, <8 x i8> <i8 7, i8 6, i8 5, i8 4, i8 3, i8 2, i8 1, i8 15>)
  ret <8 x i8> %r
}

; An index past the table gives zero.
define <8 x i8> @past_the_table(<16 x i8> %table) {
  %r = call <8 x i8> @llvm.aarch64.neon.tbl1.v8i8(<16 x i8> %table, <8 x i8> <i8 0, i8 16, i8 -1, i8 4, i8 3, i8 2, i8 1, i8 0>)
  ret <8 x i8> %r
}

define <4 x i32> @times_one(<4 x i16> %x) {
  %r = call <4 x i32> @llvm.aarch64.neon.smull.v4i32(<4 x i16> %x, <4 x i16> splat (i16 1))
  ret <4 x i32> %r
}
