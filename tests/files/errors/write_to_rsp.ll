; compile: -O0
; error: aligns its stack
; The variable would be reached from the frame pointer, which is not aligned for it.

target triple = "x86_64-unknown-linux-gnu"

@seen = global ptr null

define i64 @misalignment() noinline {
  %v = alloca i8, align 64
  %sp = call i64 @llvm.read_register.i64(metadata !0)
  call void @llvm.write_register.i64(metadata !0, i64 %sp)
  store volatile ptr %v, ptr @seen
  %a = load volatile i64, ptr @seen
  %low = and i64 %a, 63
  ret i64 %low
}

!0 = !{!"rsp"}
