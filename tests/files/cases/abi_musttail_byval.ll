; run: O0 O2
; Fault: a musttail call that forwards a byval struct copies it over the return address
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global i64 0
@in2.0 = global i64 5

define i64 @pick(ptr byval([6 x i64]) align 8 %s, i64 %i) noinline {
  %p = getelementptr inbounds i64, ptr %s, i64 %i
  %v = load volatile i64, ptr %p
  ret i64 %v
}
define i64 @forward(ptr byval([6 x i64]) align 8 %s, i64 %i) noinline {
  %j = sub i64 5, %i
  %v = musttail call i64 @pick(ptr byval([6 x i64]) align 8 %s, i64 %j)
  ret i64 %v
}
@table = global [6 x i64] [i64 101, i64 202, i64 303, i64 404, i64 505, i64 606]
define i64 @start(i64 %i) noinline {
  %v = call i64 @forward(ptr byval([6 x i64]) align 8 @table, i64 %i)
  ret i64 %v
}

define i32 @main() {
entry:
  %a1.0 = load volatile i64, ptr @in1.0
  %got1 = call i64 @start(i64 %a1.0)
  %ok1 = icmp eq i64 %got1, 606
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile i64, ptr @in2.0
  %got2 = call i64 @start(i64 %a2.0)
  %ok2 = icmp eq i64 %got2, 101
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  ret i32 0
}
