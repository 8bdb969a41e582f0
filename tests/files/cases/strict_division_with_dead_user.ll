; run: O0 O2
; link: -lm
; The division raises its exception although nothing comes of its result.

target triple = "x86_64-unknown-linux-gnu"
declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)
@s = global double 0.0

define i32 @main() strictfp {
  %s = load volatile double, ptr @s
  call i32 @feclearexcept(i32 61) strictfp
  %c = call double @llvm.experimental.constrained.fdiv.f64(double %s, double %s, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %dead = fneg double %c
  %e = call i32 @fetestexcept(i32 1) strictfp
  %r = xor i32 %e, 1
  ret i32 %r
}
