; run: O2
; status: 8
; The load of %p is speculated and then inlined. It must lose its scope once it stands for the load in @top.
define internal i32 @callee(ptr noalias align 4 dereferenceable(4) %p, ptr %q, i1 %c) {
  %a = alloca i32
  store i32 7, ptr %a
  store i32 1, ptr %q
  %s = select i1 %c, ptr %p, ptr %a
  %v = load i32, ptr %s
  ret i32 %v
}

define i32 @top(ptr %x, ptr %q, i1 %c) noinline {
  store i32 0, ptr %x
  %v = call i32 @callee(ptr %x, ptr %q, i1 %c)
  %w = load i32, ptr %x
  %r = add i32 %v, %w
  ret i32 %r
}

define i32 @main() {
  %m = alloca i32
  %r = call i32 @top(ptr %m, ptr %m, i1 false)
  ret i32 %r
}
