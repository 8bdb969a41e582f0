; opt: --passes=merge-cold-blocks

declare void @work()
declare void @fail(i32) noreturn
declare i32 @personality(...)

; Of the first two panics one is left. The third has another argument, and the last two must stay two.
define void @panics(i32 %x) {
entry:
  switch i32 %x, label %exit [ i32 0, label %first
                               i32 1, label %second
                               i32 2, label %third
                               i32 3, label %unique1
                               i32 4, label %unique2 ]
first:
  %a = add nsw i32 %x, 1
  call void @fail(i32 %a)
  unreachable
second:
  %b = add i32 %x, 1
  call void @fail(i32 %b)
  unreachable
third:
  %c = add i32 %x, 1
  call void @fail(i32 %x)
  unreachable
unique1:
  call void @fail(i32 0) nomerge
  unreachable
unique2:
  call void @fail(i32 0) nomerge
  unreachable
exit:
  ret void
}

; The first two pads become one. The third tells the clean-up something else, and the fourth catches.
define void @pads() personality ptr @personality {
entry:
  invoke void @work() to label %second unwind label %pad1
second:
  invoke void @work() to label %third unwind label %pad2
third:
  invoke void @work() to label %fourth unwind label %pad3
fourth:
  invoke void @work() to label %exit unwind label %pad4
pad1:
  %a = landingpad { ptr, i32 } cleanup
  br label %cleanup
pad2:
  %b = landingpad { ptr, i32 } cleanup
  br label %cleanup
pad3:
  %c = landingpad { ptr, i32 } cleanup
  br label %cleanup
pad4:
  %d = landingpad { ptr, i32 } catch ptr null
  br label %cleanup
cleanup:
  %exception = phi { ptr, i32 } [ %a, %pad1 ], [ %b, %pad2 ], [ %c, %pad3 ], [ %d, %pad4 ]
  %stage = phi i32 [ 0, %pad1 ], [ 0, %pad2 ], [ 1, %pad3 ], [ 0, %pad4 ]
  call void @fail(i32 %stage)
  resume { ptr, i32 } %exception
exit:
  ret void
}
