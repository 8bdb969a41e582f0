; run: O0 O2
; Guards: under fpexcept.strict, minnum and maxnum of a quiet NaN raise no exception, as fmin and fmax raise none.
; LLVM calls fmin here, which the assembly below supplies so that no -lm is needed. main returns 0 when right.
target triple = "x86_64-unknown-linux-gnu"

module asm ".text; .weak fmin; fmin: movaps %xmm1, %xmm0; retq"

@nan = global double 0x7FF8000000000000
@two = global double 2.0
@least = global double 0.0

define i32 @main() strictfp {
  %state = alloca i32
  store i32 8064, ptr %state
  call void @llvm.x86.sse.ldmxcsr(ptr %state) strictfp
  %nan = load volatile double, ptr @nan
  %two = load volatile double, ptr @two
  %least = call double @llvm.experimental.constrained.minnum.f64(double %nan, double %two, metadata !"fpexcept.strict") strictfp
  store volatile double %least, ptr @least
  call void @llvm.x86.sse.stmxcsr(ptr %state) strictfp
  %flags = load i32, ptr %state
  %invalid = and i32 %flags, 1
  ret i32 %invalid
}
