; select
; Addressing modes: how much of a pointer's computation one memory operand holds.

; A field's offset is the displacement.
define i32 @field(ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov 0xc(%*), %eax; ret
  %a = getelementptr { i64, i32, i32 }, ptr %p, i64 0, i32 2
  %v = load i32, ptr %a
  ret i32 %v
}

; So is a negative offset.
define i32 @before(ptr %p) {
  ; x86-64, i686, x86-64 -O0: mov -4(%*), %eax; ret
  %a = getelementptr i32, ptr %p, i64 -1
  %v = load i32, ptr %a
  ret i32 %v
}

; An element's size is the scale.
define i32 @element(ptr %p, i64 %i) {
  ; x86-64: mov (%rdi,%rsi,4), %eax; ret
  ; i686, x86-64 -O0: mov (%*,%*,4), %eax; ret
  %a = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %a
  ret i32 %v
}

; A store takes the same modes.
define void @stored_element(ptr %p, i64 %i, i16 %v) {
  ; x86-64: mov %dx, (%rdi,%rsi,2); ret
  ; i686, x86-64 -O0: mov %*x, (%*,%*,2)
  %a = getelementptr i16, ptr %p, i64 %i
  store i16 %v, ptr %a
  ret void
}

; Base, index, scale and displacement at once.
define i32 @field_of_element(ptr %p, i64 %i) {
  ; x86-64: mov 4(%rdi,%rsi,8), %eax; ret
  ; i686, x86-64 -O0: mov 4(%*,%*,8), %eax; ret
  %a = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 1
  %v = load i32, ptr %a
  ret i32 %v
}

; A constant that is added to the index is scaled into the displacement.
define i32 @next_element(ptr %p, i64 %i) {
  ; x86-64: mov 0xc(%rdi,%rsi,4), %eax; ret
  ; i686: mov 0xc(%*,%*,4), %eax; ret
  %j = add i64 %i, 3
  %a = getelementptr i32, ptr %p, i64 %j
  %v = load i32, ptr %a
  ret i32 %v
}

; A shift of the index joins the scale.
define i16 @shifted_index(ptr %p, i64 %i) {
  ; x86-64: movzwl (%rdi,%rsi,8), %eax; ret
  ; i686: movzwl (%*,%*,8), %eax; ret
  %j = shl i64 %i, 2
  %a = getelementptr i16, ptr %p, i64 %j
  %v = load i16, ptr %a
  ret i16 %v
}

; A narrow index is signed.
define i32 @signed_index(ptr %p, i32 %i) {
  ; x86-64, x86-64 -O0: movslq %e*, %r*; mov (%*,%*,4), %eax
  ; i686: mov (%*,%*,4), %eax
  %a = getelementptr i32, ptr %p, i32 %i
  %v = load i32, ptr %a
  ret i32 %v
}

; A sum that may wrap at 32 bits must be made before it is extended.
define i8 @wrapping_index(ptr %p, i32 %i) {
  ; x86-64, x86-64 -O0: add $3, %e*; movzbl (%*,%*), %eax
  ; i686: movzbl 3(%*,%*), %eax
  %j = add i32 %i, 3
  %wide = zext i32 %j to i64
  %a = getelementptr i8, ptr %p, i64 %wide
  %v = load i8, ptr %a
  ret i8 %v
}

; Twelve bytes are three times four.
define i32 @stride_of_12(ptr %p, i64 %i) {
  ; x86-64, i686, x86-64 -O0: lea (%*,%*,2), %*; mov (%*,%*,4), %eax
  %a = getelementptr [3 x i32], ptr %p, i64 %i
  %v = load i32, ptr %a
  ret i32 %v
}

; No scale is larger than eight.
define i32 @stride_of_64(ptr %p, i64 %i) {
  ; x86-64, i686, x86-64 -O0: shl $6, %*; mov (%*,%*), %eax
  %a = getelementptr [16 x i32], ptr %p, i64 %i
  %v = load i32, ptr %a
  ret i32 %v
}

; An operand has one index, so the row is found first.
define i32 @two_indices(ptr %p, i64 %row, i64 %column) {
  ; x86-64: imul $0x32, *; lea (%rdi,%*,8), %*; mov (%*,%rdx,4), %eax
  %a = getelementptr [100 x i32], ptr %p, i64 %row, i64 %column
  %v = load i32, ptr %a
  ret i32 %v
}

; A displacement has 32 bits.
define i8 @far_offset(ptr %p) {
  ; x86-64, x86-64 -O0: movabs $0x100000000, %*
  ; x86-64, x86-64 -O0: movzbl (%*), %eax
  %a = getelementptr i8, ptr %p, i64 4294967296
  %v = load i8, ptr %a
  ret i8 %v
}

; An address that costs nothing is repeated at each use.
define i32 @used_twice(ptr %p, i64 %i, i32 %new) {
  ; x86-64: mov (%rdi,%rsi,4), %eax; mov %edx, (%rdi,%rsi,4)
  ; i686: mov (%*,%*,4), %*; mov %*, (%*,%*,4)
  %a = getelementptr i32, ptr %p, i64 %i
  %old = load i32, ptr %a
  store i32 %new, ptr %a
  ret i32 %old
}

; A stack slot needs no register for its base.
define i32 @in_a_slot(i64 %i) {
  ; x86-64, x86-64 -O0: mov -0x20(%rsp,%*,4), %eax
  ; i686: mov (%esp,%*,4), %eax
  %slot = alloca [8 x i32]
  %a = getelementptr i32, ptr %slot, i64 %i
  %v = load volatile i32, ptr %a
  ret i32 %v
}

; Nor does a fixed address.
define i32 @absolute() {
  ; x86-64, i686, x86-64 -O0: mov 0x1000, %eax
  %v = load volatile i32, ptr inttoptr (i32 4096 to ptr)
  ret i32 %v
}

; Address space 256 is the segment `gs`.
define i32 @in_a_segment(ptr addrspace(256) %p) {
  ; x86-64, i686, x86-64 -O0: mov %gs:0x10(%*), %eax
  %a = getelementptr i8, ptr addrspace(256) %p, i64 16
  %v = load i32, ptr addrspace(256) %a
  ret i32 %v
}

; An address that is wanted as a value takes one `lea`.
define ptr @address_itself(ptr %p, i64 %i) {
  ; x86-64: lea 4(%rdi,%rsi,8), %rax; ret
  ; i686, x86-64 -O0: lea 4(%*,%*,8), %*ax; ret
  %a = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 1
  ret ptr %a
}

; A prefetch takes an operand like any load.
define void @prefetched(ptr %p) {
  ; x86-64, i686, x86-64 -O0: prefetcht0 0x40(%*)
  %a = getelementptr i8, ptr %p, i64 64
  call void @llvm.prefetch(ptr %a, i32 0, i32 3, i32 1)
  ret void
}
