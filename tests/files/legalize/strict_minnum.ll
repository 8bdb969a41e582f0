; run: O0 O2
; linux: the numbers of the exceptions and modes
; A quiet NaN raises nothing in minnum.
@nan = global fp128 0xL00000000000000007FFF800000000000
@one = global fp128 0xL00000000000000003FFF000000000000
declare i32 @fetestexcept(i32)

define i32 @main() strictfp {
  %nan = load volatile fp128, ptr @nan
  %one = load volatile fp128, ptr @one
  %least = call fp128 @llvm.experimental.constrained.minnum.f128(fp128 %nan, fp128 %one, metadata !"fpexcept.strict") strictfp
  store volatile fp128 %least, ptr @one
  %invalid = call i32 @fetestexcept(i32 1) strictfp
  ret i32 %invalid
}
