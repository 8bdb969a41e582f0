; run: O0 O2
; Guards: with the module flag "override-stack-alignment" at 8 (clang -mstack-alignment=8), a function may be entered
; on a stack that is aligned to only 8 bytes, and has to align a variable of 16 itself. main returns 0 when right.
target triple = "x86_64-unknown-linux-gnu"

@address = global ptr null

define void @has_aligned_variable() noinline {
  %variable = alloca [16 x i8], align 16
  store volatile ptr %variable, ptr @address
  ret void
}

define void @call_off_by_8() naked noinline {
  call void asm sideeffect "pushq %rbp; movq %rsp, %rbp; andq $$-16, %rsp; pushq %rax; call has_aligned_variable; leave; retq", ""()
  unreachable
}

define i32 @main() {
  call void @call_off_by_8()
  %address = load volatile i64, ptr @address
  %low = and i64 %address, 15
  %status = trunc i64 %low to i32
  ret i32 %status
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"override-stack-alignment", i32 8}
