; check
; error: limit
; What cannot be compiled is named, function by function.

define i65537 @too_wide(i65537 %x) {
  ret i65537 %x
}

define void @scalable(ptr %p) {
  store <vscale x 4 x i32> zeroinitializer, ptr %p
  ret void
}

define ppc_fp128 @foreign_float(ppc_fp128 %x) {
  ret ppc_fp128 %x
}

define <32 x i32> @in_zmm(<32 x i32> %x) "target-features"="+avx512f" {
  ret <32 x i32> %x
}

define void @variadic_zmm(ptr %list, ptr %p) "target-features"="+avx512f" {
  %x = va_arg ptr %list, <16 x i32>
  store <16 x i32> %x, ptr %p
  ret void
}
