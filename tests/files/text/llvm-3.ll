; opt: --passes=
; What LLVM 3.0 to 3.6 wrote. Its debug info is dropped with a warning, and its other metadata is kept.
@llvm.global_ctors = appending global [1 x { i32, void ()* }] [{ i32, void ()* } { i32 65535, void ()* @throws }]
@quiet = linker_private hidden global i32 0

declare void @throws()
declare i32 @__gxx_personality_v0(...)
declare void @llvm.dbg.declare(metadata, metadata)
declare void @llvm.lifetime.start(i64, i8* nocapture)
declare void @llvm.memset.p0i8.i64(i8* nocapture, i8, i64, i32, i1)

define i32 @f(i32* %p) {
  %slot = alloca i32
  call void @llvm.dbg.declare(metadata !{i32* %slot}, metadata !1), !dbg !2
  %bytes = bitcast i32* %slot to i8*
  call void @llvm.lifetime.start(i64 4, i8* %bytes)
  call void @llvm.memset.p0i8.i64(i8* %bytes, i8 0, i64 4, i32 4, i1 false)
  %far = bitcast i32* %p to i32 addrspace(1)*
  call void asm "incl $0", "=*m"(i32* %p)
  %old = cmpxchg i32* %p, i32 0, i32 1 singlethread acq_rel
  invoke void @throws() to label %done unwind label %pad, !note !0
pad:
  %e = landingpad { i8*, i32 } personality i32 (...)* @__gxx_personality_v0 cleanup
  resume { i8*, i32 } %e
done:
  ret i32 %old, !dbg !2
}

; For three months of 2014, `cmpxchg` had two orderings and still gave only the old value.
define i8 @exchange(i8* %p) {
  %old = cmpxchg i8* %p, i8 0, i8 1 seq_cst monotonic
  ret i8 %old
}

!llvm.dbg.cu = !{!1}
!0 = metadata !{metadata !"kept", i32 1, null}
!1 = metadata !{i32 786449}
!2 = metadata !{i32 1, i32 0, metadata !1, null}
