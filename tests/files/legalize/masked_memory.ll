; run: O0 O2
; linux: it maps memory
; stdout: 1 2 3 9 9 9
; stdout: 1 2 3 9 9 9
; stdout: 3 2 1 0 0 0
; stdout: 0 3 0 0 1 0
; A lane that is masked off must not touch memory: here it would be on a page that cannot be read.

declare i32 @printf(ptr, ...)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @mprotect(ptr, i64, i32)
@format = constant [4 x i8] c"%d \00"
@last = constant [4 x i8] c"%d\0A\00"
@shown = global <6 x i32> zeroinitializer

define void @show() {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  %all = load <6 x i32>, ptr @shown
  %lane = extractelement <6 x i32> %all, i32 %i
  %j = add i32 %i, 1
  %again = icmp ult i32 %j, 6
  %format = select i1 %again, ptr @format, ptr @last
  call i32 (ptr, ...) @printf(ptr %format, i32 %lane)
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @sse2(ptr %end) "target-features"="+sse2" {
  %last = getelementptr i32, ptr %end, i64 -3
  %mask = call <6 x i1> @llvm.get.active.lane.mask.v6i1.i64(i64 7, i64 10)
  call void @llvm.masked.store.v6i32.p0(<6 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6>, ptr %last, <6 x i1> %mask)
  %loaded = call <6 x i32> @llvm.masked.load.v6i32.p0(ptr %last, <6 x i1> %mask, <6 x i32> splat (i32 9))
  store <6 x i32> %loaded, ptr @shown
  call void @show()
  ret void
}

define void @avx(ptr %end) "target-features"="+avx" {
  %last = getelementptr i32, ptr %end, i64 -3
  %mask = call <6 x i1> @llvm.get.active.lane.mask.v6i1.i64(i64 7, i64 10)
  call void @llvm.masked.store.v6i32.p0(<6 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6>, ptr %last, <6 x i1> %mask)
  %loaded = call <6 x i32> @llvm.masked.load.v6i32.p0(ptr %last, <6 x i1> %mask, <6 x i32> splat (i32 9))
  store <6 x i32> %loaded, ptr @shown
  call void @show()
  ret void
}

define i32 @main() {
  %pages = call ptr @mmap(ptr null, i64 8192, i32 3, i32 34, i32 -1, i64 0)
  %end = getelementptr i8, ptr %pages, i64 4096
  call i32 @mprotect(ptr %end, i64 4096, i32 0)
  call void @sse2(ptr %end)
  call void @avx(ptr %end)

  %indices = add <6 x i32> <i32 0, i32 -1, i32 -2, i32 1, i32 2, i32 3>, splat (i32 -1)
  %pointers = getelementptr i32, ptr %end, <6 x i32> %indices
  %inside = icmp slt <6 x i32> %indices, zeroinitializer
  %gathered = call <6 x i32> @llvm.masked.gather.v6i32.v6p0(<6 x ptr> %pointers, <6 x i1> %inside, <6 x i32> zeroinitializer)
  store <6 x i32> %gathered, ptr @shown
  call void @show()

  %last = getelementptr i32, ptr %end, i64 -2
  %odd = trunc <6 x i32> %gathered to <6 x i1>
  call void @llvm.masked.compressstore.v6i32(<6 x i32> %gathered, ptr %last, <6 x i1> %odd)
  %places = bitcast i6 18 to <6 x i1>
  %expanded = call <6 x i32> @llvm.masked.expandload.v6i32(ptr %last, <6 x i1> %places, <6 x i32> zeroinitializer)
  store <6 x i32> %expanded, ptr @shown
  call void @show()
  ret i32 0
}
