; run: O2
; linux: it maps memory
; status: 1
; The index wraps in the last iteration, so the gap after the one before is past the end of the ring, and of its page.
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @mprotect(ptr, i64, i32)

@out = global [200 x i32] zeroinitializer

define void @every_other(ptr noalias %out, ptr noalias %ring, i64 %start, i64 %count) noinline {
entry:
  %first = and i64 %start, 255
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %twice = shl nuw nsw i64 %i, 1
  %place = add nuw nsw i64 %twice, %first
  %index = and i64 %place, 255
  %from = getelementptr inbounds i32, ptr %ring, i64 %index
  %value = load i32, ptr %from
  %more_by_1 = add i32 %value, 1
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %more_by_1, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  %pages = call ptr @mmap(ptr null, i64 8192, i32 3, i32 34, i32 -1, i64 0)
  %guard = getelementptr i8, ptr %pages, i64 4096
  call i32 @mprotect(ptr %guard, i64 4096, i32 0)
  %ring = getelementptr i32, ptr %guard, i64 -256
  call void @every_other(ptr @out, ptr %ring, i64 1, i64 129)
  %last = load i32, ptr getelementptr (i32, ptr @out, i64 128)
  ret i32 %last
}
