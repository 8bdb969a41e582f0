; compile: -O0
; error: a write to `sp`
; The slot would be reached from the frame pointer, which is not so aligned.

target triple = "aarch64-unknown-linux-gnu"
@s = global ptr null

define i32 @main() {
  %a = alloca i8, align 4096
  %o = call i64 @llvm.read_register.i64(metadata !0)
  call void @llvm.write_register.i64(metadata !0, i64 %o)
  store volatile ptr %a, ptr @s
  %v = load volatile i64, ptr @s
  %m = and i64 %v, 4095
  %c = icmp ne i64 %m, 0
  %t = zext i1 %c to i32
  ret i32 %t
}
!0 = !{!"sp"}
