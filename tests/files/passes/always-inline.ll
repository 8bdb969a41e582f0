; opt: --passes=always-inline

define internal i32 @asks(i32 %x) alwaysinline {
  %r = add i32 %x, 1
  ret i32 %r
}

define internal i32 @tiny(i32 %x) {
  ret i32 %x
}

define internal i32 @asks_too(i32 %x) alwaysinline {
  %r = call i32 @asks(i32 %x)
  ret i32 %r
}

; Only the callee that asks is inlined, however small the other is.
define i32 @only_on_request(i32 %x) {
  %a = call i32 @asks(i32 %x)
  %r = call i32 @tiny(i32 %a)
  ret i32 %r
}

; A call may ask too.
define i32 @call_asks(i32 %x) {
  %r = call i32 @tiny(i32 %x) alwaysinline
  ret i32 %r
}

; Or refuse, which wins.
define i32 @call_refuses(i32 %x) {
  %r = call i32 @asks(i32 %x) noinline
  ret i32 %r
}

; Both levels are inlined.
define i32 @nested(i32 %x) {
  %r = call i32 @asks_too(i32 %x)
  ret i32 %r
}

; Even a function that is not to be optimised takes the body in.
define i32 @not_optimised(i32 %x) noinline optnone {
  %r = call i32 @asks(i32 %x)
  ret i32 %r
}

; A function is not inlined into itself.
define void @recursive() alwaysinline {
  call void @recursive()
  ret void
}

; A call of another type than its callee's stays.
define i32 @wrong_type() {
  %r = call i32 @asks(i64 1)
  ret i32 %r
}

define internal void @allocates(i32 %n) alwaysinline {
  %block = alloca i8, i32 %n
  call void @takes(ptr %block)
  ret void
}

; The callee's allocation is undone where it would have returned, so a loop could not exhaust the stack.
define void @stack_restored(i32 %n) {
  call void @allocates(i32 %n)
  ret void
}

define internal void @reads_arguments(ptr %list, ...) alwaysinline {
  call void @llvm.va_start(ptr %list)
  ret void
}

; `va_start` needs its own frame, so the call stays.
define void @variadic(ptr %list) {
  call void (ptr, ...) @reads_arguments(ptr %list, i32 1)
  ret void
}

declare void @takes(ptr)
