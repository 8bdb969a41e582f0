; run: O0 O2
; stdout: 456 123456789abcdef 1234567ffabcdef ffffffffffffef0f
; A field has a length and a position, of six bits each. A length of 0 is 64.
target triple = "x86_64-unknown-linux-gnu"

@format = constant [21 x i8] c"%llx %llx %llx %llx\0A\00"
@digits = global <2 x i64> <i64 u0x0123456789abcdef, i64 u0x0808>
declare i32 @printf(ptr, ...)

define i32 @main() "target-features"="+sse4a" {
  %digits = load volatile <2 x i64>, ptr @digits
  %a = call <2 x i64> @llvm.x86.sse4a.extrqi(<2 x i64> %digits, i8 12, i8 36)
  %b = call <2 x i64> @llvm.x86.sse4a.extrq(<2 x i64> %digits, <16 x i8> splat (i8 64))
  %c = call <2 x i64> @llvm.x86.sse4a.insertqi(<2 x i64> %digits, <2 x i64> splat (i64 -1), i8 8, i8 24)
  %d = call <2 x i64> @llvm.x86.sse4a.insertq(<2 x i64> splat (i64 -241), <2 x i64> %digits)
  %a0 = extractelement <2 x i64> %a, i32 0
  %b0 = extractelement <2 x i64> %b, i32 0
  %c0 = extractelement <2 x i64> %c, i32 0
  %d0 = extractelement <2 x i64> %d, i32 0
  call i32 (ptr, ...) @printf(ptr @format, i64 %a0, i64 %b0, i64 %c0, i64 %d0)
  ret i32 0
}
