; run: O0 O2
; Only `.init` and `.fini` themselves are start-up code. A linker keeps these as sections of their own.

target triple = "x86_64-unknown-linux-gnu"
@status = global i32 0, section ".init.data"

define i32 @main() section ".init.text" {
  %r = load volatile i32, ptr @status
  ret i32 %r
}
