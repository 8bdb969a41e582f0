; run: O0 O2
; The copy of an argument is aligned, in a frame whose own pointer is not.

target triple = "x86_64-unknown-linux-gnu"
@o = global i64 0

define win64cc void @g(ptr %v) noinline {
  store volatile ptr %v, ptr @o
  ret void
}
@p = global ptr @g
@n = global i64 5

define void @f(i64 %n) noinline "stackrealign" {
  %a = alloca i8, i64 %n
  store volatile i8 0, ptr %a
  %g = load volatile ptr, ptr @p
  call win64cc void %g(<4 x i32> zeroinitializer)
  ret void
}

define i32 @main() {
  call void asm sideeffect "push %rax; mov $$5, %edi; call f; pop %rax", "~{rax},~{rdi},~{rsi},~{rcx},~{rdx},~{memory}"()
  %b = load volatile i64, ptr @o
  call void @f(i64 1)
  %m = and i64 %b, 15
  %r = trunc i64 %m to i32
  ret i32 %r
}
