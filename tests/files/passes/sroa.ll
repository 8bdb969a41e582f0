; opt: --passes=sroa
target datalayout = "e-i64:64-n8:16:32:64"

; A copy of a struct becomes one copy for each field.
define i32 @copied(ptr %from, ptr %to) {
  %s = alloca { i32, ptr }, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %s, ptr align 8 %from, i64 16, i1 false)
  %a = load i32, ptr %s
  %second = getelementptr i8, ptr %s, i64 8
  store ptr null, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %s, i64 16, i1 false)
  ret i32 %a
}

; Two fields that travel as one integer stay two values.
define i64 @packed(i32 %low, float %high) {
  %s = alloca i64
  store i32 %low, ptr %s
  %second = getelementptr i8, ptr %s, i64 4
  store float %high, ptr %second
  %both = load i64, ptr %s
  ret i64 %both
}

; A store to the first byte of a union keeps the other bytes.
define double @punned(double %x, i8 %byte) {
  %u = alloca double
  store double %x, ptr %u
  store i8 %byte, ptr %u
  %y = load double, ptr %u
  ret double %y
}

define float @lane(<4 x float> %v) {
  %s = alloca <4 x float>
  store <4 x float> %v, ptr %s
  %third = getelementptr float, ptr %s, i64 2
  %x = load float, ptr %third
  ret float %x
}

define i32 @chosen(i1 %c, i32 %x, i32 %y) {
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %p = select i1 %c, ptr %a, ptr %b
  %r = load i32, ptr %p
  ret i32 %r
}

; Only the loop's header needs a phi: the slot that starts afresh in each iteration needs none.
define i32 @looped(i32 %n) {
entry:
  %sum = alloca i32
  %step = alloca i32
  store i32 0, ptr %sum
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %step)
  %old = load i32, ptr %sum
  store i32 3, ptr %step
  br label %latch
latch:
  %by = load i32, ptr %step
  %new = add i32 %old, %by
  store i32 %new, ptr %sum
  %more = icmp slt i32 %new, %n
  br i1 %more, label %loop, label %exit
exit:
  %r = load i32, ptr %sum
  ret i32 %r
}

; None of these may go.
define i32 @kept(i64 %i) {
  %escapes = alloca i32
  %volatile = alloca i32
  %indexed = alloca [4 x i32]
  %overlaps = alloca [3 x i32]
  call void @use(ptr %escapes)
  store volatile i32 1, ptr %volatile
  %element = getelementptr i32, ptr %indexed, i64 %i
  store i32 2, ptr %element
  %shifted = getelementptr i8, ptr %overlaps, i64 4
  call void @llvm.memmove.p0.p0.i64(ptr %shifted, ptr %overlaps, i64 8, i1 false)
  %r = load i32, ptr %shifted
  ret i32 %r
}

declare void @use(ptr)

; As an integer, one poison lane of the source would spread to the other.
define <4 x float> @lanes_copied(<4 x float> %old, ptr %from) {
  %slot = alloca <4 x float>
  store <4 x float> %old, ptr %slot
  %middle = getelementptr i8, ptr %slot, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr %middle, ptr %from, i64 8, i1 false)
  %new = load <4 x float>, ptr %slot
  ret <4 x float> %new
}
