; run: O0 O2
; 1.0625 * 1.0625 is halfway between two bfloats, so the least addend decides.
@a = global bfloat 0xR3F88
@tiny = global bfloat 0xR0D80

define i32 @main() {
  %a = load volatile bfloat, ptr @a
  %tiny = load volatile bfloat, ptr @tiny
  %sum = call bfloat @llvm.fma.bf16(bfloat %a, bfloat %a, bfloat %tiny)
  %bits = bitcast bfloat %sum to i16
  %wrong = icmp ne i16 %bits, 16273 ; 0x3F91
  %status = zext i1 %wrong to i32
  ret i32 %status
}
