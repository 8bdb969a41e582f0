; run: O0 O2
; stdout: 0 1 -2147483648 1 -2147483648
; Constants overflow as the machine's do, whatever `nsw` says. The intrinsics that tell of an overflow still see it.

@format = constant [16 x i8] c"%d %d %d %d %d\0A\00"

define i32 @main() {
  %unsigned = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 16, i32 -16)
  %sum = extractvalue { i32, i1 } %unsigned, 0
  %carries = extractvalue { i32, i1 } %unsigned, 1
  %carry = zext i1 %carries to i32
  %signed = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 65536, i32 32768)
  %product = extractvalue { i32, i1 } %signed, 0
  %overflows = extractvalue { i32, i1 } %signed, 1
  %overflow = zext i1 %overflows to i32
  %wrapped = add nsw i32 2147483647, 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum, i32 %carry, i32 %product, i32 %overflow, i32 %wrapped)
  ret i32 0
}

declare i32 @printf(ptr, ...)
