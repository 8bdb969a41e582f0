; select
; Moving lanes: within a vector, between two, and to and from scalars.

; Any order of four integers is one instruction.
define <4 x i32> @reversed(<4 x i32> %x) {
  ; x86-64, i686, x86-64 -O0: pshufd $0x1b, %xmm0, %xmm0; ret
  %r = shufflevector <4 x i32> %x, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  ret <4 x i32> %r
}

; Floats keep to the instructions for floats.
define <4 x float> @floats_reversed(<4 x float> %x) {
  ; x86-64, i686, x86-64 -O0: shufps $0x1b, %xmm0, %xmm0; ret
  %r = shufflevector <4 x float> %x, <4 x float> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  ret <4 x float> %r
}

; Words that move in pairs are seen as wider lanes.
define <8 x i16> @pairs(<8 x i16> %x) {
  ; x86-64, i686, x86-64 -O0: pshufd $0xb1, %xmm0, %xmm0; ret
  %r = shufflevector <8 x i16> %x, <8 x i16> poison,
    <8 x i32> <i32 2, i32 3, i32 0, i32 1, i32 6, i32 7, i32 4, i32 5>
  ret <8 x i16> %r
}

; Words that stay in the lower half.
define <8 x i16> @low_words(<8 x i16> %x) {
  ; x86-64, i686, x86-64 -O0: pshuflw $0x1b, %xmm0, %xmm0; ret
  %r = shufflevector <8 x i16> %x, <8 x i16> poison,
    <8 x i32> <i32 3, i32 2, i32 1, i32 0, i32 4, i32 5, i32 6, i32 7>
  ret <8 x i16> %r
}

; The lower halves, interleaved.
define <4 x i32> @interleaved(<4 x i32> %x, <4 x i32> %y) {
  ; x86-64, i686, x86-64 -O0: punpckldq %xmm1, %xmm0; ret
  %r = shufflevector <4 x i32> %x, <4 x i32> %y, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
  ret <4 x i32> %r
}

; The upper halves, of bytes.
define <16 x i8> @upper_bytes(<16 x i8> %x, <16 x i8> %y) {
  ; x86-64, i686, x86-64 -O0: punpckhbw %xmm1, %xmm0; ret
  %r = shufflevector <16 x i8> %x, <16 x i8> %y,
    <16 x i32> <i32 8, i32 24, i32 9, i32 25, i32 10, i32 26, i32 11, i32 27, i32 12, i32 28, i32 13, i32 29, i32 14, i32 30, i32 15, i32 31>
  ret <16 x i8> %r
}

; Two lanes from each input.
define <4 x float> @two_of_each(<4 x float> %x, <4 x float> %y) {
  ; x86-64, i686, x86-64 -O0: shufps $0x8d, %xmm1, %xmm0; ret
  %r = shufflevector <4 x float> %x, <4 x float> %y, <4 x i32> <i32 1, i32 3, i32 4, i32 6>
  ret <4 x float> %r
}

; The lowest lane from the other input.
define <4 x float> @lowest_replaced(<4 x float> %x, <4 x float> %y) {
  ; x86-64, i686: movss %xmm1, %xmm0; ret
  ; x86-64-v3: vblendps $*e, %xmm0, %xmm1, %xmm0; ret
  %r = shufflevector <4 x float> %x, <4 x float> %y, <4 x i32> <i32 4, i32 1, i32 2, i32 3>
  ret <4 x float> %r
}

; Lanes that stay in place are blended.
define <8 x i16> @alternating(<8 x i16> %x, <8 x i16> %y) {
  ; x86-64, i686: andps *; andps *; orps *
  ; x86-64-v2: pblendw $0xaa, %xmm1, %xmm0; ret
  %r = shufflevector <8 x i16> %x, <8 x i16> %y, <8 x i32> <i32 0, i32 9, i32 2, i32 11, i32 4, i32 13, i32 6, i32 15>
  ret <8 x i16> %r
}

; The end of one input, then the start of the other.
define <8 x i16> @window(<8 x i16> %x, <8 x i16> %y) {
  ; x86-64, i686: psrldq $6, %xmm0; pslldq $0xa, %xmm1; por %xmm1, %xmm0
  ; x86-64-v2: palignr $6, %xmm0, %xmm1
  %r = shufflevector <8 x i16> %x, <8 x i16> %y, <8 x i32> <i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10>
  ret <8 x i16> %r
}

