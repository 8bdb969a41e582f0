; run: O0 O2
; Fault: a vector funnel shift with a zero amount in one lane becomes a shift by the full bit width
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global <4 x i32> <i32 -1, i32 -1, i32 -1, i32 -1>
@in1.1 = global i32 0
@in2.0 = global <4 x i32> <i32 -1, i32 -1, i32 -1, i32 -1>
@in2.1 = global i32 1
@in3.0 = global <4 x i32> <i32 -1, i32 -1, i32 -1, i32 -1>
@in3.1 = global i32 2

declare <4 x i32> @llvm.fshl.v4i32(<4 x i32>, <4 x i32>, <4 x i32>)
define i32 @lane(<4 x i32> %v, i32 %i) noinline {
  %s = call <4 x i32> @llvm.fshl.v4i32(<4 x i32> zeroinitializer, <4 x i32> %v, <4 x i32> <i32 4, i32 0, i32 8, i32 12>)
  %r = extractelement <4 x i32> %s, i32 %i
  ret i32 %r
}

define i32 @main() {
entry:
  %a1.0 = load volatile <4 x i32>, ptr @in1.0
  %a1.1 = load volatile i32, ptr @in1.1
  %got1 = call i32 @lane(<4 x i32> %a1.0, i32 %a1.1)
  %ok1 = icmp eq i32 %got1, 15
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile <4 x i32>, ptr @in2.0
  %a2.1 = load volatile i32, ptr @in2.1
  %got2 = call i32 @lane(<4 x i32> %a2.0, i32 %a2.1)
  %ok2 = icmp eq i32 %got2, 0
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  %a3.0 = load volatile <4 x i32>, ptr @in3.0
  %a3.1 = load volatile i32, ptr @in3.1
  %got3 = call i32 @lane(<4 x i32> %a3.0, i32 %a3.1)
  %ok3 = icmp eq i32 %got3, 255
  br i1 %ok3, label %pass3, label %fail3
fail3:
  ret i32 3
pass3:
  ret i32 0
}
