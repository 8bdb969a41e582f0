; run: O2
; status: 1
; Two divisions under different rounding modes stay two, in a function with vectors too.

@vector = global <4 x i32> zeroinitializer
@three = global double 3.0

define i32 @main() strictfp {
  %three = load volatile double, ptr @three
  call void @llvm.set.rounding(i32 3) strictfp
  %low = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double %three, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void @llvm.set.rounding(i32 2) strictfp
  %high = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double %three, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void @llvm.set.rounding(i32 1) strictfp
  %lanes = load <4 x i32>, ptr @vector
  %doubled = add <4 x i32> %lanes, %lanes
  store <4 x i32> %doubled, ptr @vector
  %low_bits = bitcast double %low to i64
  %high_bits = bitcast double %high to i64
  %step = sub i64 %high_bits, %low_bits
  %status = trunc i64 %step to i32
  ret i32 %status
}
