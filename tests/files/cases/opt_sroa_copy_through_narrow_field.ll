; run: O0 O2
; Fault: bytes that are only copied through a stack slot lose their upper bits, because another path accesses the slot as i1 or i5 (a union with a narrow member)
; main returns 0 when right, else the number of the first failing case.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@in = global [16 x i8] c"\F6\F7\F6\F6\F6\F6\F6\F6\F6\F6\F6\F6\F6\F6\F6\F6"
@out = global [16 x i8] zeroinitializer
@never = global i1 false
define void @with_flag(ptr %to, ptr %from, i1 %set) noinline {
  %u = alloca [16 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %u, ptr %from, i64 16, i1 false)
  br i1 %set, label %change, label %end
change:
  store i1 true, ptr %u
  br label %end
end:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %u, i64 16, i1 false)
  ret void
}
define i5 @with_small(ptr %to, ptr %from, i1 %read) noinline {
  %u = alloca [16 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %u, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %u, i64 16, i1 false)
  br i1 %read, label %look, label %end
look:
  %v = load i5, ptr %u
  ret i5 %v
end:
  ret i5 0
}
define i32 @main() {
  %no = load volatile i1, ptr @never
  call void @with_flag(ptr @out, ptr @in, i1 %no)
  %a = load volatile i8, ptr @out
  call i5 @with_small(ptr @out, ptr @in, i1 %no)
  %b = load volatile i8, ptr @out
  %oka = icmp eq i8 %a, -10
  %okb = icmp eq i8 %b, -10
  %c2 = select i1 %okb, i32 0, i32 2
  %c = select i1 %oka, i32 %c2, i32 1
  ret i32 %c
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
