; run: O0 O2
; stdout: 55 27.5 1 2.5 seven
; `va_arg` runs out of registers of both kinds, and a copy of the list starts from where the original was.
target triple = "x86_64-unknown-linux-gnu"
@format = constant [19 x i8] c"%ld %.1f %d %g %s\0A\00"
@tail = constant [6 x i8] c"seven\00"
declare i32 @printf(ptr, ...)

define void @sum(i32 %count, ...) noinline {
entry:
  %list = alloca [24 x i8], align 8
  %copy = alloca [24 x i8], align 8
  call void @llvm.va_start(ptr %list)
  call void @llvm.va_copy(ptr %copy, ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %ints = phi i64 [ 0, %entry ], [ %more_ints, %loop ]
  %floats = phi double [ 0.0, %entry ], [ %more_floats, %loop ]
  %int = va_arg ptr %list, i64
  %float = va_arg ptr %list, double
  %more_ints = add i64 %ints, %int
  %more_floats = fadd double %floats, %float
  %fewer = sub i32 %left, 1
  %done = icmp eq i32 %fewer, 0
  br i1 %done, label %exit, label %loop
exit:
  %long = va_arg ptr %list, x86_fp80
  %text = va_arg ptr %list, ptr
  %short = fptrunc x86_fp80 %long to double
  %first = va_arg ptr %copy, i32
  call i32 (ptr, ...) @printf(ptr @format, i64 %more_ints, double %more_floats, i32 %first, double %short, ptr %text)
  ret void
}

; A thunk passes on arguments that it knows nothing of.
define void @thunk(i32 %count, ...) noinline {
  call i32 (ptr, ...) @printf(ptr getelementptr (i8, ptr @tail, i64 5), i64 0, i64 0, double 0.0)
  musttail call void (i32, ...) @sum(i32 %count, ...)
  ret void
}

define i32 @main() {
  call void (i32, ...) @thunk(i32 10, i64 1, double 0.5, i64 2, double 1.0, i64 3, double 1.5, i64 4, double 2.0,
    i64 5, double 2.5, i64 6, double 3.0, i64 7, double 3.5, i64 8, double 4.0, i64 9, double 4.5, i64 10, double 5.0,
    x86_fp80 0xK4000A000000000000000, ptr @tail)
  ret i32 0
}
