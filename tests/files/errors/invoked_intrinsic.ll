; check
; error: cannot be the callee of an `invoke`
; Few intrinsics may be invoked.

declare i32 @personality(...)
declare void @llvm.x86.sse2.pause()

define void @f() personality ptr @personality {
  invoke void @llvm.x86.sse2.pause() to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  ret void
}
