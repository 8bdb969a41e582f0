; run: O0 O2
; linux: it finds `errno` as glibc does
; The square root of a negative number sets `errno`, and no other does.
declare double @sqrt(double)
declare float @sqrtf(float)
declare ptr @__errno_location()

@numbers = global [4 x double] [double 6.25, double -0.0, double 0x7FF8000000000000, double -1.0]

define i32 @main() {
entry:
  %errno = call ptr @__errno_location()
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %faults = phi i32 [ 0, %entry ], [ %all, %loop ]
  %at = getelementptr double, ptr @numbers, i64 %i
  %x = load volatile double, ptr %at
  store i32 0, ptr %errno
  %root = call double @sqrt(double %x)
  %wide = load i32, ptr %errno
  store i32 0, ptr %errno
  %y = fptrunc double %x to float
  %small_root = call float @sqrtf(float %y)
  %narrow = load i32, ptr %errno

  %is_negative = icmp eq i64 %i, 3
  %expected = select i1 %is_negative, i32 33, i32 0
  %wide_fault = xor i32 %wide, %expected
  %narrow_fault = xor i32 %narrow, %expected
  %other_root = fpext float %small_root to double
  %square = fmul double %root, %other_root
  %is_wrong = fcmp one double %square, %x
  %value_fault = zext i1 %is_wrong to i32
  %errno_faults = or i32 %wide_fault, %narrow_fault
  %new = or i32 %errno_faults, %value_fault
  %all = or i32 %faults, %new
  %next = add i64 %i, 1
  br i1 %is_negative, label %exit, label %loop
exit:
  ret i32 %all
}
