; opt: --passes=loop-rotate,simplifycfg,loop-deletion,loop-unroll,licm,indvars,simplifycfg,dce
target datalayout = "e-i64:64-n8:16:32:64"

; The scale is loaded once, the total stays in a register, and the counter is as wide as an address.
define void @sum(ptr noalias %total, ptr %items, ptr %scale, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  %index = sext i32 %i to i64
  %p = getelementptr i32, ptr %items, i64 %index
  %item = load i32, ptr %p
  %by = load i32, ptr %scale
  %scaled = mul i32 %item, %by
  %old = load i32, ptr %total
  %new = add i32 %old, %scaled
  store i32 %new, ptr %total
  %next = add nsw i32 %i, 1
  br label %test
exit:
  ret void
}

; The load may fault, and the division may trap, where the loop would not have reached them.
define void @conditional(ptr %p, i32 %d) {
entry:
  br label %loop
loop:
  %go = call i1 @poll(i32 0) memory(none)
  %x = load i32, ptr %p
  %q = udiv i32 7, %d
  %y = add i32 %x, %q
  %again = call i1 @poll(i32 %y) memory(none)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define i32 @three_times(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = phi i32 [ %x, %entry ], [ %square, %loop ]
  %square = mul i32 %v, %v
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %square
}

; The first loop is sure to end. The second is not, if the bound is odd.
define void @idle(i32 %n) {
entry:
  br label %by_one
by_one:
  %i = phi i32 [ 0, %entry ], [ %next_i, %by_one ]
  %next_i = add i32 %i, 1
  %done_i = icmp eq i32 %next_i, %n
  br i1 %done_i, label %by_two, label %by_one
by_two:
  %j = phi i32 [ 0, %by_one ], [ %next_j, %by_two ]
  %next_j = add i32 %j, 2
  %done_j = icmp eq i32 %next_j, %n
  br i1 %done_j, label %exit, label %by_two
exit:
  ret void
}

declare i1 @poll(i32)
