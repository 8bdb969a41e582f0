; compile: -O0 --emit asm
; The result fits an i64, though not i686's `long`.

target triple = "i686-unknown-linux-gnu"
@x = global double 1.0e12

define i32 @main() "target-features"="+sse2" {
  %x = load volatile double, ptr @x
  %n = call i64 @llvm.lrint.i64.f64(double %x)
  %wrong = icmp ne i64 %n, 1000000000000
  %status = zext i1 %wrong to i32
  ret i32 %status
}
