; opt: --passes=loop-unroll,simplifycfg

; Three iterations become three volatile stores, in order.
define void @three(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Each phi takes the value that the other had before, so after two exchanges `%a` is `%x` again.
define i32 @exchanged(i32 %x, i32 %y) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = phi i32 [ %x, %entry ], [ %b, %loop ]
  %b = phi i32 [ %y, %entry ], [ %a, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %a
}

; The iterations are counted by running the loop, so any constant recurrence will do: here 4, then 2.
define void @halved(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 4, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = lshr i32 %i, 1
  %more = icmp ugt i32 %next, 1
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Two hundred iterations are too many.
define void @too_many(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 200
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Sixteen are few enough, but not of this much code.
define void @too_large() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void (...) @many(i32 %i, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 16
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Each iteration keeps its other exit, and what is used after the loop comes from whichever is taken.
define i32 @search(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = load volatile i1, ptr %p
  br i1 %found, label %exit, label %latch
latch:
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 2
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %i
}

; An unknown count leaves the loop as it is.
define void @unknown_count(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A `noduplicate` call is not copied.
define void @no_duplicate() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void (...) @many() noduplicate
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

declare void @many(...)
