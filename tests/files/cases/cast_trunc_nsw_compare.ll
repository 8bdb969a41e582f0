; run: O0 O2
; Fault: a compare of two nsw truncations from different widths is widened with zext instead of sext
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global i64 -42
@in1.1 = global i16 -42
@in2.0 = global i64 42
@in2.1 = global i16 -42
@in3.0 = global i32 -9
@in3.1 = global i64 3

define i1 @same(i64 %big, i16 %small) noinline {
  %l = trunc nsw i64 %big to i8
  %r = trunc nsw i16 %small to i8
  %c = icmp eq i8 %l, %r
  ret i1 %c
}
define i1 @below(i32 %small, i64 %big) noinline {
  %l = trunc nsw i32 %small to i8
  %r = trunc nsw i64 %big to i8
  %c = icmp slt i8 %l, %r
  ret i1 %c
}

define i32 @main() {
entry:
  %a1.0 = load volatile i64, ptr @in1.0
  %a1.1 = load volatile i16, ptr @in1.1
  %got1 = call i1 @same(i64 %a1.0, i16 %a1.1)
  %ok1 = icmp eq i1 %got1, true
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile i64, ptr @in2.0
  %a2.1 = load volatile i16, ptr @in2.1
  %got2 = call i1 @same(i64 %a2.0, i16 %a2.1)
  %ok2 = icmp eq i1 %got2, false
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  %a3.0 = load volatile i32, ptr @in3.0
  %a3.1 = load volatile i64, ptr @in3.1
  %got3 = call i1 @below(i32 %a3.0, i64 %a3.1)
  %ok3 = icmp eq i1 %got3, true
  br i1 %ok3, label %pass3, label %fail3
fail3:
  ret i32 3
pass3:
  ret i32 0
}
