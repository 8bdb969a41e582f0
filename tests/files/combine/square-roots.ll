; opt: --passes=combine
declare double @sqrt(double)

; A sum of squares is never negative, so `errno` is not set and the intrinsic will do.
define double @distance(double %x, double %y) {
  %yy = fmul double %y, %y
  %sum = call double @llvm.fmuladd.f64(double %x, double %x, double %yy)
  %root = call double @sqrt(double %sum)
  ret double %root
}

; This one may be.
define double @other_side(double %x, double %y) {
  %xx = fmul double %x, %x
  %sum = fadd double %xx, %y
  %root = call double @sqrt(double %sum)
  ret double %root
}
