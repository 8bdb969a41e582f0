; run: O2
; status: 3
; Both ways out of the branch come to be one block, late, and the back end must take that.

declare void @exit(i32) noreturn

define i32 @main(i32 %count) {
entry:
  %is_one = icmp eq i32 %count, 1
  br i1 %is_one, label %left, label %right
left:
  call void @exit(i32 3)
  unreachable
right:
  call void @exit(i32 3)
  unreachable
}
