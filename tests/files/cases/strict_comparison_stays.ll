; run: O0 O2
; link: -lm
; The comparison raises its exception before the test of the flags, and not at the branch.

target triple = "x86_64-unknown-linux-gnu"
declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)
@s = global double 0x7FF4000000000000

define i32 @main() strictfp {
  %s = load volatile double, ptr @s
  call i32 @feclearexcept(i32 61) strictfp
  %c = call i1 @llvm.experimental.constrained.fcmp.f64(double %s, double 1.0, metadata !"oeq", metadata !"fpexcept.strict") strictfp
  %e = call i32 @fetestexcept(i32 1) strictfp
  br i1 %c, label %y, label %n
y:
  ret i32 2
n:
  %r = xor i32 %e, 1
  ret i32 %r
}
