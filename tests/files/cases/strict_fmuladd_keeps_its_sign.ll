; run: O0 O2
; status: 2
; Rounded upward, `-a * b` is not the negation of `a * b`. With nothing added, fused and unfused agree.
declare i32 @fesetround(i32)

define double @f(double %a, double %b, double %c) noinline strictfp {
  %n = fneg double %a
  %r = call double @llvm.experimental.constrained.fmuladd.f64(double %n, double %b, double %c, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %r
}

@a = global double 0x3FF0000000000001
@z = global double 0.0

define i32 @main() strictfp {
  call i32 @fesetround(i32 2048) strictfp ; FE_UPWARD
  %a = load volatile double, ptr @a
  %z = load volatile double, ptr @z
  %r = call double @f(double %a, double %a, double %z) strictfp
  %b = bitcast double %r to i64
  %t = trunc i64 %b to i32
  ret i32 %t
}
