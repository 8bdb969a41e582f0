; compile: -O0 --emit asm
; There is no call, so the program links without `-lm`, as it does with LLVM.

define double @floor_of_constant() {
  %floor = call double @llvm.floor.f64(double 2.5)
  ret double %floor
}
