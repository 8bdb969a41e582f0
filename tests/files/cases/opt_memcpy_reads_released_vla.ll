; run: O0 O2
; Fault: a copy of a copy is made to read a variable-length array after stackrestore has released it and a call has reused the space
; main returns 0 when right, else the number of the first failing case.

@size = global i64 64
@out = global [64 x i8] zeroinitializer
define void @fill(ptr %p, i64 %n) noinline {
  call void @llvm.memset.p0.i64(ptr %p, i8 5, i64 %n, i1 false)
  ret void
}
define void @use_stack() noinline {
  %junk = alloca [512 x i8], align 16
  call void @llvm.memset.p0.i64(ptr %junk, i8 9, i64 512, i1 true)
  ret void
}
define void @keep(ptr noalias %dest, i64 %n) noinline {
  %saved = alloca [64 x i8], align 8
  %sp = call ptr @llvm.stacksave.p0()
  %vla = alloca i8, i64 %n, align 16
  call void @fill(ptr %vla, i64 %n)
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %vla, i64 64, i1 false)
  call void @llvm.stackrestore.p0(ptr %sp)
  call void @use_stack()
  call void @llvm.memcpy.p0.p0.i64(ptr %dest, ptr %saved, i64 64, i1 false)
  ret void
}
define i32 @main() {
  %n = load volatile i64, ptr @size
  call void @keep(ptr @out, i64 %n)
  %v = load volatile i8, ptr @out
  %bad = icmp ne i8 %v, 5
  %code = zext i1 %bad to i32
  ret i32 %code
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
