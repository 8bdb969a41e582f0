; run: O0 O2
; linux: Microsoft's guard has another name
; status: 42
; The secret is `__stack_chk_guard` if the module says so, and `ssp` protects a buffer of the size that is named.
@__stack_chk_guard = global i64 1234
declare void @_exit(i32)

define void @__stack_chk_fail() {
  call void @_exit(i32 42)
  unreachable
}

define i32 @main() ssp "stack-protector-buffer-size"="4" {
  %buffer = alloca [4 x i8]
  call void asm sideeffect "", "r,~{memory}"(ptr %buffer)
  store volatile i64 0, ptr @__stack_chk_guard
  ret i32 0
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"stack-protector-guard", !"global"}
