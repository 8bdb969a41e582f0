; run: O0 O2
; A thunk passes on all of each vector register.

target triple = "x86_64-unknown-linux-gnu"
@a = global <8 x i32> splat (i32 1)
@target = global ptr @last_lane

define i32 @last_lane(i32 %n, <8 x i32> %v) noinline "target-features"="+avx2" {
  %r = extractelement <8 x i32> %v, i32 7
  ret i32 %r
}

define void @note() noinline {
  call void asm sideeffect "", "~{memory}"()
  ret void
}

define i32 @thunk(i32 %n, ...) noinline "thunk" "target-features"="+avx2" {
  call void @note()
  %f = load volatile ptr, ptr @target
  %r = musttail call i32 (i32, ...) %f(i32 %n, ...)
  ret i32 %r
}
@through = global ptr @thunk

define i32 @main() "target-features"="+avx2" {
  %v = load volatile <8 x i32>, ptr @a
  %f = load volatile ptr, ptr @through
  %r = call i32 %f(i32 0, <8 x i32> %v)
  %s = xor i32 %r, 1
  ret i32 %s
}
