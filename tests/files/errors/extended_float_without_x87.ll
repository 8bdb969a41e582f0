; compile: -O0
; error: the type x86_fp80
; Its bits may be loaded and stored, but nothing says how AArch64 would pass one.

target triple = "aarch64-unknown-linux-gnu"

declare void @take(x86_fp80)

define void @pass(ptr %p) {
  %x = load x86_fp80, ptr %p
  call void @take(x86_fp80 %x)
  ret void
}
