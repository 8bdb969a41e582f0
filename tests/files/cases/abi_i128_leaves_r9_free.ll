; run: O0 O2
; Fault: an i128 that does not fit the last register is split or wastes r9, instead of going whole to the stack with r9 left for the next integer
; main returns 0 when right, else the number of the first failing case.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@in1.0 = global i128 -168628817385265060785362320713840224633
@in1.1 = global i64 7001

%va = type { i32, i32, ptr, ptr }
declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_end.p0(ptr)
; The psABI va_list shows where the caller really put each argument.
define i128 @observe(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, ...) noinline {
  %ap = alloca %va, align 16
  call void @llvm.va_start.p0(ptr %ap)
  %stack.at = getelementptr inbounds %va, ptr %ap, i32 0, i32 2
  %regs.at = getelementptr inbounds %va, ptr %ap, i32 0, i32 3
  %stack = load ptr, ptr %stack.at
  %regs = load ptr, ptr %regs.at
  %wide = load i128, ptr %stack, align 8
  %r9.at = getelementptr inbounds i8, ptr %regs, i64 40
  %r9 = load i64, ptr %r9.at
  call void @llvm.va_end.p0(ptr %ap)
  %z = zext i64 %r9 to i128
  %r = sub i128 %wide, %z
  ret i128 %r
}
define i128 @send(i128 %wide, i64 %last) noinline {
  %r = call i128 (i64, i64, i64, i64, i64, ...) @observe(i64 1, i64 2, i64 3, i64 4, i64 5, i128 %wide, i64 %last)
  ret i128 %r
}

define i32 @main() {
entry:
  %a1.0 = load volatile i128, ptr @in1.0
  %a1.1 = load volatile i64, ptr @in1.1
  %got1 = call i128 @send(i128 %a1.0, i64 %a1.1)
  %ok1 = icmp eq i128 %got1, -168628817385265060785362320713840231634
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  ret i32 0
}
