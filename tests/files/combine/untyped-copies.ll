; opt: --passes=combine
; Nothing here has a `!tbaa` tag, so a copy cannot be there to give its bytes a new type.

define void @copy_of_an_argument(ptr noalias readonly align 4 dereferenceable(16) %fixed, ptr align 4 dereferenceable(16) %other) {
  %needless = alloca [16 x i8], align 4
  %original_may_change = alloca [16 x i8], align 4
  %copy_may_change = alloca [16 x i8], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %needless, ptr %fixed, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %original_may_change, ptr %other, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %copy_may_change, ptr %fixed, i64 16, i1 false)
  call void @read_two_write_one(ptr %needless, ptr %original_may_change, ptr %copy_may_change)
  ret void
}

define void @onto_itself(ptr %p, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %p, i64 %n, i1 false)
  ret void
}

declare void @read_two_write_one(ptr readonly captures(none), ptr readonly captures(none), ptr captures(none))
