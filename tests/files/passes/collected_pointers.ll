; opt: -O2
; A collector must see each pointer of a non-integral address space. None becomes an integer, or bytes that are copied.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10"
target triple = "x86_64-unknown-linux-gnu"

%pair = type { ptr addrspace(10), ptr addrspace(10) }

declare void @collect()

define void @copy_in_a_loop(ptr noalias %to, ptr noalias %from, i64 %count) optsize {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds ptr addrspace(10), ptr %from, i64 %index
  %target = getelementptr inbounds ptr addrspace(10), ptr %to, i64 %index
  %object = load ptr addrspace(10), ptr %source
  store ptr addrspace(10) %object, ptr %target
  %next = add nuw i64 %index, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define void @walk(ptr addrspace(10) %start, ptr addrspace(10) %end, ptr addrspace(10) %from) {
entry:
  br label %loop
loop:
  %at = phi ptr addrspace(10) [ %start, %entry ], [ %next, %loop ]
  %number = load i32, ptr addrspace(10) %from
  store i32 %number, ptr addrspace(10) %at
  %next = getelementptr inbounds i32, ptr addrspace(10) %at, i64 1
  %done = icmp eq ptr addrspace(10) %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define void @neighbours(ptr noalias %to, ptr noalias %from) {
  %first = load ptr addrspace(10), ptr %from
  %source = getelementptr i8, ptr %from, i64 8
  %second = load ptr addrspace(10), ptr %source
  call void @collect()
  store ptr addrspace(10) %first, ptr %to
  %target = getelementptr i8, ptr %to, i64 8
  store ptr addrspace(10) %second, ptr %target
  ret void
}

define void @through_a_variable(ptr %to, ptr addrspace(10) %object) {
  %variable = alloca %pair
  store ptr addrspace(10) %object, ptr %variable
  %second = getelementptr i8, ptr %variable, i64 8
  store ptr addrspace(10) null, ptr %second
  call void @collect()
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %variable, i64 16, i1 false)
  ret void
}

define void @one_through_a_variable(ptr %to, ptr %from) {
  %variable = alloca ptr addrspace(10)
  call void @llvm.memcpy.p0.p0.i64(ptr %variable, ptr %from, i64 8, i1 false)
  call void @collect()
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %variable, i64 8, i1 false)
  ret void
}

