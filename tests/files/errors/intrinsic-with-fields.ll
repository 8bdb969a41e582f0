; compile: -O0 --verify-each
; error: cannot compile the intrinsic `llvm.sincospi.f32`
; An unknown intrinsic is refused by name even if it gives a struct.
define float @cosine(float %x) {
  %both = call { float, float } @llvm.sincospi.f32(float %x)
  %second = extractvalue { float, float } %both, 1
  ret float %second
}
