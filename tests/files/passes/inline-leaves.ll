; opt: --passes=inline
; `@leaf` is too large for an ordinary call. It calls nothing but to panic, so it is inlined in a tight loop.

declare void @panic() noreturn

define internal i1 @leaf(i32 %x) {
entry:
  switch i32 %x, label %bad [
    i32 0, label %yes i32 3, label %yes i32 6, label %yes i32 9, label %yes i32 12, label %yes i32 15, label %yes
    i32 18, label %yes i32 21, label %yes i32 24, label %yes i32 27, label %yes i32 30, label %yes i32 33, label %yes
    i32 36, label %yes i32 39, label %yes i32 42, label %yes i32 45, label %yes i32 48, label %yes i32 51, label %yes
    i32 54, label %yes i32 57, label %yes i32 60, label %yes i32 63, label %yes i32 66, label %yes i32 69, label %yes
    i32 72, label %yes i32 75, label %yes i32 78, label %yes i32 81, label %yes i32 84, label %yes i32 87, label %yes
    i32 90, label %yes i32 93, label %yes i32 96, label %yes i32 99, label %yes i32 102, label %yes i32 105, label %yes
    i32 108, label %yes i32 111, label %yes i32 114, label %yes i32 117, label %yes i32 120, label %yes i32 123, label %yes
    i32 126, label %yes i32 129, label %yes i32 132, label %yes i32 135, label %yes i32 138, label %yes i32 141, label %yes
  ]
yes:
  ret i1 true
bad:
  call void @panic()
  unreachable
}

define void @calls(i32 %x) {
entry:
  call i1 @leaf(i32 %x)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %more = call i1 @leaf(i32 %i)
  %next = add i32 %i, 3
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
