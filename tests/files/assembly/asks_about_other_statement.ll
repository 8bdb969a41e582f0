; compile: -O0
; error: asks about `FAST`, which other assembly defines
; Each statement is assembled alone, so the second would take the wrong branch.

target triple = "x86_64-unknown-linux-gnu"

define void @f() {
  call void asm sideeffect ".set FAST, 1", ""()
  call void asm sideeffect ".ifdef FAST\0Anop\0A.endif", ""()
  ret void
}
