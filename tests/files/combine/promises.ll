; opt: --passes=combine
; Each function would be folded wrongly by trusting a flag that is dropped, or a value that is not read.

; Both arms are zero only because of the `nuw`, or the `nsw`.
define i32 @f(i32 noundef %x, i32 noundef %y) {
  %c = icmp eq i32 %x, 0
  %s = sub nuw i32 %x, %y
  %r = select i1 %c, i32 0, i32 %s
  ret i32 %r
}

define i1 @g(i32 noundef %x, i32 noundef %y) {
  %c = icmp eq i32 %x, %y
  %s = add nsw i32 %x, 1
  %d = icmp sgt i32 %s, %y
  %r = select i1 %c, i1 true, i1 %d
  ret i1 %r
}

define i32 @h(i32 noundef %x, i32 noundef %y, i32 noundef %z) {
  %c = icmp eq i32 %y, %z
  %s = mul nsw i32 %x, %y
  %d = sdiv i32 %s, %z
  %r = select i1 %c, i32 %x, i32 %d
  ret i32 %r
}

; A product quiets a signalling NaN, and may lose the sign of a zero.
define float @product(float noundef %x, float noundef %y) {
  %c = fcmp oeq float %x, 1.0
  %m = fmul float %y, %x
  %r = select i1 %c, float %y, float %m
  ret float %r
}

define float @product_nsz(float noundef %x, float noundef %y) {
  %c = fcmp oeq float %x, 1.0
  %m = fmul nsz float %y, %x
  %r = select i1 %c, float %y, float %m
  ret float %r
}

; `%a` is poison wherever `%d` is true.
define i1 @unread(i8 %x, i8 %y) {
  %b = icmp slt i8 %x, %y
  %c = icmp ult i8 %x, %y
  %a = icmp samesign ult i8 %x, %y
  %d = xor i1 %b, %c
  %i = xor i1 %a, %b
  %r = select i1 %d, i1 true, i1 %i
  ret i1 %r
}

; The comparison does not flush a denormal, and the call does.
define i1 @flushed(float %x) "denormal-fp-math"="preserve-sign,ieee" {
  %c = call float @llvm.canonicalize.f32(float %x)
  %r = fcmp oeq float %c, 0.0
  ret i1 %r
}
