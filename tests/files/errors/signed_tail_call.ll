; compile: -O2
; error: whose return address is signed
; The arguments would lie below the stack pointer while the signature is checked.

target triple = "aarch64-unknown-linux-gnu"
declare tailcc void @k(i64,i64,i64,i64,i64,i64,i64,i64,i64,i64)

define tailcc void @f(i64 %a) "sign-return-address"="all" {
  musttail call tailcc void @k(i64 0,i64 0,i64 0,i64 0,i64 0,i64 0,i64 0,i64 0,i64 %a,i64 %a)
  ret void
}
