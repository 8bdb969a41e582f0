; run: O0 O2
; Fault: a variable i128 shift by 0 (or at the 64-bit boundary) leaks one half into the other
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global i128 -168628817385265060785362320713840224633
@in1.1 = global i128 0
@in2.0 = global i128 -168628817385265060785362320713840224633
@in2.1 = global i128 63
@in3.0 = global i128 -168628817385265060785362320713840224633
@in3.1 = global i128 64
@in4.0 = global i128 -168628817385265060785362320713840224633
@in4.1 = global i128 127
@in5.0 = global i128 -168628817385265060785362320713840224633
@in5.1 = global i128 0
@in6.0 = global i128 -168628817385265060785362320713840224633
@in6.1 = global i128 63
@in7.0 = global i128 -168628817385265060785362320713840224633
@in7.1 = global i128 64
@in8.0 = global i128 -168628817385265060785362320713840224633
@in8.1 = global i128 127
@in9.0 = global i128 -168628817385265060785362320713840224633
@in9.1 = global i128 0
@in10.0 = global i128 -168628817385265060785362320713840224633
@in10.1 = global i128 63
@in11.0 = global i128 -168628817385265060785362320713840224633
@in11.1 = global i128 64
@in12.0 = global i128 -168628817385265060785362320713840224633
@in12.1 = global i128 127

define i128 @do_shl(i128 %v, i128 %by) noinline {
  %r = shl i128 %v, %by
  ret i128 %r
}
define i128 @do_lshr(i128 %v, i128 %by) noinline {
  %r = lshr i128 %v, %by
  ret i128 %r
}
define i128 @do_ashr(i128 %v, i128 %by) noinline {
  %r = ashr i128 %v, %by
  ret i128 %r
}

define i32 @main() {
entry:
  %a1.0 = load volatile i128, ptr @in1.0
  %a1.1 = load volatile i128, ptr @in1.1
  %got1 = call i128 @do_shl(i128 %a1.0, i128 %a1.1)
  %ok1 = icmp eq i128 %got1, -168628817385265060785362320713840224633
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  %a2.0 = load volatile i128, ptr @in2.0
  %a2.1 = load volatile i128, ptr @in2.1
  %got2 = call i128 @do_shl(i128 %a2.0, i128 %a2.1)
  %ok2 = icmp eq i128 %got2, -10047553163986187622172642522355990528
  br i1 %ok2, label %pass2, label %fail2
fail2:
  ret i32 2
pass2:
  %a3.0 = load volatile i128, ptr @in3.0
  %a3.1 = load volatile i128, ptr @in3.1
  %got3 = call i128 @do_shl(i128 %a3.0, i128 %a3.1)
  %ok3 = icmp eq i128 %got3, -20095106327972375244345285044711981056
  br i1 %ok3, label %pass3, label %fail3
fail3:
  ret i32 3
pass3:
  %a4.0 = load volatile i128, ptr @in4.0
  %a4.1 = load volatile i128, ptr @in4.1
  %got4 = call i128 @do_shl(i128 %a4.0, i128 %a4.1)
  %ok4 = icmp eq i128 %got4, -170141183460469231731687303715884105728
  br i1 %ok4, label %pass4, label %fail4
fail4:
  ret i32 4
pass4:
  %a5.0 = load volatile i128, ptr @in5.0
  %a5.1 = load volatile i128, ptr @in5.1
  %got5 = call i128 @do_lshr(i128 %a5.0, i128 %a5.1)
  %ok5 = icmp eq i128 %got5, -168628817385265060785362320713840224633
  br i1 %ok5, label %pass5, label %fail5
fail5:
  ret i32 5
pass5:
  %a6.0 = load volatile i128, ptr @in6.0
  %a6.1 = load volatile i128, ptr @in6.1
  %got6 = call i128 @do_lshr(i128 %a6.0, i128 %a6.1)
  %ok6 = icmp eq i128 %got6, 18610715132142525407
  br i1 %ok6, label %pass6, label %fail6
fail6:
  ret i32 6
pass6:
  %a7.0 = load volatile i128, ptr @in7.0
  %a7.1 = load volatile i128, ptr @in7.1
  %got7 = call i128 @do_lshr(i128 %a7.0, i128 %a7.1)
  %ok7 = icmp eq i128 %got7, 9305357566071262703
  br i1 %ok7, label %pass7, label %fail7
fail7:
  ret i32 7
pass7:
  %a8.0 = load volatile i128, ptr @in8.0
  %a8.1 = load volatile i128, ptr @in8.1
  %got8 = call i128 @do_lshr(i128 %a8.0, i128 %a8.1)
  %ok8 = icmp eq i128 %got8, 1
  br i1 %ok8, label %pass8, label %fail8
fail8:
  ret i32 8
pass8:
  %a9.0 = load volatile i128, ptr @in9.0
  %a9.1 = load volatile i128, ptr @in9.1
  %got9 = call i128 @do_ashr(i128 %a9.0, i128 %a9.1)
  %ok9 = icmp eq i128 %got9, -168628817385265060785362320713840224633
  br i1 %ok9, label %pass9, label %fail9
fail9:
  ret i32 9
pass9:
  %a10.0 = load volatile i128, ptr @in10.0
  %a10.1 = load volatile i128, ptr @in10.1
  %got10 = call i128 @do_ashr(i128 %a10.0, i128 %a10.1)
  %ok10 = icmp eq i128 %got10, -18282773015276577825
  br i1 %ok10, label %pass10, label %fail10
fail10:
  ret i32 10
pass10:
  %a11.0 = load volatile i128, ptr @in11.0
  %a11.1 = load volatile i128, ptr @in11.1
  %got11 = call i128 @do_ashr(i128 %a11.0, i128 %a11.1)
  %ok11 = icmp eq i128 %got11, -9141386507638288913
  br i1 %ok11, label %pass11, label %fail11
fail11:
  ret i32 11
pass11:
  %a12.0 = load volatile i128, ptr @in12.0
  %a12.1 = load volatile i128, ptr @in12.1
  %got12 = call i128 @do_ashr(i128 %a12.0, i128 %a12.1)
  %ok12 = icmp eq i128 %got12, -1
  br i1 %ok12, label %pass12, label %fail12
fail12:
  ret i32 12
pass12:
  ret i32 0
}
