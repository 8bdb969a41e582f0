; run: O0 O2
; Fault: float->signed int->float-from-unsigned is lowered as a plain round toward zero, losing the change of signedness
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global double -6.5
@in2.0 = global double -0.25
@in3.0 = global float -3.0

define i64 @scalar(double %d) noinline {
  %i = fptosi double %d to i32
  %u = uitofp i32 %i to double
  %bits = bitcast double %u to i64
  ret i64 %bits
}
define i32 @single(float %d) noinline {
  %i = fptosi float %d to i64
  %u = uitofp i64 %i to float
  %bits = bitcast float %u to i32
  ret i32 %bits
}

define i32 @main() {
entry:
  %a1.0 = load volatile double, ptr @in1.0
  %got1 = call i64 @scalar(double %a1.0)
  %ok1 = icmp eq i64 %got1, 4751297606863290368
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile double, ptr @in2.0
  %got2 = call i64 @scalar(double %a2.0)
  %ok2 = icmp eq i64 %got2, 0
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  %a3.0 = load volatile float, ptr @in3.0
  %got3 = call i32 @single(float %a3.0)
  %ok3 = icmp eq i32 %got3, 1602224128
  br i1 %ok3, label %pass3, label %fail3
fail3:
  ret i32 3
pass3:
  ret i32 0
}
