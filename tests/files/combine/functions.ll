; opt: --passes=combine
; Mathematical functions, and what their flags allow.

declare double @cos(double)
declare double @sin(double)
declare double @pow(double, double)
declare double @sqrtf(double)

; An even function sets errno alike on both sides of zero.
define double @even(double %x) {
  %minus = fneg double %x
  %r = call double @cos(double %minus)
  ret double %r
}

; It may set errno, so it stays a call.
define double @square_with_errno(double %x) {
  %r = call double @pow(double %x, double 2.0)
  ret double %r
}

define double @square(double %x) {
  %r = call double @pow(double %x, double 2.0) memory(none)
  ret double %r
}

; The library's `sqrtf` takes a float, so this is another function.
define double @namesake(double %x) {
  %r = call double @sqrtf(double 4.0) memory(none)
  ret double %r
}

define double @exponentials(double %x, double %y) {
  %a = call fast double @llvm.exp.f64(double %x)
  %b = call fast double @llvm.exp.f64(double %y)
  %r = fmul fast double %a, %b
  ret double %r
}

; The product may be regrouped, but one of its factors may not.
define double @strict_exponential(double %x, double %y) {
  %a = call double @llvm.exp.f64(double %x)
  %b = call fast double @llvm.exp.f64(double %y)
  %r = fmul fast double %a, %b
  ret double %r
}

define double @scaled_by_nothing(double %x) {
  %r = call double @llvm.ldexp.f64.i32(double %x, i32 0)
  ret double %r
}

define { double, i32 } @fraction_and_exponent() {
  %r = call { double, i32 } @llvm.frexp.f64.i32(double 48.0)
  ret { double, i32 } %r
}

define float @narrowed(float %x) {
  %wide = fpext float %x to double
  %floor = call double @llvm.floor.f64(double %wide)
  %r = fptrunc double %floor to float
  ret float %r
}
