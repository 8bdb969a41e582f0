; run: O0 O2
; Under `preserve_none`, only an argument that is itself an `i1`, an `i8` or an `i16` goes where C would put it, and an `i128` on
; the stack is aligned.

target triple = "aarch64-unknown-linux-gnu"

define preserve_nonecc i32 @member({
  i8, i8 } %pair) noinline {
  %e = extractvalue { i8, i8 } %pair, 1
  %r = zext i8 %e to i32
  ret i32 %r
}

define preserve_nonecc i32 @odd(i9 %a) noinline {
  %r = zext i9 %a to i32
  ret i32 %r
}

define preserve_nonecc i32 @wide([24 x i64] %registers, i64 %a, i128 %b) noinline {
  %r = trunc i128 %b to i32
  ret i32 %r
}

; Every place but the right one holds 1.

define i32 @probe(ptr %f) naked noinline {
  call void asm sideeffect "stp x29, x30, [sp, -64]!; stp x20, x21, [sp, 32]; str x19, [sp, 48]; mov x16, x0; mov x0, 1; mov x1, 1; mov x20, 0; mov x21, 0; stp x0, x0, [sp, -32]!; stp xzr, xzr, [sp, 16]; blr x16; add sp, sp, 32; ldp x20, x21, [sp, 32]; ldr x19, [sp, 48]; ldp x29, x30, [sp], 64; ret", ""()
  unreachable
}

define i32 @main() {
  %a = call i32 @probe(ptr @member)
  %b = call i32 @probe(ptr @odd)
  %c = call i32 @probe(ptr @wide)
  %b2 = shl i32 %b, 1
  %c4 = shl i32 %c, 2
  %ab = or i32 %a, %b2
  %r = or i32 %ab, %c4
  ret i32 %r
}
