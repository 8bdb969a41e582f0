; opt: --passes=combine
; A tree under a cast is computed in the cast's type, and operands are simplified for the bits that are read.
target datalayout = "e-n8:16:32:64"

define i8 @narrow_arithmetic(i8 %a, i8 %b, i1 %c) {
  %x = zext i8 %a to i32
  %y = sext i8 %b to i32
  %product = mul i32 %x, %y
  %chosen = select i1 %c, i32 %product, i32 %x
  %r = trunc i32 %chosen to i8
  ret i8 %r
}

define i8 @narrow_division(i8 %a, i8 %b) {
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %quotient = udiv i32 %x, %y
  %r = trunc i32 %quotient to i8
  ret i8 %r
}

define i8 @division_reads_the_dropped_bits(i16 %a, i8 %b) {
  %x = zext i16 %a to i32
  %y = zext i8 %b to i32
  %quotient = udiv i32 %x, %y
  %r = trunc i32 %quotient to i8
  ret i8 %r
}

define i16 @narrow_phi(i1 %c, i16 %a) {
entry:
  br i1 %c, label %then, label %join
then:
  %x = zext i16 %a to i64
  %sum = add i64 %x, 70000
  br label %join
join:
  %p = phi i64 [ %sum, %then ], [ 3, %entry ]
  %r = trunc i64 %p to i16
  ret i16 %r
}

define i64 @wide_shift_shrinks_the_mask(i64 %a) {
  %x = trunc i64 %a to i32
  %shifted = lshr i32 %x, 8
  %r = zext i32 %shifted to i64
  ret i64 %r
}

define i32 @wide_with_enough_sign_bits(i32 %a) {
  %x = trunc i32 %a to i16
  %low = and i16 %x, 14
  %negative = or i16 %low, -32768
  %r = sext i16 %negative to i32
  ret i32 %r
}

define i32 @unread_bits(i32 %a, i32 %b) {
  %high = shl i32 %b, 8
  %sum = add nuw i32 %a, %high
  %set = or i32 %sum, 4096
  %r = and i32 %set, 255
  ret i32 %r
}

define i32 @unread_sign(i8 %a) {
  %x = sext i8 %a to i32
  %r = shl i32 %x, 24
  ret i32 %r
}

define i64 @wide_vscale() vscale_range(1, 16) {
  %scale = call i8 @llvm.vscale.i8()
  %r = sext i8 %scale to i64
  ret i64 %r
}

define i8 @vscale_does_not_fit() vscale_range(1, 256) {
  %scale = call i32 @llvm.vscale.i32()
  %r = trunc i32 %scale to i8
  ret i8 %r
}

define i32 @byte_swap(i32 %x) {
  %b0 = shl i32 %x, 24
  %m1 = and i32 %x, 65280
  %b1 = shl i32 %m1, 8
  %s2 = lshr i32 %x, 8
  %b2 = and i32 %s2, 65280
  %b3 = lshr i32 %x, 24
  %high = or i32 %b0, %b1
  %low = or i32 %b2, %b3
  %r = or i32 %high, %low
  ret i32 %r
}

declare i8 @llvm.vscale.i8()
declare i32 @llvm.vscale.i32()
