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

; The jump to a shared `ret` becomes a `ret`, and the call is marked.
define i32 @shared_return(i1 %c) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %v = call i32 @callee(ptr null)
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}

; The result is changed after the call, which so is no tail call.
define i32 @work_after() {
  %v = call i32 @callee(ptr null)
  %r = add i32 %v, 1
  ret i32 %r
}

; The slot is not passed and has not escaped, so the call is marked.
define i32 @private_slot(ptr %p) {
  %slot = alloca i32
  store i32 0, ptr %slot
  %r = call i32 @callee(ptr %p)
  ret i32 %r
}

; The callee may find this slot through memory, so it is not.
define i32 @escaped_slot(ptr %p) {
  %slot = alloca i32
  store ptr %slot, ptr %p
  %r = call i32 @callee(ptr %p)
  ret i32 %r
}

; A `byval` parameter is part of the frame.
define i32 @copied_parameter(ptr byval(i64) %p) {
  %r = call i32 @callee(ptr captures(none) %p)
  ret i32 %r
}

; `longjmp` may come back to this frame.
define i32 @after_setjmp(ptr %buffer) {
  %jumped = call i32 @callee(ptr %buffer) returns_twice
  %r = call i32 @callee(ptr %buffer)
  ret i32 %r
}

; `notail` is obeyed.
define i32 @marked_notail() {
  %r = notail call i32 @callee(ptr null)
  ret i32 %r
}

; And so is the function's wish.
define i32 @disabled() "disable-tail-calls"="true" {
  %r = call i32 @callee(ptr null)
  ret i32 %r
}

; The linker may put another body behind this call, so it is marked but makes no loop.
define weak void @replaceable() {
  call void @replaceable()
  ret void
}

; `noalias` holds for one call and not for a whole loop, so this makes none either.
define void @promising(ptr noalias %p) {
  %next = load ptr, ptr %p
  call void @promising(ptr %next)
  ret void
}

declare i32 @callee(ptr)
