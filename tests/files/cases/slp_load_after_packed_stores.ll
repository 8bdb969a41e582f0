; run: O2
; stdout: 15 18 0 0
; The loads reach the stores through phis, and one comes after them. They must not be packed behind the stores.
@fmt = constant [13 x i8] c"%g %g %g %g\0A\00"
declare i32 @printf(ptr, ...)

define void @f(ptr %a, ptr %b, i64 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %p0 = phi double [ 1.0, %entry ], [ %l0, %loop ]
  %p1 = phi double [ 2.0, %entry ], [ %l1, %loop ]
  %a1 = getelementptr i8, ptr %a, i64 8
  %b1 = getelementptr i8, ptr %b, i64 8
  %l0 = load double, ptr %a
  %m0 = fmul double %p0, 3.0
  %m1 = fmul double %p1, 3.0
  store double %m0, ptr %b
  store double %m1, ptr %b1
  %l1 = load double, ptr %a1
  %i1 = add i64 %i, 1
  %c = icmp ne i64 %i1, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

@g = global [2 x double] [double 5.0, double 7.0]
@n = global i64 2
@p = global ptr @g

define i32 @main() {
  %n = load volatile i64, ptr @n
  %p = load volatile ptr, ptr @p
  %q = load volatile ptr, ptr @p
  call void @f(ptr %p, ptr %q, i64 %n)
  %x = load double, ptr @g
  %y = load double, ptr getelementptr (i8, ptr @g, i64 8)
  call i32 (ptr, ...) @printf(ptr @fmt, double %x, double %y, double 0.0, double 0.0)
  ret i32 0
}
