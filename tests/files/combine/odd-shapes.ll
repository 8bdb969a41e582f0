; opt: --passes=combine
; What is valid but rare.

; Minus one has more than 128 bits.
define i256 @wide(i32 %a, i32 %b) {
  %s = call i256 @llvm.scmp.i256.i32(i32 %a, i32 %b)
  %c = icmp slt i32 %a, %b
  %t = select i1 %c, i256 %s, i256 5
  ret i256 %t
}

; No outcome is possible under these guards.
declare void @llvm.assume(i1)

define float @impossible(i32 %a, i32 %b, i32 %c, float %x, float %y) {
  %ab = icmp ult i32 %a, %b
  br i1 %ab, label %l1, label %out
l1:
  %bc = icmp ult i32 %b, %c
  br i1 %bc, label %l2, label %out
l2:
  %ca = icmp ult i32 %c, %a
  br i1 %ca, label %l3, label %out
l3:
  %p = icmp slt i32 %a, %b
  %q = icmp slt i32 %b, %c
  %s = select i1 %q, float %x, float 1.0
  %r = select i1 %p, float %s, float %y
  ret float %r
out:
  ret float 0.0
}

; The result of these calls has to be what is returned.
declare float @callee()

define nofpclass(nan inf norm sub nzero) float @last() {
  %r = musttail call float @callee()
  ret float %r
}

declare float @llvm.experimental.deoptimize.f32(...)

define nofpclass(nan inf norm sub nzero) float @deoptimized() {
  %r = call float (...) @llvm.experimental.deoptimize.f32() [ "deopt"() ]
  ret float %r
}

; A call with a bundle is not copied.
define i32 @f(i1 %c, i32 %a, i32 %b, i32 %d, i32 %e) {
  %l = select i1 %c, i32 %a, i32 0
  %r = select i1 %c, i32 %b, i32 %d
  %m = call i32 @llvm.umax.i32(i32 %l, i32 %r) [ "foo"(i32 %e) ]
  ret i32 %m
}

define i1 @g(float %x, i32 %e) {
  %m = call i1 @llvm.is.fpclass.f32(float %x, i32 264) [ "foo"(i32 %e) ]
  %n = xor i1 %m, true
  ret i1 %n
}
