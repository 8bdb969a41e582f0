; opt: --passes=canonicalize
target datalayout = "e-i64:64-n8:16:32:64"

; Constant indices become one offset in bytes, 8 + 2 * 4.
define ptr @constant_indices(ptr %p) {
  %r = getelementptr inbounds { i64, [4 x i32] }, ptr %p, i64 0, i32 1, i64 2
  ret ptr %r
}

; Each variable index gets a step of its own. No `inbounds` appears where there was none.
define ptr @two_indices(ptr %p, i64 %i, i64 %j) {
  %r = getelementptr [10 x i32], ptr %p, i64 %i, i64 %j
  ret ptr %r
}

; An offset of zero is the pointer itself.
define ptr @no_offset(ptr %p) {
  %r = getelementptr { i32, i32 }, ptr %p, i64 0, i32 0
  ret ptr %r
}

; One full-width index is canonical already.
define ptr @one_index(ptr %p, i64 %i) {
  %r = getelementptr i32, ptr %p, i64 %i
  ret ptr %r
}

; A vector of addresses stays.
define <2 x ptr> @vector(ptr %p, <2 x i64> %i) {
  %r = getelementptr [10 x i32], ptr %p, i64 1, <2 x i64> %i
  ret <2 x ptr> %r
}

; The expected case of a switch gets the large weight.
define i32 @expected_case(i32 %x) {
entry:
  %v = call i32 @llvm.expect(i32 %x, i32 7)
  switch i32 %v, label %no [ i32 3, label %no i32 7, label %yes ]
yes:
  ret i32 1
no:
  ret i32 0
}

; A weak expectation goes, and leaves no weights.
define i32 @weak_expectation(i1 %c) {
entry:
  %go = call i1 @llvm.expect.with.probability(i1 %c, i1 true, double 0.75)
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; `free` is said to touch only its argument, its own memory and `errno`, but not where the call is `nobuiltin`.
define void @library(ptr %p) {
  call void @free(ptr %p)
  call void @free(ptr %p) nobuiltin
  ret void
}

; Unknown metadata goes, and `!range` stays.
define i32 @metadata(ptr %p) {
  %r = load i32, ptr %p, !range !{i32 0, i32 9}, !unheard.of !{}
  ret i32 %r
}

declare void @free(ptr)
