; select
; Integer arithmetic: `lea`, immediates, and multiplication and division by constants.

; `lea` adds into a third register without a copy.
define i32 @sum(i32 %x, i32 %y, ptr %p) {
  ; x86-64: lea (%rdi,%rsi), %e*
  ; i686: lea (%*,%*), %e*
  %s = add i32 %x, %y
  store i32 %s, ptr %p
  %r = mul i32 %x, %y
  ret i32 %r
}

; It adds three things.
define i32 @sum_of_three(i32 %x, i32 %y) {
  ; x86-64: lea 0xc(%rdi,%rsi), %eax; ret
  ; i686: lea 0xc(%*,%*), %eax; ret
  %s = add i32 %x, %y
  %r = add i32 %s, 12
  ret i32 %r
}

; It shifts one of them.
define i32 @scaled_sum(i32 %x, i32 %y) {
  ; x86-64: lea (%rdi,%rsi,8), %eax; ret
  ; i686: lea (%*,%*,8), %eax; ret
  %s = shl i32 %y, 3
  %r = add i32 %s, %x
  ret i32 %r
}

; But by three bits at most.
define i32 @scaled_too_far(i32 %x, i32 %y) {
  ; x86-64, i686: shl $4, %e*
  %s = shl i32 %y, 4
  %r = add i32 %s, %x
  ret i32 %r
}

; An `or` of disjoint bits is a sum.
define i32 @disjoint(i32 %x, i32 %y) {
  ; x86-64: lea (%rdi,%rsi,4), %eax; ret
  ; i686: lea (%*,%*,4), %eax; ret
  %s = shl i32 %y, 2
  %r = or disjoint i32 %s, %x
  ret i32 %r
}

; Any other `or` is not.
define i32 @overlapping(i32 %x, i32 %y) {
  ; x86-64, i686: shl $2, %e*; or %e*, %e*
  %s = shl i32 %y, 2
  %r = or i32 %s, %x
  ret i32 %r
}

; Zero is made by `xor`.
define i32 @zero() {
  ; x86-64, i686, x86-64 -O0: xor %eax, %eax; ret
  ret i32 0
}

; A 32-bit move clears the upper half.
define i64 @unsigned_constant() {
  ; x86-64, x86-64 -O0: mov $0xffffffff, %eax; ret
  ret i64 4294967295
}

; A negative immediate is extended by its sign.
define i64 @negative_immediate(i64 %x) {
  ; x86-64, x86-64 -O0: and $0xfffffffffffffff0, %r*
  ; i686: and $0xfffffff0, %eax; ret
  %r = and i64 %x, -16
  ret i64 %r
}

; So 2^31 is no 64-bit immediate.
define i64 @large_immediate(i64 %x) {
  ; x86-64, x86-64 -O0: mov $0x80000000, %e*; xor %r*, %r*
  ; i686: xor $0x80000000, %eax; ret
  %r = xor i64 %x, 2147483648
  ret i64 %r
}

; A mask of a byte is an extension.
define i32 @low_byte(i32 %x) {
  ; x86-64, i686, x86-64 -O0: movzbl *, %eax; ret
  %r = and i32 %x, 255
  ret i32 %r
}

; So is a mask of 16 bits.
define i32 @low_word(i32 %x) {
  ; x86-64, i686, x86-64 -O0: movzwl *, %eax; ret
  %r = and i32 %x, 65535
  ret i32 %r
}

; And one of 32.
define i64 @low_half(i64 %x) {
  ; x86-64: mov %edi, %eax; ret
  ; x86-64: no and *
  %r = and i64 %x, 4294967295
  ret i64 %r
}

; A mask that clears the upper half works on the lower.
define i64 @small_mask(i64 %x) {
  ; x86-64, i686, x86-64 -O0: and $0xff0, %e*
  %r = and i64 %x, 4080
  ret i64 %r
}

; Negation has an instruction.
define i32 @negated(i32 %x) {
  ; x86-64, i686, x86-64 -O0: neg %e*
  %r = sub i32 0, %x
  ret i32 %r
}

; So has the complement.
define i32 @complemented(i32 %x) {
  ; x86-64, i686, x86-64 -O0: not %e*
  %r = xor i32 %x, -1
  ret i32 %r
}

; Narrow arithmetic is done at 32 bits, which needs no prefix and merges nothing.
define i16 @narrow(i16 %x, i16 %y) {
  ; x86-64, i686, x86-64 -O0: sub %e*, %e*
  %r = sub i16 %x, %y
  ret i16 %r
}

; A power of two is a shift, at either level.
define i32 @times_32(i32 %x) {
  ; x86-64, i686, x86-64 -O0: shl $5, %e*
  %r = mul i32 %x, 32
  ret i32 %r
}

; Three, five and nine are one `lea`.
define i32 @times_9(i32 %x) {
  ; x86-64, i686, x86-64 -O0: lea (%*,%*,8), %eax; ret
  %r = mul i32 %x, 9
  ret i32 %r
}

; Their multiples by a power of two add a shift.
define i32 @times_40(i32 %x) {
  ; x86-64, i686: lea (%*,%*,4), %eax; shl $3, %eax; ret
  %r = mul i32 %x, 40
  ret i32 %r
}

