; run: O0 O2
; Only the argument of `llvm.assume` is true, and not what its bundles name.

declare void @llvm.assume(i1)

define i32 @f(i32 %x) noinline {
  %c = icmp ult i32 %x, 10
  call void @llvm.assume(i1 true) [ "noundef"(i1 %c) ]
  %d = icmp ugt i32 %x, 20
  %z = select i1 %d, i32 0, i32 1
  ret i32 %z
}

define i32 @main() {
  %r = call i32 @f(i32 100)
  ret i32 %r
}
