; run: O0 O2
; A protector would overwrite the argument.

target triple = "aarch64-unknown-linux-gnu"

define i32 @same(i32 %x) naked noinline sspreq {
  call void asm sideeffect "ret", ""()
  unreachable
}

define i32 @main() {
  %r = call i32 @same(i32 0)
  ret i32 %r
}
