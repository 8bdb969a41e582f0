; opt: --passes=sroa
; An address that was not `inbounds` does not become so. Pieces keep their address space, and markers their bundles.

define i32 @plain_step(i1 %c, ptr %q) {
e:
  %s = alloca [2 x i32]
  %s1 = getelementptr i8, ptr %s, i64 4
  store i32 1, ptr %s1
  br i1 %c, label %a, label %b
a:
  br label %j
b:
  br label %j
j:
  %p = phi ptr [ %s, %a ], [ %q, %b ]
  %g = getelementptr i8, ptr %p, i64 4
  %v = load i32, ptr %g
  ret i32 %v
}

define void @space(ptr %a, ptr %b) {
  %s = alloca [80 x i8], addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %s)
  call void @llvm.memcpy.p5.p0.i64(ptr addrspace(5) %s, ptr %a, i64 80, i1 false)
  store i32 1, ptr addrspace(5) %s
  call void @llvm.memcpy.p0.p5.i64(ptr %b, ptr addrspace(5) %s, i64 80, i1 false)
  ret void
}

declare void @g()
declare i32 @__CxxFrameHandler3(...)

define void @bundle(ptr %a, ptr %b) personality ptr @__CxxFrameHandler3 {
  %s = alloca [80 x i8]
  invoke void @g() to label %ok unwind label %pad
ok:
  ret void
pad:
  %p = cleanuppad within none []
  call void @llvm.lifetime.start.p0(ptr %s) [ "funclet"(token %p) ]
  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr %a, i64 80, i1 false)
  store i32 1, ptr %s
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %s, i64 80, i1 false)
  cleanupret from %p unwind to caller
}
