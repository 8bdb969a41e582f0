; run: O0 O2
; An x86_fp80 whose integer bit is clear although its exponent is not zero is no normal number, as for LLVM and glibc.
; main returns 0 when right.
target triple = "x86_64-unknown-linux-gnu"

@unnormal = global i80 u0x3FFF3FFFFFFFFFFFFFFF

define i32 @main() {
  %bits = load volatile i80, ptr @unnormal
  %x = bitcast i80 %bits to x86_fp80
  %normal = call i1 @llvm.is.fpclass.f80(x86_fp80 %x, i32 264)
  %status = zext i1 %normal to i32
  ret i32 %status
}
