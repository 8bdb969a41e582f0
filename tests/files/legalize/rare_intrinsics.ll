; run: O0 O2
; stdout: 1 3 2 4
; stdout: 2 3 4 5
; stdout: 4 5 6 7
; stdout: 1 3 7 8
; stdout: 1 2 8 9
; stdout: 4 3 2 1
; stdout: 5 12 9 32
; stdout: -27 32 -16 128
; stdout: -1 -1 -1 -1
; stdout: -15 2147483647 -2147483648 4
; stdout: 1 3 2 4
; stdout: 23 34 31 46
; stdout: 1 2 5 6
; stdout: 1 7 2 4
; stdout: 2 7 4 4
; Intrinsics that only the legaliser knows.

declare i32 @printf(ptr, ...)
@format = constant [13 x i8] c"%d %d %d %d\0A\00"
@numbers = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8], align 16

define void @show(<4 x i32> %v) {
  %a = extractelement <4 x i32> %v, i32 0
  %b = extractelement <4 x i32> %v, i32 1
  %c = extractelement <4 x i32> %v, i32 2
  %d = extractelement <4 x i32> %v, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

define i32 @main() {
  %v = load volatile <4 x i32>, ptr @numbers
  %second = getelementptr i32, ptr @numbers, i64 4
  %w = load volatile <4 x i32>, ptr %second
  %m = trunc <4 x i32> %w to <4 x i1>
  %r0 = call <4 x i32> @llvm.vector.interleave2.v4i32(<2 x i32> <i32 1, i32 2>, <2 x i32> <i32 3, i32 4>)
  call void @show(<4 x i32> %r0)
  %r1 = call <4 x i32> @llvm.vector.splice.left.v4i32(<4 x i32> %v, <4 x i32> %w, i32 1)
  call void @show(<4 x i32> %r1)
  %r2 = call <4 x i32> @llvm.vector.splice.right.v4i32(<4 x i32> %v, <4 x i32> %w, i32 1)
  call void @show(<4 x i32> %r2)
  %r3 = call <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32> %v, <4 x i1> %m, <4 x i32> %w)
  call void @show(<4 x i32> %r3)
  %r4 = call <4 x i32> @llvm.vector.insert.v4i32.v2i32(<4 x i32> %v, <2 x i32> <i32 8, i32 9>, i64 2)
  call void @show(<4 x i32> %r4)
  %r5 = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %v)
  call void @show(<4 x i32> %r5)
  %r6 = call <4 x i32> @llvm.clmul.v4i32(<4 x i32> %v, <4 x i32> %w)
  call void @show(<4 x i32> %r6)
  %r7 = call <4 x i32> @llvm.sdiv.fix.v4i32(<4 x i32> %w, <4 x i32> <i32 -3, i32 3, i32 -7, i32 1>, i32 4)
  call void @show(<4 x i32> %r7)
  %r8 = call <4 x i32> @llvm.udiv.fix.sat.v4i32(<4 x i32> %w, <4 x i32> %v, i32 31)
  call void @show(<4 x i32> %r8)
  %r9 = call <4 x i32> @llvm.smul.fix.sat.v4i32(<4 x i32> %w, <4 x i32> <i32 -6, i32 2147483647, i32 -2147483647, i32 1>, i32 1)
  call void @show(<4 x i32> %r9)
  %r10 = call <4 x i32> @llvm.matrix.transpose.v4i32(<4 x i32> %v, i32 2, i32 2)
  call void @show(<4 x i32> %r10)
  %r11 = call <4 x i32> @llvm.matrix.multiply.v4i32.v4i32.v4i32(<4 x i32> %v, <4 x i32> %w, i32 2, i32 2, i32 2)
  call void @show(<4 x i32> %r11)
  %r12 = call <4 x i32> @llvm.matrix.column.major.load.v4i32.i64(ptr @numbers, i64 4, i1 false, i32 2, i32 2)
  call void @show(<4 x i32> %r12)

  %even = xor <4 x i1> %m, splat (i1 true)
  %first = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %even, i1 false)
  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %w, <4 x i1> %m, i32 0)
  %halves = call { <2 x i32>, <2 x i32> } @llvm.vector.deinterleave2.v4i32(<4 x i32> %v)
  %odd = extractvalue { <2 x i32>, <2 x i32> } %halves, 1
  %a = extractelement <2 x i32> %odd, i32 0
  %b = extractelement <2 x i32> %odd, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %last, i32 %a, i32 %b)

  call void @llvm.experimental.memset.pattern.p0.i32.i64(ptr @numbers, i32 %last, i64 3, i1 false)
  call void @llvm.matrix.column.major.store.v2i32.i64(<2 x i32> %odd, ptr @numbers, i64 2, i1 false, i32 1, i32 2)
  %filled = load <4 x i32>, ptr @numbers
  call void @show(<4 x i32> %filled)
  ret i32 0
}
