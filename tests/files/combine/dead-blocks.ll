; opt: --passes=combine
; Blocks that cannot run are emptied and no edge is removed. Code that uses its own result is never folded.

declare void @effect()

define i32 @behind_a_constant(i32 %x) {
entry:
  %never = icmp ult i32 %x, 0
  br i1 %never, label %loop, label %done
loop:
  %i = phi i32 [ %x, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  call void @effect()
  %again = icmp ne i32 %next, 9
  br i1 %again, label %loop, label %done
done:
  %r = phi i32 [ 7, %entry ], [ %next, %loop ]
  ret i32 %r
}

define i32 @unreachable_cycle(i32 %x) {
entry:
  br label %done
island:
  %self = add i32 %self, 1
  switch i32 %self, label %done [ i32 1, label %done
                                  i32 2, label %island ]
done:
  %r = phi i32 [ %x, %entry ], [ %self, %island ], [ %self, %island ]
  ret i32 %r
}
