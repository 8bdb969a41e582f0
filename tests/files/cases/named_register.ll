; run: O0 O2
; clang lists each global register variable in named metadata: `register unsigned long sp asm("rsp");`.

target triple = "x86_64-unknown-linux-gnu"

define i32 @main() {
  %sp = call i64 @llvm.read_register.i64(metadata !0)
  %is_null = icmp eq i64 %sp, 0
  %r = zext i1 %is_null to i32
  ret i32 %r
}

!llvm.named.register.rsp = !{!0}
!0 = !{!"rsp"}
