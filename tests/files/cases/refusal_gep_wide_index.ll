; run: O0 O2
; Fault: a getelementptr index wider than 64 bits crashes the fast selector instead of being truncated to pointer width
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global ptr @row
@in2.0 = global ptr @row
@in2.1 = global i128 166020696663385964547
@row = global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
define i32 @fixed(ptr %p) noinline {
  %q = getelementptr i32, ptr %p, i128 55340232221128654850
  %v = load i32, ptr %q
  ret i32 %v
}
define i32 @variable(ptr %p, i128 %i) noinline {
  %q = getelementptr i32, ptr %p, i128 %i
  %v = load i32, ptr %q
  ret i32 %v
}

define i32 @main() {
entry:
  %a1.0 = load volatile ptr, ptr @in1.0
  %got1 = call i32 @fixed(ptr %a1.0)
  %ok1 = icmp eq i32 %got1, 30
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile ptr, ptr @in2.0
  %a2.1 = load volatile i128, ptr @in2.1
  %got2 = call i32 @variable(ptr %a2.0, i128 %a2.1)
  %ok2 = icmp eq i32 %got2, 40
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  ret i32 0
}
