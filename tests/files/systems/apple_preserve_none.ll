; run: O0 O2
; A variadic call under `preserve_none` places its arguments as C does: on macOS, those that are not fixed go on the stack.

target triple = "arm64-apple-macos13"

define preserve_nonecc i64 @sum(i64 %fixed, ...) naked noinline {
  call void asm sideeffect "ldr x1, [sp] %% add x0, x0, x1 %% ret", ""()
  unreachable
}

define i32 @main() {
  %found = call preserve_nonecc i64 (i64, ...) @sum(i64 1, i64 424242)
  %is_wrong = icmp ne i64 %found, 424243
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
