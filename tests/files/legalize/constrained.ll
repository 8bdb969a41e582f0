; run: O0 O2
; linux: it prints and rounds as glibc does
; stdout: 0x1.0000000000001p+0 0x1.000002p+63 1 3
; status: 2
; A constrained operation obeys the rounding mode that is set when it runs, even on constants. It raises its exceptions
; though its result is not used: here two, for a division by zero and for the invalid comparison of a NaN.

declare i32 @printf(ptr, ...)
declare i32 @fetestexcept(i32)
@format = constant [14 x i8] c"%a %a %d %lu\0A\00"

define i32 @main() strictfp {
  call void @llvm.set.rounding(i32 2) strictfp
  %sum = call double @llvm.experimental.constrained.fadd.f64(double 1.0, double 1.0e-30, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %single = call float @llvm.experimental.constrained.uitofp.f32.i64(i64 u0x8000000000000001, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %double = call double @llvm.experimental.constrained.fpext.f64.f32(float %single, metadata !"fpexcept.strict") strictfp
  %greater = call i1 @llvm.experimental.constrained.fcmps.f64(double %sum, double 1.0, metadata !"ogt", metadata !"fpexcept.strict") strictfp
  %flag = zext i1 %greater to i32
  %rounded = call double @llvm.experimental.constrained.rint.f64(double 2.25, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %whole = call i64 @llvm.experimental.constrained.fptoui.i64.f64(double %rounded, metadata !"fpexcept.strict") strictfp
  call i32 (ptr, ...) @printf(ptr @format, double %sum, double %double, i32 %flag, i64 %whole) strictfp
  call double @llvm.experimental.constrained.fdiv.f64(double %sum, double 0.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call i1 @llvm.experimental.constrained.fcmps.f64(double %sum, double 0x7FF8000000000000, metadata !"olt", metadata !"fpexcept.strict") strictfp
  %raised = call i32 @fetestexcept(i32 7) strictfp
  %count = call i32 @llvm.ctpop.i32(i32 %raised) strictfp
  ret i32 %count
}
