; opt: --passes=loop-unswitch,combine,simplifycfg

declare void @use(i64)
declare void @panic()
declare void @unique() noduplicate

; Each outcome gets a loop of its own. The first iteration was sure to test the flag, so it needs no `freeze`.
define void @two_versions(i1 %flag, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %flag, label %then, label %latch
then:
  call void @use(i64 %i)
  br label %latch
latch:
  call void @use(i64 0)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The call comes before the test, so it is still made on the way to the exit. It may never return, and then a flag that
; is poison did no harm, so that is frozen.
define void @exit_after_call(i1 %is_fine, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @use(i64 %i)
  br i1 %is_fine, label %latch, label %panic
latch:
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
panic:
  call void @panic()
  unreachable
}

; What is used after the loop comes from either version.
define i64 @result(i1 %flag, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %step = select i1 %flag, i64 %i, i64 7
  call void @use(i64 %step)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %step
}

; A `noduplicate` call is not copied.
define void @no_duplicate(i1 %flag, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %flag, label %then, label %latch
then:
  call void @use(i64 %i)
  br label %latch
latch:
  call void @unique()
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
