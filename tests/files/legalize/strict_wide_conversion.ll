; run: O0 O2
; -(2^128 + 1), rounded upward, is -2^128.

target triple = "x86_64-unknown-linux-gnu"
@n = global i256 -340282366920938463463374607431768211457
declare i32 @fesetround(i32)

define i32 @main() strictfp {
  call i32 @fesetround(i32 2048) strictfp
  %n = load volatile i256, ptr @n
  %x = call double @llvm.experimental.constrained.sitofp.f64.i256(i256 %n, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %bits = bitcast double %x to i64
  %wrong = icmp ne i64 %bits, u0xC7F0000000000000
  %status = zext i1 %wrong to i32
  ret i32 %status
}
