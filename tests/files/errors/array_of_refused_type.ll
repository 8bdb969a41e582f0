; compile: -O0
; error: scalable vector
; Its elements have no pieces to group.

target triple = "aarch64-unknown-linux-gnu"

define void @f([2 x <vscale x 4 x i32>] %pair) {
  ret void
}
