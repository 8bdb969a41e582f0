; opt: --passes=combine
; Trampolines, marks, assumptions and the C library.
target datalayout = "e-n8:16:32:64"

@word = constant [6 x i8] c"hello\00"
@unterminated = constant [2 x i8] c"hi"
@line = constant [4 x i8] c"%s\0A\00"

define i32 @trampoline(ptr %chain, i8 %x) {
  %memory = alloca [32 x i8], align 16
  call void @llvm.init.trampoline(ptr %memory, ptr @nested, ptr %chain)
  %code = call ptr @llvm.adjust.trampoline(ptr %memory)
  %r = tail call fastcc i32 %code(i8 signext %x) [ "tag"(i32 1) ]
  %again = call fastcc i32 %code(ptr nest null, i8 %x)
  ret i32 %r
}

define void @cannot_unwind() nounwind {
  call void @use(ptr null)
  ret void
}

define void @empty_ranges() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  %first = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %first)
  %second = call ptr @llvm.stacksave.p0()
  call void @use(ptr %slot)
  call void @llvm.stackrestore.p0(ptr %second)
  ret void
}

define ptr @assumptions(i1 %a, i1 %b, ptr %p) {
  %both = and i1 %a, %b
  call void @llvm.assume(i1 %both)
  call void @llvm.assume(i1 %a)
  %r = load ptr, ptr %p
  %exists = icmp ne ptr %r, null
  call void @llvm.assume(i1 %exists)
  ret ptr %r
}

define i1 @relocations(ptr addrspace(1) nonnull %p, ptr %out) gc "statepoint-example" {
  %token = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @cannot_unwind, i32 0, i32 0, i32 0, i32 0) [ "gc-live"(ptr addrspace(1) %p, ptr addrspace(1) null) ]
  %unused = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 0)
  %object = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 0)
  %none = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 1, i32 1)
  %r = icmp eq ptr addrspace(1) %object, %none
  ret i1 %r
}

define double @powers(double %x) {
  %inverse = call double @llvm.powi.f64.i32(double %x, i32 -1)
  %r = call double @llvm.powi.f64.i32(double %inverse, i32 1)
  ret double %r
}

define i64 @strings(ptr %p) {
  %end = call ptr @stpcpy(ptr %p, ptr @word)
  call i32 (ptr, ...) @printf(ptr @line, ptr %end)
  %found = call ptr @strrchr(ptr @word, i32 108)
  %r = call i64 @strlen(ptr %found)
  ret i64 %r
}

define i64 @not_a_string() {
  %r = call i64 @strlen(ptr @unterminated)
  ret i64 %r
}

define i64 @not_the_library() "no-builtins" {
  %r = call i64 @strlen(ptr @word)
  ret i64 %r
}

define i1 @equal_words(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 4)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

define double @errno_may_be_set(double %x) {
  %whole = call double @floor(double %x)
  %r = call double @sqrt(double %whole)
  ret double %r
}

declare fastcc i32 @nested(ptr nest, i8 signext)
declare void @use(ptr)
declare ptr @stpcpy(ptr, ptr)
declare ptr @strrchr(ptr, i32)
declare i64 @strlen(ptr)
declare i32 @printf(ptr, ...)
declare i32 @memcmp(ptr, ptr, i64)
declare double @floor(double)
declare double @sqrt(double)
declare void @llvm.init.trampoline(ptr, ptr, ptr)
declare ptr @llvm.adjust.trampoline(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare void @llvm.assume(i1)
declare double @llvm.powi.f64.i32(double, i32)
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
