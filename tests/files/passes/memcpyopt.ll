; opt: --passes=memcpyopt,dse

define void @relayed(ptr noalias %to, ptr %from) {
  %relay = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %relay, ptr %from, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %relay, i64 64, i1 false)
  ret void
}

; A swap needs its temporary.
define void @swapped(ptr noalias %a, ptr noalias %b) {
  %relay = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %relay, ptr %a, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %relay, i64 64, i1 false)
  ret void
}

define void @in_place(ptr dead_on_unwind noalias writable sret([64 x i8]) align 8 %result) {
  %made = alloca [64 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %made)
  call void @fill(ptr %made)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %made, i64 64, i1 false)
  ret void
}

define void @moved(i1 %c) {
entry:
  %old = alloca [64 x i8]
  %new = alloca [64 x i8]
  call void @llvm.lifetime.start.p0(ptr %old)
  call void @fill(ptr %old)
  store i8 1, ptr %old
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 64, i1 false)
  call void @llvm.lifetime.end.p0(ptr %old)
  call void @fill(ptr %new)
  ret void
}

declare void @fill(ptr captures(none))
