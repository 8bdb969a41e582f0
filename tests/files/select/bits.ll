; select
; Shifts, rotations, counts of bits, and casts between integers.

; A count is in `cl`, unless BMI2 lets it be anywhere.
define i32 @shifted(i32 %x, i32 %n) {
  ; x86-64, i686, x86-64 -O0: shl %cl, %e*
  ; x86-64-v3: shlx %esi, %edi, %eax; ret
  %r = shl i32 %x, %n
  ret i32 %r
}

; The processor masks the count itself.
define i32 @masked_count(i32 %x, i32 %n) {
  ; x86-64, i686, x86-64 -O0: shr %cl, %e*
  ; x86-64-v3: shrx %esi, %edi, %eax; ret
  ; x86-64, i686, x86-64 -O0, x86-64-v3: no and *
  %m = and i32 %n, 31
  %r = lshr i32 %x, %m
  ret i32 %r
}

; But to six bits for a 64-bit shift, so this mask stays.
define i64 @count_masked_further(i64 %x, i64 %n) {
  ; x86-64, x86-64 -O0, x86-64-v3: and $0x1f, %e*
  ; x86-64, x86-64 -O0: sar %cl, %r*
  ; x86-64-v3: sarx %r*, %rdi, %rax
  %m = and i64 %n, 31
  %r = ashr i64 %x, %m
  ret i64 %r
}

; A count need not be extended.
define i32 @narrow_count(i32 %x, i8 %n) {
  ; x86-64, i686, x86-64 -O0: sar %cl, %e*
  ; x86-64, x86-64 -O0: no movzbl *
  %m = zext i8 %n to i32
  %r = ashr i32 %x, %m
  ret i32 %r
}

; The bits above a byte are undefined, and must not be shifted into it.
define i8 @byte_shifted_right(i8 %x) {
  ; x86-64, i686, x86-64 -O0: shr $3, %*l
  %r = lshr i8 %x, 3
  ret i8 %r
}

; A funnel shift of one value is a rotation.
define i32 @rotated(i32 %x, i32 %n) {
  ; x86-64, i686, x86-64 -O0: ror %cl, %e*
  %r = call i32 @llvm.fshr(i32 %x, i32 %x, i32 %n)
  ret i32 %r
}

; So are two shifts, as C spells it.
define i32 @rotated_by_shifts(i32 %x) {
  ; x86-64, i686: rol $7, %e*
  %high = shl i32 %x, 7
  %low = lshr i32 %x, 25
  %r = or i32 %high, %low
  ret i32 %r
}

; A funnel shift of two values has its own instruction.
define i32 @funnel(i32 %x, i32 %y) {
  ; x86-64, i686, x86-64 -O0: shld $5, %e*, %e*
  %r = call i32 @llvm.fshl(i32 %x, i32 %y, i32 5)
  ret i32 %r
}

; Bytes are reversed by one instruction.
define i32 @swapped(i32 %x) {
  ; x86-64, i686, x86-64 -O0: bswap %e*
  %r = call i32 @llvm.bswap(i32 %x)
  ret i32 %r
}

; Which is undefined on 16 bits.
define i16 @word_swapped(i16 %x) {
  ; x86-64, i686, x86-64 -O0: rol $8, %*
  ; x86-64, i686, x86-64 -O0: no rol $8, %e*
  %r = call i16 @llvm.bswap(i16 %x)
  ret i16 %r
}

; `popcnt` is used only where the processor has it.
define i32 @population(i32 %x) {
  ; x86-64, i686: imul $0x1010101, *
  ; x86-64, i686: no popcnt *
  ; x86-64-v2: popcnt %edi, %eax; ret
  %r = call i32 @llvm.ctpop(i32 %x)
  ret i32 %r
}

; Without `lzcnt`, zero needs a conditional move.
define i32 @leading_zeros(i32 %x) {
  ; x86-64, i686: bsr *; mov $0x3f, %e*; cmove *; xor $0x1f, %eax
  ; x86-64-v3: lzcnt %edi, %eax; ret
  %r = call i32 @llvm.ctlz(i32 %x, i1 false)
  ret i32 %r
}

; Unless zero gives poison.
define i32 @leading_zeros_of_nonzero(i32 %x) {
  ; x86-64, i686, x86-64 -O0: bsr *; xor $0x1f, %eax
  %r = call i32 @llvm.ctlz(i32 %x, i1 true)
  ret i32 %r
}

; An old processor runs `tzcnt` as `bsf`, which differs only for zero.
define i32 @trailing_zeros_of_nonzero(i32 %x) {
  ; x86-64, i686, x86-64 -O0: tzcnt *, %eax; ret
  %r = call i32 @llvm.cttz(i32 %x, i1 true)
  ret i32 %r
}

; So where zero counts, `tzcnt` needs BMI.
define i32 @trailing_zeros(i32 %x) {
  ; x86-64, i686: bsf *; mov $0x20, %e*; cmove *
  ; x86-64-v3: tzcnt %edi, %eax; ret
  %r = call i32 @llvm.cttz(i32 %x, i1 false)
  ret i32 %r
}

; A bit just above a byte ends the scan.
define i8 @trailing_zeros_of_byte(i8 %x) {
  ; x86-64, i686, x86-64 -O0: or $0x100, %e*; tzcnt *, %eax; ret
  %r = call i8 @llvm.cttz(i8 %x, i1 false)
  ret i8 %r
}

; A truncation costs nothing.
define i32 @truncated(i64 %x, i32 %y) {
  ; x86-64: imul %esi, %edi
  ; x86-64: no mov %edi, %edi
  %low = trunc i64 %x to i32
  %r = mul i32 %low, %y
  ret i32 %r
}

; Nor do casts between pointers and integers.
define i32 @through_an_integer(i64 %x) {
  ; x86-64: mov (%rdi), %eax; ret
  %p = inttoptr i64 %x to ptr
  %r = load i32, ptr %p
  ret i32 %r
}

; The upper half of an argument is undefined.
define i64 @argument_extended(i32 %x) {
  ; x86-64: mov %edi, %eax; ret
  ; i686: xor %edx, %edx
  %r = zext i32 %x to i64
  ret i64 %r
}

; That of a 32-bit result is zero already.
define i64 @result_extended(i32 %x, i32 %y) {
  ; x86-64 -O0: add %e*, %eax; ret
  %s = add i32 %x, %y
  %r = zext i32 %s to i64
  ret i64 %r
}

; A sign is extended by one instruction. On i686, a shift makes the upper word.
define i64 @sign_extended(i32 %x) {
  ; x86-64, x86-64 -O0: movslq %e*, %rax; ret
  ; i686: sar $0x1f, %e*
  %r = sext i32 %x to i64
  ret i64 %r
}

; From a byte too.
define i32 @byte_sign_extended(i8 %x) {
  ; x86-64, i686, x86-64 -O0: movsbl *, %eax; ret
  %r = sext i8 %x to i32
  ret i32 %r
}

; True is extended to all ones.
define i32 @boolean_sign_extended(i32 %x, i32 %y) {
  ; x86-64, i686, x86-64 -O0: sete %*; movzbl %*, %eax; neg %eax
  %c = icmp eq i32 %x, %y
  %r = sext i1 %c to i32
  ret i32 %r
}
