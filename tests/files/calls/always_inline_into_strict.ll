; run: O0 O2
; The callee has no floats to be strict about, and no other definition.

define available_externally i32 @twice(i32 %x) alwaysinline {
  %r = shl i32 %x, 1
  ret i32 %r
}

define i32 @main() strictfp {
  %r = call i32 @twice(i32 0) strictfp
  ret i32 %r
}
