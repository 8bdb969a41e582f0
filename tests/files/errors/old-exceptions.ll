; check
; error: exception handling from before LLVM 3.0
define void @f() {
  invoke void @f() to label %done unwind label %failed
done:
  ret void
failed:
  ret void
}

define void @g() {
  unwind
}
