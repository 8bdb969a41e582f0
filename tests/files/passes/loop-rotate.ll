; opt: --passes=loop-rotate

; A copy of the test guards the loop, and the old header becomes its bottom.
define void @while(i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret void
}

; The counter is used after the loop, so the exit gets a phi of its two versions.
define i32 @used_afterwards(i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret i32 %i
}

; The load is copied with the test, so it runs as often as before.
define void @volatile_bound(ptr %p) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %n = load volatile i32, ptr %p
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret void
}

; The latch leaves only to stop the program, so the test at the top is the loop's own, and is copied.
define void @checked_latch(i32 %n, i32 %limit) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  %next = add i32 %i, 1
  %fits = icmp ult i32 %next, %limit
  br i1 %fits, label %test, label %fail
fail:
  call void @llvm.trap()
  unreachable
exit:
  ret void
}

; This latch has a real exit, so the loop stays.
define void @tests_at_both_ends(i32 %n, i32 %limit) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  %next = add i32 %i, 1
  %fits = icmp ult i32 %next, %limit
  br i1 %fits, label %test, label %exit
exit:
  ret void
}

; A loop of one block tests at its bottom already.
define void @one_block(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @use(i32 %i)
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The header does not leave the loop, so there is no test to copy.
define void @endless(i1 %c) {
entry:
  br label %top
top:
  br i1 %c, label %body, label %latch
body:
  call void @use(i32 0)
  br label %latch
latch:
  br label %top
}

; The header is too large to copy.
define void @large_header(i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void (...) @many(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7)
  call void (...) @many(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7)
  call void (...) @many(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7)
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret void
}

; A `noduplicate` call is not copied.
define void @no_duplicate(i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @use(i32 %i) noduplicate
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret void
}

; A computed goto cannot be sent to a copy.
define void @entered_by_address(ptr %target, i32 %n) {
entry:
  indirectbr ptr %target, [label %test]
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret void
}

declare void @use(i32)
declare void @many(...)
