; opt: --passes=tailcallelim

define i32 @gcd(i32 %a, i32 %b) {
entry:
  %zero = icmp eq i32 %b, 0
  br i1 %zero, label %exit, label %step
step:
  %rest = urem i32 %a, %b
  %inner = call i32 @gcd(i32 %b, i32 %rest)
  br label %exit
exit:
  %r = phi i32 [ %a, %entry ], [ %inner, %step ]
  ret i32 %r
}

define void @sibling(ptr %p) {
  call void @use(ptr %p)
  ret void
}

; The second callee may find the slot that the first was given.
define void @frame_in_use() {
  %slot = alloca i32
  call void @use(ptr %slot)
  call void @use(ptr null)
  ret void
}

declare void @use(ptr)
