; opt: --passes=combine
; What is known of a value settles comparisons and gives flags, by ranges, branches and assumptions.

define i1 @range_of_a_sum(i8 %a, i32 range(i32 0, 10) %b) {
  %x = zext i8 %a to i32
  %sum = add i32 %x, %b
  %r = icmp slt i32 %sum, 265
  ret i1 %r
}

define i64 @counter_stays_positive(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = sext i32 %i to i64
  ret i64 %r
}

define i1 @only_the_guarded_side_is_settled(i32 %x) {
entry:
  %small = icmp ult i32 %x, 10
  br i1 %small, label %then, label %join
then:
  %inside = icmp slt i32 %x, 20
  call void @use(i1 %inside)
  br label %join
join:
  %after = icmp slt i32 %x, 20
  ret i1 %after
}

define i1 @an_assumption_holds_only_after_it(i32 %x, i32 %y) {
  %before = icmp ule i32 %x, %y
  call void @use(i1 %before)
  %less = icmp ult i32 %x, %y
  call void @llvm.assume(i1 %less)
  %after = icmp ule i32 %x, %y
  ret i1 %after
}

; The value is 0 or -64, so it is never 32 or more, although its bounds allow that.
define i1 @no_number_in_range(i8 %x) {
  %signs = ashr i8 %x, 5
  %masked = and i8 %signs, -64
  %r = icmp slt i8 %masked, 32
  ret i1 %r
}

define i32 @freeze_goes_to_the_operand(i32 %x) {
  %sum = add nsw i32 %x, 1
  %r = freeze i32 %sum
  ret i32 %r
}

define i1 @class_as_comparison(double %x) {
  %r = call i1 @llvm.is.fpclass.f64(double %x, i32 504)
  ret i1 %r
}

define i1 @settled_class(i32 %x) {
  %number = uitofp i32 %x to double
  %r = call i1 @llvm.is.fpclass.f64(double %number, i32 63)
  ret i1 %r
}

declare void @use(i1)
declare void @llvm.assume(i1)
declare i1 @llvm.is.fpclass.f64(double, i32)
