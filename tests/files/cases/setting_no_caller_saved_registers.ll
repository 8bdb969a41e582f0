; run: O0 O2
; Guards: a function with "no_caller_saved_registers" leaves every register as it found it.
; main returns 0 when right.
target triple = "x86_64-unknown-linux-gnu"

define void @careful() noinline "no_caller_saved_registers" {
  call void asm sideeffect "xorl %esi, %esi", "~{rsi},~{flags}"()
  ret void
}

define i32 @main() noredzone {
  %after = call i32 asm sideeffect "call careful", "={si},0,~{memory},~{flags}"(i32 42)
  %wrong = icmp ne i32 %after, 42
  %status = zext i1 %wrong to i32
  ret i32 %status
}
