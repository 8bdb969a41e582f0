; run: O2
; status: 5
; The call says that it writes only through its argument, so the callee must not name @g instead.
@g = global i32 0

define internal void @set(ptr %p) noinline {
  store i32 5, ptr %p
  ret void
}

define i32 @main() {
  %r = call i32 @inner()
  ret i32 %r
}

define internal i32 @inner() {
  store i32 1, ptr @g
  call void @set(ptr @g) memory(argmem: write)
  %v = load i32, ptr @g
  ret i32 %v
}

define i64 @unrelated(ptr %p) {
  %s = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  ret i64 %s
}
