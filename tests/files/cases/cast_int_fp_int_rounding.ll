; run: O0 O2
; Fault: int->float->int is folded to an integer cast although the float step rounds
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global i32 -16777217
@in2.0 = global i32 -77
@in3.0 = global i32 -1

define i32 @narrow(i32 %n) noinline {
  %f = sitofp i32 %n to float
  %back = fptosi float %f to i25
  %wide = sext i25 %back to i32
  ret i32 %wide
}
define i64 @widen(i32 %n) noinline {
  %f = uitofp i32 %n to float
  %back = fptoui float %f to i64
  ret i64 %back
}

define i32 @main() {
entry:
  %a1.0 = load volatile i32, ptr @in1.0
  %got1 = call i32 @narrow(i32 %a1.0)
  %ok1 = icmp eq i32 %got1, -16777216
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile i32, ptr @in2.0
  %got2 = call i32 @narrow(i32 %a2.0)
  %ok2 = icmp eq i32 %got2, -77
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  %a3.0 = load volatile i32, ptr @in3.0
  %got3 = call i64 @widen(i32 %a3.0)
  %ok3 = icmp eq i64 %got3, 4294967296
  br i1 %ok3, label %pass3, label %fail3
fail3:
  ret i32 3
pass3:
  ret i32 0
}
