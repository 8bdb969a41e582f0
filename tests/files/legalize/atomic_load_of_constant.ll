; run: O0 O2
; With AVX, a load of 16 bytes writes nothing.

target triple = "x86_64-unknown-linux-gnu"

@fixed = constant i128 5, align 16
@address = global ptr @fixed

define i32 @main() "target-features"="+avx,+cx16" {
  %address = load volatile ptr, ptr @address
  %got = load atomic i128, ptr %address acquire, align 16
  %wrong = icmp ne i128 %got, 5
  %status = zext i1 %wrong to i32
  ret i32 %status
}
