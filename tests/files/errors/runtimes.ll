; compile: -O0
; compile: -O2
; error: more arguments than `ghccc` has registers for
; error: `ghccc`, which has an argument in `rbp`, in a function that needs a frame pointer
; error: a statepoint in a function whose `gc` does not use them
; error: a statepoint whose operands do not have LLVM's form
; error: a `gc.relocate` or a `gc.result` that does not suit its statepoint
; error: a stack map of a value that is neither a scalar nor a vector
; error: the intrinsic `llvm.gcroot`
target triple = "x86_64-unknown-linux-gnu"

declare void @collect()

define ghccc void @crowded(double, double, double, double, double, double, double) {
  ret void
}

define ghccc void @framed() "frame-pointer"="all" {
  ret void
}

define void @uncollected() {
  call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @collect, i32 0, i32 0, i32 0, i32 0)
  ret void
}

define void @miscounted() gc "statepoint-example" {
  call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @collect, i32 3, i32 0, i32 0, i32 0)
  ret void
}

define ptr addrspace(1) @unlisted() gc "statepoint-example" {
  %point = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @collect, i32 0, i32 0, i32 0, i32 0)
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %point, i32 0, i32 0)
  ret ptr addrspace(1) %moved
}

define void @aggregate({ i64, i64 } %pair) {
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 0, i32 0, { i64, i64 } %pair)
  ret void
}

define void @foreign_root(ptr %root) gc "shadow-stack" {
  call void @llvm.gcroot(ptr %root, ptr null)
  ret void
}
