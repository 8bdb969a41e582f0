; opt: --passes=lower-constant-intrinsics
; `llvm.is.constant` and short comparisons of memory. `objectsize.ll` has the sizes of objects.
target datalayout = "e-i64:64-n8:16:32:64"

@variable = global i32 0

; A number is a constant.
define i1 @number() {
  %r = call i1 @llvm.is.constant(i32 7)
  ret i1 %r
}

; A parameter is not.
define i1 @parameter(i32 %x) {
  %r = call i1 @llvm.is.constant(i32 %x)
  ret i1 %r
}

; Nor is an address, which only the linker knows.
define i1 @address() {
  %r = call i1 @llvm.is.constant(ptr @variable)
  ret i1 %r
}

; Four bytes that are only tested for equality are two unaligned loads.
define i1 @equal_words(ptr %p, ptr %q) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 4)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

; An unknown length needs the call.
define i1 @unknown_length(ptr %p, ptr %q, i64 %n) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 %n)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

; So does a long one.
define i1 @long(ptr %p, ptr %q) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 1000)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

; A `nobuiltin` call may be to any function of that name.
define i1 @not_builtin(ptr %p, ptr %q) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 4) nobuiltin
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

declare i32 @memcmp(ptr, ptr, i64)
