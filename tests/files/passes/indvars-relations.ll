; opt: --passes=indvars,simplifycfg,dce

declare void @use(i64)
declare void @panic()
declare void @llvm.assume(i1)

; `i < n` and `n == len`, so the bounds check goes.
define void @equal_lengths(i64 %n, i64 %len) {
entry:
  %some = icmp ne i64 %n, 0
  call void @llvm.assume(i1 %some)
  %same = icmp eq i64 %n, %len
  call void @llvm.assume(i1 %same)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %fits = icmp ult i64 %i, %len
  br i1 %fits, label %latch, label %panic
latch:
  call void @use(i64 %i)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
panic:
  call void @panic()
  unreachable
}

; The first iteration runs even if `n` is zero, so this one stays.
define void @may_be_empty(i64 %n, i64 %len) {
entry:
  %same = icmp eq i64 %n, %len
  call void @llvm.assume(i1 %same)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %fits = icmp ult i64 %i, %len
  br i1 %fits, label %latch, label %panic
latch:
  call void @use(i64 %i)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
panic:
  call void @panic()
  unreachable
}

; `i + 1 <= n < len`.
define void @neighbour(i64 %n, i64 %len) {
entry:
  %some = icmp ne i64 %n, 0
  call void @llvm.assume(i1 %some)
  %less = icmp ult i64 %n, %len
  call void @llvm.assume(i1 %less)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %j = add i64 %i, 1
  %fits = icmp ult i64 %j, %len
  br i1 %fits, label %latch, label %panic
latch:
  call void @use(i64 %i)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
panic:
  call void @panic()
  unreachable
}

; `i + 2` may be the length.
define void @too_far(i64 %n, i64 %len) {
entry:
  %some = icmp ne i64 %n, 0
  call void @llvm.assume(i1 %some)
  %less = icmp ult i64 %n, %len
  call void @llvm.assume(i1 %less)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %j = add i64 %i, 2
  %fits = icmp ult i64 %j, %len
  br i1 %fits, label %latch, label %panic
latch:
  call void @use(i64 %i)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
panic:
  call void @panic()
  unreachable
}

; There are `len / 4` chunks, so the last element of each is there.
define void @chunks(i64 %len) {
entry:
  %n = lshr i64 %len, 2
  %some = icmp ne i64 %n, 0
  call void @llvm.assume(i1 %some)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %start = shl i64 %i, 2
  %j = add i64 %start, 3
  %fits = icmp ult i64 %j, %len
  br i1 %fits, label %latch, label %panic
latch:
  call void @use(i64 %i)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
panic:
  call void @panic()
  unreachable
}

; Two counters that move in step are one.
define void @in_step(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = phi i64 [ 3, %entry ], [ %j.next, %loop ]
  call void @use(i64 %j)
  call void @use(i64 %i)
  %j.next = add i64 %j, 1
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
