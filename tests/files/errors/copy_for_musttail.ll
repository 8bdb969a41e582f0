; compile: -O0
; error: passed as the address of a copy
; The copy would be in the frame that the call leaves.

target triple = "x86_64-unknown-linux-gnu"
define win64cc i32 @g(ptr %v) noinline {
  %a = alloca [64 x i32]
  store volatile [64 x i32] zeroinitializer, ptr %a
  %x = load volatile i32, ptr %v
  ret i32 %x
}
@p = global ptr @g

define win64cc i32 @f(<4 x i32> %v) noinline {
  %g = load volatile ptr, ptr @p
  %r = musttail call win64cc i32 %g(<4 x i32> %v)
  ret i32 %r
}

