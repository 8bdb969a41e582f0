; opt: --passes=canonicalize,combine,loop-vectorize,simplifycfg,combine,simplifycfg,gvn,combine
; Each copied pair has a byte that is poison. The other byte survives, so the store to `%d` stays.

target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %d, ptr noalias %s) noinline {
e:
  store <32 x i8> <i8 1, i8 poison, i8 2, i8 poison, i8 3, i8 poison, i8 4, i8 poison, i8 5, i8 poison, i8 6, i8 poison, i8 7, i8 poison, i8 8, i8 poison, i8 9, i8 poison, i8 10, i8 poison, i8 11, i8 poison, i8 12, i8 poison, i8 13, i8 poison, i8 14, i8 poison, i8 15, i8 poison, i8 16, i8 poison>, ptr %s, align 1
  br label %l
l:
  %i = phi i64 [0, %e], [%i1, %l]
  %p = getelementptr i16, ptr %s, i64 %i
  %j = sub i64 15, %i
  %q = getelementptr i16, ptr %d, i64 %j
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %p, i64 2, i1 false)
  %i1 = add i64 %i, 1
  %c = icmp ult i64 %i1, 16
  br i1 %c, label %l, label %x
x:
  ret void
}
