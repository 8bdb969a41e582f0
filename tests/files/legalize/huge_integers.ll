; run: O0
; The widest integers that are compiled: a product, divided again, gives the factor back.

@seed = global i64 -7046029254386353131

define i32 @main() {
  %seed = load volatile i64, ptr @seed
  %wide = zext i64 %seed to i65535
  %amount = and i65535 %wide, 32767
  %shifted = shl i65535 %wide, %amount
  %a = sub i65535 3, %shifted
  %b = add i65535 %shifted, %wide
  %product = mul i65535 %a, %b
  %quotient = sdiv i65535 %product, %b
  %wrong = icmp ne i65535 %quotient, %a
  %status = zext i1 %wrong to i32
  ret i32 %status
}
