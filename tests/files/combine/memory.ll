; opt: --passes=combine
; Forwarding within a block, transfers, masked accesses, and objects that nothing reads.
target datalayout = "e-n8:16:32:64"

@table = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 16

define float @forwarded_past_a_neighbour(ptr %p, i32 %x) {
  store i32 0, ptr %p
  store i32 %x, ptr %p
  %next = getelementptr i8, ptr %p, i64 4
  store i32 7, ptr %next
  %r = load float, ptr %p
  ret float %r
}

define i32 @not_forwarded_past_an_overlap(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  %inside = getelementptr i8, ptr %p, i64 3
  store i8 7, ptr %inside
  %a = load i32, ptr %p
  store i32 0, ptr %q
  %b = load i32, ptr %p
  %r = sub i32 %a, %b
  ret i32 %r
}

define ptr @the_earlier_load_drops_its_promise(ptr %p) {
  %a = load ptr, ptr %p, !nonnull !{}
  call void @look(ptr %a)
  %b = load ptr, ptr %p
  ret ptr %b
}

define void @transfers(ptr %p, ptr addrspace(1) %q, ptr %r, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %r, i64 0, i1 true)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %r, i64 4, i1 true)
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr @table, i64 %n, i1 false)
  call void @llvm.memcpy.p0.p1.i64(ptr align 8 %p, ptr addrspace(1) align 2 %q, i64 8, i1 false), !tbaa.struct !0
  call void @llvm.memset.p0.i64(ptr align 2 %r, i8 1, i64 4, i1 false)
  ret void
}

define i32 @copy_of_constant(i64 %i) {
  %slot = alloca [4 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @table, i64 16, i1 false)
  %element = getelementptr i32, ptr %slot, i64 %i
  %r = load i32, ptr %element
  ret i32 %r
}

define i1 @unread_allocation() {
  %p = call ptr @malloc(i64 8)
  %failed = icmp eq ptr %p, null
  store i64 1, ptr %p
  call void @free(ptr %p)
  call void @free(ptr null)
  ret i1 %failed
}

define i1 @an_alignment_may_be_refused(i64 %align) {
  %p = call ptr @aligned_alloc(i64 %align, i64 8)
  %failed = icmp eq ptr %p, null
  ret i1 %failed
}

define i64 @object_size() {
  %r = call i64 @llvm.objectsize.i64.p0(ptr getelementptr (i8, ptr @table, i64 4), i1 false, i1 true, i1 false)
  ret i64 %r
}

define <2 x i32> @masks(ptr %p, ptr %q, <2 x ptr> %many, <2 x i32> %v) {
  %row = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 4 %p, <2 x i1> splat (i1 true), <2 x i32> %v)
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %row, ptr align 4 %q, <2 x i1> splat (i1 true))
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %v, ptr %q, <2 x i1> zeroinitializer)
  call void @llvm.masked.scatter.v2i32.v2p0(<2 x i32> %v, <2 x ptr> %many, <2 x i1> zeroinitializer)
  %r = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> %many, <2 x i1> zeroinitializer, <2 x i32> %v)
  ret <2 x i32> %r
}

define i32 @atomics(ptr %p) {
  fence acquire
  fence seq_cst
  %r = atomicrmw and ptr %p, i32 0 seq_cst
  ret i32 %r
}

declare void @look(ptr) memory(none)
declare ptr @malloc(i64)
declare ptr @aligned_alloc(i64, i64) allockind("alloc,aligned") "alloc-family"="malloc"
declare void @free(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memcpy.p0.p1.i64(ptr, ptr addrspace(1), i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare <2 x i32> @llvm.masked.load.v2i32.p0(ptr, <2 x i1>, <2 x i32>)
declare void @llvm.masked.store.v2i32.p0(<2 x i32>, ptr, <2 x i1>)
declare <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr>, <2 x i1>, <2 x i32>)
declare void @llvm.masked.scatter.v2i32.v2p0(<2 x i32>, <2 x ptr>, <2 x i1>)

!0 = !{i64 0, i64 8, !1}
!1 = !{!2, !2, i64 0}
!2 = !{!"long", !3, i64 0}
!3 = !{!"root"}

; Nothing writes the first slot, and so nothing is in the second.
define void @copies_of_padding(ptr %to) {
  %padding = alloca [24 x i8]
  %copy = alloca [24 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %padding, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %copy, i64 24, i1 false)
  ret void
}

define void @volatile_copy_of_padding(ptr %to) {
  %padding = alloca [24 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %padding, i64 24, i1 true)
  ret void
}
