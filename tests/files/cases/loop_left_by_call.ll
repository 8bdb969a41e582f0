; run: O2
; status: 4
; The limit is 2^61 + 1, and a call leaves the loop long before. The address at which it would end wraps round.
declare void @exit(i32)

@records = global [4 x [3 x i64]] [[3 x i64] [i64 1, i64 0, i64 0], [3 x i64] [i64 2, i64 0, i64 0],
                                   [3 x i64] [i64 3, i64 0, i64 0], [3 x i64] [i64 4, i64 0, i64 0]]
@limit = global i64 2305843009213693953

define void @stop_at_4(i64 %value) noinline {
  %is_last = icmp eq i64 %value, 4
  br i1 %is_last, label %stop, label %return
stop:
  call void @exit(i32 4)
  unreachable
return:
  ret void
}

define i32 @main() {
entry:
  %limit = load volatile i64, ptr @limit
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds [3 x i64], ptr @records, i64 %i
  %value = load i64, ptr %at
  call void @stop_at_4(i64 %value)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %limit
  br i1 %more, label %loop, label %exit
exit:
  ret i32 1
}
