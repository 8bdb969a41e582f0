; run: O0 O2
; Fault: constant folding rounds a denormal double to the smallest float instead of zero (folded and run-time results are compared)
; main returns 0 when right, else the number of the first failing case.

@in2.0 = global double 0x000000001F3579BD
@in3.0 = global double 0x3690000000000001
@in4.0 = global double 0x3690000000000000

define i32 @folded() noinline {
  %f = fptrunc double 0x000000001F3579BD to float
  %bits = bitcast float %f to i32
  ret i32 %bits
}
define i32 @at_run_time(double %d) noinline {
  %f = fptrunc double %d to float
  %bits = bitcast float %f to i32
  ret i32 %bits
}

define i32 @main() {
entry:
  %got1 = call i32 @folded()
  %ok1 = icmp eq i32 %got1, 0
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile double, ptr @in2.0
  %got2 = call i32 @at_run_time(double %a2.0)
  %ok2 = icmp eq i32 %got2, 0
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  %a3.0 = load volatile double, ptr @in3.0
  %got3 = call i32 @at_run_time(double %a3.0)
  %ok3 = icmp eq i32 %got3, 1
  br i1 %ok3, label %pass3, label %fail3
fail3:
  ret i32 3
pass3:
  %a4.0 = load volatile double, ptr @in4.0
  %got4 = call i32 @at_run_time(double %a4.0)
  %ok4 = icmp eq i32 %got4, 0
  br i1 %ok4, label %pass4, label %fail4
fail4:
  ret i32 4
pass4:
  ret i32 0
}
