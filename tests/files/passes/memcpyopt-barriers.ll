; opt: --passes=memcpyopt
; When a copy may read the original, and when a call may write its result in place.

; The second copy reads the original, at the same offset.
define void @part_of_a_copy(ptr noalias %to, ptr noalias %middle, ptr noalias %from) {
  call void @llvm.memcpy(ptr %middle, ptr %from, i64 32, i1 false)
  %part = getelementptr i8, ptr %middle, i64 8
  call void @llvm.memcpy(ptr %to, ptr %part, i64 16, i1 false)
  ret void
}

; A copy of what `memset` wrote becomes a `memset`.
define void @copy_of_memset(ptr noalias %to, ptr noalias %middle) {
  call void @llvm.memset(ptr %middle, i8 7, i64 32, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %middle, i64 32, i1 false)
  ret void
}

; A copy from a slot that holds nothing yet goes.
define void @copy_of_nothing(ptr %to) {
  %slot = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %slot)
  call void @llvm.memcpy(ptr %to, ptr %slot, i64 32, i1 false)
  ret void
}

; The original changes between the copies, so both stay.
define void @original_changed(ptr noalias %to, ptr noalias %middle, ptr noalias %from) {
  call void @llvm.memcpy(ptr %middle, ptr %from, i64 32, i1 false)
  store i8 0, ptr %from
  call void @llvm.memcpy(ptr %to, ptr %middle, i64 32, i1 false)
  ret void
}

; The second copy is longer than the first, so both stay.
define void @longer(ptr noalias %to, ptr noalias %middle, ptr noalias %from) {
  call void @llvm.memcpy(ptr %middle, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %middle, i64 32, i1 false)
  ret void
}

; The two ends may overlap, which one `memcpy` may not.
define void @ends_may_overlap(ptr %to, ptr noalias %middle, ptr %from) {
  call void @llvm.memcpy(ptr %middle, ptr %from, i64 32, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %middle, i64 32, i1 false)
  ret void
}

; A volatile copy reads just what it says.
define void @volatile(ptr noalias %to, ptr noalias %middle, ptr noalias %from) {
  call void @llvm.memcpy(ptr %middle, ptr %from, i64 32, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %middle, i64 32, i1 true)
  ret void
}

; Nothing can see `%to` if the call unwinds, so the call fills it and the copy goes.
define void @in_place(ptr noalias writable dead_on_unwind dereferenceable(32) %to) {
  %slot = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %slot)
  call void @fill(ptr %slot)
  call void @llvm.memcpy(ptr %to, ptr %slot, i64 32, i1 false)
  ret void
}

; A handler could see this `%to` half written, so the copy stays.
define void @seen_by_a_handler(ptr noalias writable dereferenceable(32) %to) {
  %slot = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %slot)
  call void @fill(ptr %slot)
  call void @llvm.memcpy(ptr %to, ptr %slot, i64 32, i1 false)
  ret void
}

; The callee keeps the slot's address, so the copy stays.
define void @captured(ptr noalias writable dead_on_unwind dereferenceable(32) %to) {
  %slot = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %slot)
  call void @keep(ptr %slot)
  call void @llvm.memcpy(ptr %to, ptr %slot, i64 32, i1 false)
  ret void
}

declare void @fill(ptr captures(none)) memory(argmem: write)
declare void @keep(ptr)
