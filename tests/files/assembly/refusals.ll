; check
; error: in `frobnicate %eax`
; error: operand 0 does not suit its constraint "i"
; error: `${1}` is not one of its operands
; error: operand 0 does not suit its constraint "k"
; error: no register is left for operand 2
; error: the intrinsic `llvm.x86.sse2.pmadd.wd`
; Assembly that is wrong, or that asks for a place which coldcast lacks, is refused at its call.

define void @unknown() {
  call void asm sideeffect "nop; frobnicate %eax", ""()
  ret void
}

define void @not_constant(i32 %x) {
  call void asm sideeffect "int $0", "i"(i32 %x)
  ret void
}

define void @no_operand() {
  call void asm sideeffect "inc $1", "r"(i32 1)
  ret void
}

define void @mask_register(i16 %x) {
  call void asm sideeffect "", "k"(i16 %x)
  ret void
}

define void @crowded(i32 %x) {
  call void asm sideeffect "", "Q,Q,Q,~{ax},~{bx}"(i32 %x, i32 %x, i32 %x)
  ret void
}

define i32 @malformed(i32 %x) {
  %y = call i32 @llvm.x86.sse2.pmadd.wd(i32 %x, i32 %x)
  ret i32 %y
}

declare i32 @llvm.x86.sse2.pmadd.wd(i32, i32)
