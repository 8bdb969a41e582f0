; opt: --passes=loop-deletion,loop-unroll,simplifycfg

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

; Seventeen iterations are one too many.
define void @seventeen(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 17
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

; A counter that steps by one reaches any bound, so this loop, which does nothing, loses its back edge.
define void @idle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Its count is used, so this one stays.
define i32 @result_used(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %i
}

; A volatile load is an effect, so this one stays too.
define void @delay(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load volatile i32, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A list may be a cycle, and then the walk must not end.
define void @walk(ptr %head) {
entry:
  br label %loop
loop:
  %node = phi ptr [ %head, %entry ], [ %next, %loop ]
  %next = load ptr, ptr %node
  %done = icmp eq ptr %next, null
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; `mustprogress` promises that it does end, so the back edge goes.
define void @walk_that_ends(ptr %head) mustprogress {
entry:
  br label %loop
loop:
  %node = phi ptr [ %head, %entry ], [ %next, %loop ]
  %next = load ptr, ptr %node
  %done = icmp eq ptr %next, null
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

declare void @many(...)