; Other factors are immediates.
define i32 @times_1001(i32 %x) {
  ; x86-64: imul $0x3e9, %edi, %eax; ret
  ; i686, x86-64 -O0: imul $0x3e9, *
  %r = mul i32 %x, 1001
  ret i32 %r
}

; An unsigned division by a power of two is a shift.
define i32 @unsigned_by_8(i32 %x) {
  ; x86-64, i686, x86-64 -O0: shr $3, %e*
  %r = udiv i32 %x, 8
  ret i32 %r
}

; Its remainder is a mask.
define i32 @remainder_by_8(i32 %x) {
  ; x86-64, i686, x86-64 -O0: and $7, %e*
  %r = urem i32 %x, 8
  ret i32 %r
}

; A signed one must round towards zero first.
define i32 @signed_by_8(i32 %x) {
  ; x86-64, i686, x86-64 -O0: sar $0x1f, %e*; shr $0x1d, %e*; add %e*, %e*; sar $3, %e*
  %r = sdiv i32 %x, 8
  ret i32 %r
}

; Unless it is exact.
define i32 @exact_by_8(i32 %x) {
  ; x86-64, i686, x86-64 -O0: sar $3, %e*
  ; x86-64, i686, x86-64 -O0: no shr *
  %r = sdiv exact i32 %x, 8
  ret i32 %r
}

; Any other constant divides by a multiplication, here with 2^35 / 10.
define i32 @unsigned_by_10(i32 %x) {
  ; x86-64: mov $0xcccccccd, %e*; imul %r*, %r*; shr $0x23, %r*
  ; i686: mov $0xcccccccd, %e*; mul %e*; shr $3, %edx
  %r = udiv i32 %x, 10
  ret i32 %r
}

; At 64 bits, that takes the upper half of a product.
define i64 @wide_by_10(i64 %x) {
  ; x86-64: movabs $0xcccccccccccccccd, %r*
  ; x86-64: mul %r*; shr $3, %rdx
  %r = udiv i64 %x, 10
  ret i64 %r
}

; A signed quotient is corrected by the sign.
define i32 @signed_by_3(i32 %x) {
  ; x86-64: imul $0x55555556, %r*; sar $0x20, %r*
  ; i686: mov $0x55555556, %e*
  ; i686: imul %e*
  ; x86-64, i686: sar $0x1f, %e*; sub %e*, %e*
  %r = sdiv i32 %x, 3
  ret i32 %r
}

; A remainder is what the quotient leaves.
define i32 @remainder_by_10(i32 %x) {
  ; x86-64, i686: mov $0xcccccccd, %e*
  ; x86-64, i686: lea (%*,%*,4), %e*
  ; x86-64, i686: sub %e*, %e*
  ; x86-64, i686: no div*
  %r = urem i32 %x, 10
  ret i32 %r
}

; An unknown divisor needs the instruction, with the sign in `edx`.
define i32 @signed_quotient(i32 %x, i32 %y) {
  ; x86-64, i686, x86-64 -O0: cltd; idiv*; ret
  %r = sdiv i32 %x, %y
  ret i32 %r
}

; Or with zero there. The remainder comes back in it.
define i32 @unsigned_remainder(i32 %x, i32 %y) {
  ; x86-64, i686, x86-64 -O0: xor %edx, %edx; div*; mov %edx, %eax
  %r = urem i32 %x, %y
  ret i32 %r
}

; Two words are added through the carry.
define i64 @sum_of_64(i64 %x, i64 %y) {
  ; i686: add *, %e*; adc *, %e*
  %r = add i64 %x, %y
  ret i64 %r
}

; And subtracted through the borrow.
define i128 @difference_of_128(i128 %x, i128 %y) {
  ; x86-64, x86-64 -O0: sub %r*, %r*; sbb %r*, %r*
  %r = sub i128 %x, %y
  ret i128 %r
}

; The upper half of a product takes one multiplication.
define i64 @upper_product(i64 %x, i64 %y) {
  ; x86-64, x86-64 -O0: mul %r*; mov %rdx, %rax; ret
  ; x86-64, x86-64 -O0: no imul *
  %a = zext i64 %x to i128
  %b = zext i64 %y to i128
  %p = mul i128 %a, %b
  %h = lshr i128 %p, 64
  %r = trunc i128 %h to i64
  ret i64 %r
}

; The spare bits of an odd width are cleared only if they may be set.
define i32 @clean_odd_width(i8 %a, i8 %b) {
  ; x86-64: imul *
  ; x86-64: no and *
  %x = zext i8 %a to i24
  %y = zext i8 %b to i24
  %p = mul i24 %x, %y
  %q = xor i24 %p, 70000
  %r = zext i24 %q to i32
  ret i32 %r
}

define i32 @dirty_odd_width(i16 %a, i16 %b) {
  ; x86-64: and $0xffffff, *
  %x = zext i16 %a to i24
  %y = zext i16 %b to i24
  %p = mul i24 %x, %y
  %r = zext i24 %p to i32
  ret i32 %r
}

; `lea` adds and moves to the result's register at once.
define i32 @returned_sum(i32 %x, i32 %y) {
  ; x86-64: lea (%rdi,%rsi), %eax; ret
  %r = add i32 %x, %y
  ret i32 %r
}
