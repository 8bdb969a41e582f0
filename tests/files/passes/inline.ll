; opt: --passes=inline,globaldce

define internal i32 @pick(i1 %c, i32 %x) {
  br i1 %c, label %yes, label %no
yes:
  ret i32 %x
no:
  call void @may_throw()
  ret i32 0
}

; The branch that the constant rules out is never copied.
define i32 @pruned(i32 %x) {
  %r = call i32 @pick(i1 true, i32 %x)
  ret i32 %r
}

define internal void @scribble(ptr byval(i64) %copy) {
  store i64 0, ptr %copy
  tail call void @may_throw()
  ret void
}

; The callee writes to a copy, and its `tail` no longer holds.
define void @by_value(ptr %p) {
  call void @scribble(ptr byval(i64) %p)
  ret void
}

define internal void @cleans_up() personality ptr @personality {
  call void @may_throw()
  invoke void @may_throw() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; The call becomes an invoke, the inner pad learns the outer clause, and `resume` goes to the handler.
define i32 @catches() personality ptr @personality {
entry:
  invoke void @cleans_up() to label %done unwind label %handler
done:
  ret i32 0
handler:
  %code = phi i32 [ 1, %entry ]
  %e = landingpad { ptr, i32 } catch ptr null
  ret i32 %code
}

define weak void @replaceable() {
  ret void
}

define internal void @declines() noinline {
  ret void
}

define internal void @needs_avx() "target-features"="+avx" {
  ret void
}

define internal void @strict() strictfp {
  ret void
}

define internal void @jumps(ptr %buffer) {
  %r = call i32 @setjmp(ptr %buffer)
  ret void
}

define void @refused() {
  call void @replaceable()
  call void @declines()
  call void @needs_avx()
  call void @strict()
  call void @jumps(ptr null)
  call void @refused()
  ret void
}

declare void @may_throw()
declare i32 @setjmp(ptr) returns_twice
declare i32 @personality(...)
