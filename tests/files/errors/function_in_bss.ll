; compile: -O0
; error: a function in a zeroed section
; The object would have no bytes for it.

target triple = "x86_64-unknown-linux-gnu"

define void @f() section ".bss" {
  ret void
}
