; compile: -O0
; error: more aligned than this frame

target triple = "x86_64-unknown-linux-gnu"
@seen = global ptr null

define i64 @misalignment(i64 %n) noinline "target-features"="+avx" {
  %pad = alloca i8, i64 %n
  store volatile ptr %pad, ptr @seen
  %v = load volatile <8 x float>, ptr @vector
  %a = call i64 asm "lea $1, $0", "=r,m"(<8 x float> %v)
  %low = and i64 %a, 31
  ret i64 %low
}

@vector = global <8 x float> zeroinitializer
