; opt: --passes=combine
; Phis, selects, aggregates, branches and switches.
target datalayout = "e-n8:16:32:64"

define i32 @dead_and_uniform_cycles(i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  %dead = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = phi i32 [ %x, %entry ], [ %b, %loop ]
  %b = phi i32 [ %x, %entry ], [ %a, %loop ]
  %next = add i32 %dead, 1
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %a
}

define i32 @undef_does_not_become_poison(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi i32 [ undef, %entry ], [ %x, %then ]
  ret i32 %p
}

define i1 @phi_of_condition(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi i32 [ 0, %entry ], [ 7, %then ]
  %r = icmp eq i32 %p, 0
  ret i1 %r
}

define i32 @phi_of_operations_keeps_common_flags(i1 %c, i32 %a, i32 %b) {
entry:
  br i1 %c, label %then, label %else
then:
  %x = add nuw nsw i32 %a, 4
  br label %join
else:
  %y = add nsw i32 %b, 4
  br label %join
join:
  %p = phi i32 [ %x, %then ], [ %y, %else ]
  ret i32 %p
}

define double @cast_of_select(i1 %c, i32 %x) {
  %s = select i1 %c, i32 %x, i32 3
  %r = sitofp i32 %s to double
  ret double %r
}

define i32 @division_is_not_speculated(i1 %c, i32 %x) {
  %s = select i1 %c, i32 %x, i32 3
  %r = udiv i32 9, %s
  ret i32 %r
}

define { ptr, i32 } @reassembled(i1 %c, { ptr, i32 } %a, { ptr, i32 } %b) {
entry:
  %a0 = extractvalue { ptr, i32 } %a, 0
  %a1 = extractvalue { ptr, i32 } %a, 1
  br i1 %c, label %then, label %join
then:
  %b0 = extractvalue { ptr, i32 } %b, 0
  %b1 = extractvalue { ptr, i32 } %b, 1
  br label %join
join:
  %p0 = phi ptr [ %a0, %entry ], [ %b0, %then ]
  %p1 = phi i32 [ %a1, %entry ], [ %b1, %then ]
  %half = insertvalue { ptr, i32 } poison, ptr %p0, 0
  %r = insertvalue { ptr, i32 } %half, i32 %p1, 1
  ret { ptr, i32 } %r
}

define { i32, i1 } @settled_overflow(i8 %a, i8 %b) {
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %r = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %x, i32 %y)
  ret { i32, i1 } %r
}

define i1 @overflow_as_comparison(i32 %x) {
  %pair = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 -3, i32 %x)
  %r = extractvalue { i32, i1 } %pair, 1
  ret i1 %r
}

define i32 @branch_on_not_swaps_its_weights(i1 %c, i8 %x) {
entry:
  %not = xor i1 %c, true
  br i1 %not, label %rare, label %usual, !prof !0
rare:
  ret i32 0
usual:
  %wide = zext i8 %x to i32
  %moved = add i32 %wide, -200
  switch i32 %moved, label %rare [ i32 1, label %one ]
one:
  ret i32 1
}

declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32)

!0 = !{!"branch_weights", i32 1, i32 99}
