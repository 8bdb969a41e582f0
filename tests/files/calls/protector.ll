; run: O0 O2
; linux: the C library has the guard
; status: 42
; Overrunning a buffer is noticed before the function returns.
@length = global i64 16
declare void @_exit(i32)

define void @__stack_chk_fail() {
  call void @_exit(i32 42)
  unreachable
}

define void @fill() noinline sspstrong {
  %buffer = alloca [16 x i8], align 8
  %length = load volatile i64, ptr @length
  call void @llvm.memset.p0.i64(ptr %buffer, i8 65, i64 %length, i1 true)
  ret void
}

define i32 @main() {
  call void @fill()
  store volatile i64 32, ptr @length
  call void @fill()
  ret i32 0
}
