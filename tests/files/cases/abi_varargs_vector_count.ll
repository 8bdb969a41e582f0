; run: O0 O2
; Fault: a variadic call does not set al to the number of vector registers used, so the callee loses its doubles
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global double 2.5
@in1.1 = global double -7.25
@format = private constant [15 x i8] c"%.1f %d %.2f|.\00"
@wanted = private constant [16 x i8] c"2.5 256 -7.25|.\00"
@zero = global i32 0
declare i32 @snprintf(ptr, i64, ptr, ...)
declare i32 @strcmp(ptr, ptr)
; Leaves al = 0 just before the variadic call.
define i32 @clear_al() noinline {
  %z = load volatile i32, ptr @zero
  %r = add i32 %z, 256
  ret i32 %r
}
define i32 @print(double %x, double %y) noinline {
  %buf = alloca [64 x i8]
  %n = call i32 @clear_al()
  %len = call i32 (ptr, i64, ptr, ...) @snprintf(ptr %buf, i64 64, ptr @format, double %x, i32 %n, double %y)
  %r = call i32 @strcmp(ptr %buf, ptr @wanted)
  ret i32 %r
}

define i32 @main() {
entry:
  %a1.0 = load volatile double, ptr @in1.0
  %a1.1 = load volatile double, ptr @in1.1
  %got1 = call i32 @print(double %a1.0, double %a1.1)
  %ok1 = icmp eq i32 %got1, 0
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  ret i32 0
}
