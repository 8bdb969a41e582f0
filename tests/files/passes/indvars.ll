; opt: --passes=indvars
target datalayout = "e-i64:64-n8:16:32:64"

; The counter becomes an `i64`, and the extension goes. The test compares wide values too.
define void @index(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; An unknown start is extended once, in front of the loop. The step may be negative.
define void @downwards(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nsw i32 %i, -1
  %done = icmp eq i32 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A constant offset that cannot wrap is added to the wide counter.
define void @neighbour(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, 2
  %wide = sext i32 %j to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; `zext nneg` is a sign extension too, and goes.
define void @not_negative(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = zext nneg i32 %i to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; So does a plain `zext` of a counter that is never negative.
define void @unsigned(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = zext i32 %i to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Without `nsw` the counter may wrap, which a wide one would not.
define void @may_wrap(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The same holds for an offset.
define void @offset_may_wrap(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add i32 %i, 2
  %wide = sext i32 %j to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Nothing extends this counter, so widening would gain nothing.
define void @not_extended(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The start exists only on the invoke's edge, so it is extended in a block of its own there.
define void @start_from_invoke(ptr %p, i32 %n) personality ptr @personality {
entry:
  %start = invoke i32 @first() to label %loop unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

declare i32 @first()
declare i32 @personality(...)

; The only increment passes from 91 to -128, so the test must not be made of the wide counter, which gets to 128.
define void @last_step_wraps(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 91, %entry ], [ %next, %loop ]
  %wide = sext i8 %i to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %a
  %next = add nuw i8 %i, 37
  %done = icmp eq i8 %next, -128
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A counter that wraps in neither view is 256 apart in the two.
define void @both_extensions(ptr %p, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ -128, %entry ], [ %next, %loop ]
  %signed = sext i8 %i to i64
  %unsigned = zext i8 %i to i64
  %a = getelementptr i8, ptr %p, i64 %signed
  store i64 %unsigned, ptr %a
  %next = add nuw nsw i8 %i, 4
  %done = icmp eq i8 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
