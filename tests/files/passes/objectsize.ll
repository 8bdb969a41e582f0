; opt: --passes=lower-constant-intrinsics,dce
; The arguments after the pointer: the least or the most, whether null is unknown, and whether run time will do.

@table = global [10 x i32] zeroinitializer
@replaceable = weak global [10 x i32] zeroinitializer

define i64 @inside_a_variable() {
  %size = call i64 @llvm.objectsize(ptr getelementptr (i8, ptr @table, i64 8), i1 false, i1 true, i1 false)
  ret i64 %size
}

define i64 @past_the_end() {
  %size = call i64 @llvm.objectsize(ptr getelementptr (i8, ptr @table, i64 48), i1 false, i1 true, i1 false)
  ret i64 %size
}

define i64 @unknown() {
  %size = call i64 @llvm.objectsize(ptr @replaceable, i1 false, i1 true, i1 false)
  ret i64 %size
}

define i64 @allocated() {
  %block = call ptr @allocate(i64 3, i64 8)
  %size = call i64 @llvm.objectsize(ptr %block, i1 false, i1 true, i1 false)
  ret i64 %size
}

define void @chosen(i1 %c, ptr %out) {
  %small = alloca [8 x i8]
  %either = select i1 %c, ptr %small, ptr @table
  %most = call i64 @llvm.objectsize(ptr %either, i1 false, i1 true, i1 false)
  %least = call i64 @llvm.objectsize(ptr %either, i1 true, i1 true, i1 false)
  store volatile i64 %most, ptr %out
  store volatile i64 %least, ptr %out
  ret void
}

define i64 @at_run_time(i64 %count, i64 %offset) {
  %array = alloca i32, i64 %count
  %inside = getelementptr i8, ptr %array, i64 %offset
  %size = call i64 @llvm.objectsize(ptr %inside, i1 false, i1 true, i1 true)
  ret i64 %size
}

declare ptr @allocate(i64, i64) allocsize(0, 1)
