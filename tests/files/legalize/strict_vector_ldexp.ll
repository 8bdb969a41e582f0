; compile: -O0
; Each lane has an exponent of its own.

define <2 x double> @f(<2 x double> %a, <2 x i32> %n) strictfp {
  %r = call <2 x double> @llvm.experimental.constrained.ldexp.v2f64.v2i32(<2 x double> %a, <2 x i32> %n, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret <2 x double> %r
}
