; run: O2
; status: 1
; The callee ignores its argument, but the call says that it is the size of the result.
@pool = global [64 x i8] zeroinitializer
@next = global ptr @pool

define internal ptr @get(i64 %n) noinline {
  %p = load volatile ptr, ptr @next
  ret ptr %p
}

define i32 @main(i32 %c) {
  %n = zext i32 %c to i64
  %p = call ptr @get(i64 %n) allocsize(0)
  %s = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 true)
  %r = trunc i64 %s to i32
  ret i32 %r
}
