; run: O0 O2
; The index is loaded before the statement changes it.

target triple = "x86_64-unknown-linux-gnu"
@i = global i16 0

define void @f(ptr %a, ptr %p) noinline {
  %i = load i16, ptr %p
  %g = getelementptr [8 x i32], ptr %a, i16 %i, i32 1
  call void asm sideeffect "movw $$1, ($1)\0Amovl $$7, $0", "=*&r,r,~{memory}"(ptr elementtype(i32) %g, ptr %p)
  ret void
}
@b = global [32 x i32] zeroinitializer

define i32 @main() {
  call void @f(ptr @b, ptr @i)
  %v = load volatile i32, ptr getelementptr (i32, ptr @b, i64 1)
  %r = sub i32 7, %v
  ret i32 %r
}