; Every other word is a pack.
define <8 x i16> @odd_words(<8 x i16> %x, <8 x i16> %y) {
  ; x86-64, i686: psrad $0x10, %xmm0; psrad $0x10, %xmm1; packssdw %xmm1, %xmm0; ret
  %r = shufflevector <8 x i16> %x, <8 x i16> %y, <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  ret <8 x i16> %r
}

; SSSE3 puts bytes in any order.
define <16 x i8> @bytes_reversed(<16 x i8> %x) {
  ; x86-64, i686: psllw $8, *; psrlw $8, *; por *; pshufd $0x4e, *; pshuflw $0x1b, *; pshufhw $0x1b, *
  ; x86-64-v2: pshufb .L*(%rip), %xmm0; ret
  %r = shufflevector <16 x i8> %x, <16 x i8> poison,
    <16 x i32> <i32 15, i32 14, i32 13, i32 12, i32 11, i32 10, i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  ret <16 x i8> %r
}

; The halves of a wide register change places.
define <8 x i32> @halves_exchanged(<8 x i32> %x) {
  ; x86-64-v3: vpermq $0x4e, %ymm0, %ymm0; ret
  %r = shufflevector <8 x i32> %x, <8 x i32> poison,
    <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 0, i32 1, i32 2, i32 3>
  ret <8 x i32> %r
}

; Lanes of 64 bits cross the halves by an immediate.
define <4 x i64> @wide_reversed(<4 x i64> %x) {
  ; x86-64, i686: pshufd $0x4e, *; pshufd $0x4e, *
  ; x86-64-v3: vpermq $0x1b, %ymm0, %ymm0; ret
  %r = shufflevector <4 x i64> %x, <4 x i64> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  ret <4 x i64> %r
}

; Lanes of 32 bits do so by a vector of indices.
define <8 x i32> @across_halves(<8 x i32> %x) {
  ; x86-64-v3: vpermd %ymm0, %ymm*, %ymm0; ret
  %r = shufflevector <8 x i32> %x, <8 x i32> poison,
    <8 x i32> <i32 7, i32 0, i32 6, i32 1, i32 5, i32 2, i32 4, i32 3>
  ret <8 x i32> %r
}

; The upper half is extracted.
define <4 x float> @upper_half(<8 x float> %x) {
  ; x86-64, i686: movaps %xmm1, %xmm0; ret
  ; x86-64-v3: vextractf128 $1, %ymm0, %xmm0; vzeroupper; ret
  %r = shufflevector <8 x float> %x, <8 x float> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  ret <4 x float> %r
}

; A scalar fills a vector.
define <4 x i32> @splat(i32 %x) {
  ; x86-64, i686: movd *, %xmm0; pshufd $0, %xmm0, %xmm0; ret
  %one = insertelement <4 x i32> poison, i32 %x, i32 0
  %r = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  ret <4 x i32> %r
}

; A wide one, by a broadcast.
define <8 x i32> @wide_splat(i32 %x) {
  ; x86-64-v3: vmovd %edi, %xmm0; vpbroadcastd %xmm0, %ymm0; ret
  %one = insertelement <8 x i32> poison, i32 %x, i32 0
  %r = shufflevector <8 x i32> %one, <8 x i32> poison, <8 x i32> zeroinitializer
  ret <8 x i32> %r
}

; The lowest float is the register itself.
define float @lowest_float(<4 x float> %x) {
  ; x86-64: ret
  ; x86-64: no *xmm*
  %r = extractelement <4 x float> %x, i32 0
  ret float %r
}

; Another lane is shuffled down, or extracted with SSE4.1.
define i32 @third_lane(<4 x i32> %x) {
  ; x86-64, i686: pshufd *; movd %xmm*, %eax; ret
  ; x86-64-v2: pextrd $2, %xmm0, %eax; ret
  %r = extractelement <4 x i32> %x, i32 2
  ret i32 %r
}

; SSE2 can insert a word, straight from memory.
define <8 x i16> @word_inserted(<8 x i16> %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: pinsrw $5, (%*), %xmm0; ret
  %v = load i16, ptr %p
  %r = insertelement <8 x i16> %x, i16 %v, i32 5
  ret <8 x i16> %r
}

; A load into the lowest lane clears the others.
define <4 x float> @loaded_into_zeros(ptr %p) {
  ; x86-64, i686, x86-64 -O0: movss (%*), %xmm0; ret
  %v = load float, ptr %p
  %r = insertelement <4 x float> zeroinitializer, float %v, i32 0
  ret <4 x float> %r
}
