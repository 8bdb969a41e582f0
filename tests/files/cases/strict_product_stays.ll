; run: O0 O2
; The product is rounded before the mode changes, and is not made part of the negation.

@x = global double 0.1
@y = global double 0.3

define i32 @main() strictfp {
  %x = load volatile double, ptr @x
  %y = load volatile double, ptr @y
  call void @llvm.set.rounding(i32 2)
  %first = call double @llvm.experimental.constrained.fmul.f64(double %x, double %y, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  store volatile double %first, ptr @x
  %second = call double @llvm.experimental.constrained.fmul.f64(double %y, double %x, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  call void @llvm.set.rounding(i32 3)
  %negated = fneg double %second
  store volatile double %negated, ptr @y
  %up = load volatile i64, ptr @x
  %down = load volatile i64, ptr @y
  %differ = xor i64 %up, %down
  %wrong = icmp ne i64 %differ, u0x8000000000000000
  %r = zext i1 %wrong to i32
  ret i32 %r
}
