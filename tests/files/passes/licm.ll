; opt: --passes=licm
target datalayout = "e-i64:64-n8:16:32:64"

; The product and what depends on it move in front of the loop. The sum with the counter stays.
define void @arithmetic(i32 %x, i32 %y, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %product = mul i32 %x, %y
  %half = lshr i32 %product, 1
  %sum = add i32 %half, %i
  call void @use(i32 %sum)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The load moves, as the store is to another object.
define void @load(ptr %p, ptr noalias %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %a = getelementptr i32, ptr %out, i32 %i
  store i32 %v, ptr %a
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Without `noalias` the store may change it, so it stays.
define void @aliased_load(ptr %p, ptr %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %a = getelementptr i32, ptr %out, i32 %i
  store i32 %v, ptr %a
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The call may change what `%v` reads. Only the invariant load moves.
define void @past_a_call(ptr %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %fixed = load i32, ptr %q, !invariant.load !{}
  %sum = add i32 %v, %fixed
  call void @use(i32 %sum)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A loop that waits on a volatile load must repeat it.
define void @volatile(ptr %p) {
entry:
  br label %loop
loop:
  %v = load volatile i32, ptr %p
  %waits = icmp eq i32 %v, 0
  br i1 %waits, label %loop, label %exit
exit:
  ret void
}

; And one that waits on an atomic load.
define void @atomic(ptr %p) {
entry:
  br label %loop
loop:
  %v = load atomic i32, ptr %p monotonic, align 4
  %waits = icmp eq i32 %v, 0
  br i1 %waits, label %loop, label %exit
exit:
  ret void
}

; Under a condition, only the load that cannot fault moves, and it loses `!noundef`. The division could trap.
define void @conditional(ptr %p, ptr align 4 dereferenceable(4) %safe, i32 %d, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %is_due = icmp eq i32 %i, 9
  br i1 %is_due, label %due, label %latch
due:
  %a = load i32, ptr %p
  %b = load i32, ptr %safe, !noundef !{}
  %c = udiv i32 7, %d
  call void (...) @look(i32 %a, i32 %b, i32 %c)
  br label %latch
latch:
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The division before the call is sure to run, and moves. The call may not return, so the one after it stays.
define void @divisions(i32 %x, i32 %y, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = udiv i32 7, %x
  call void @use(i32 %before)
  %after = udiv i32 7, %y
  call void @use(i32 %after)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The total is loaded once, lives in a phi, and is stored on the way out.
define void @promoted(ptr %total, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %total
  %new = add i32 %old, %i
  store i32 %new, ptr %total
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The other load may read the total, which so stays in memory.
define void @total_may_be_read(ptr %total, ptr %items, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr i32, ptr %items, i32 %i
  %item = load i32, ptr %a
  %old = load i32, ptr %total
  %new = add i32 %old, %item
  store i32 %new, ptr %total
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The call touches no memory, but if it unwinds, a handler must see the last store.
define void @may_unwind(ptr %total, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %total
  call void @use(i32 %i) memory(none) willreturn
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A store that may never run stays: one after the loop could race with another thread.
define void @conditional_store(ptr align 4 dereferenceable(4) %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %is_due = icmp eq i32 %i, 9
  br i1 %is_due, label %due, label %latch
due:
  store i32 %i, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Each volatile store stays.
define void @volatile_store(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The loop has two ways in, so it gets a preheader for the product.
define void @two_entries(i1 %c, i32 %x, i32 %n) {
entry:
  br i1 %c, label %loop, label %other
other:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %other ], [ %next, %loop ]
  %square = mul i32 %x, %x
  call void @use(i32 %square)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

declare void @use(i32)
declare void @look(...) memory(none) nounwind willreturn

; The store moves to the exit, and no load is invented.
define void @only_written(ptr %p, i8 %n) memory(write) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  store i8 %i, ptr %p
  %next = add i8 %i, 4
  %more = icmp ult i8 %i, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
