; run: O0 O2
; status: 12
; `@add` has no meaning out of line, so it must not be compiled there. `@five` must, because its address is kept.
target triple = "x86_64-unknown-linux-gnu"
@kept = global ptr @five

define internal i32 @add(i32 %value, i32 %immediate) alwaysinline {
  %sum = call i32 asm "addl $2, $0", "=r,0,i,~{flags}"(i32 %value, i32 %immediate)
  ret i32 %sum
}

define internal i32 @five() alwaysinline {
  %sum = call i32 @add(i32 2, i32 3)
  ret i32 %sum
}

define i32 @main() {
  %callee = load volatile ptr, ptr @kept
  %five = call i32 %callee()
  %sum = call i32 @add(i32 %five, i32 7)
  ret i32 %sum
}
