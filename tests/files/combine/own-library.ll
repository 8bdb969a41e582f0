; opt: --passes=combine
; `expf` must not come to call itself, and glibc has no `fls`, so this one is the program's own.

target triple = "x86_64-unknown-linux-gnu"
declare double @exp(double) memory(none) nounwind willreturn

define float @expf(float %x) {
  %w = fpext float %x to double
  %e = call afn double @exp(double %w)
  %r = fptrunc double %e to float
  ret float %r
}

declare i32 @fls(i32)

define i32 @last_set(i32 %x) {
  %r = call i32 @fls(i32 %x)
  ret i32 %r
}
