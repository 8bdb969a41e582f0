; run: O2
; This iteration wants only the low byte of %product, but the next wants all of it.
@bytes = global [100 x i8] zeroinitializer
@words = global [100 x i32] zeroinitializer
@count = global i64 100

define i32 @main() {
entry:
  %count = load volatile i64, ptr @count
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %previous = phi i32 [ -1, %entry ], [ %product, %loop ]
  %index = trunc i64 %i to i32
  %product = mul i32 %index, 37
  %low = trunc i32 %product to i8
  %byte = getelementptr i8, ptr @bytes, i64 %i
  store i8 %low, ptr %byte
  %word = getelementptr i32, ptr @words, i64 %i
  store i32 %previous, ptr %word
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  %found = load volatile i32, ptr getelementptr (i32, ptr @words, i64 20)
  %is_wrong = icmp ne i32 %found, 703
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

!0 = distinct !{!0, !{!"llvm.loop.vectorize.width", i32 16}}
