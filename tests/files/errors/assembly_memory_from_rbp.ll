; compile: -O0
; error: frame pointer
; A statement that overwrites `rbp` cannot have an operand in memory that is reached from it.

target triple = "x86_64-unknown-linux-gnu"

define i32 @main() "frame-pointer"="all" {
  %v = alloca i32
  store i32 0, ptr %v
  %r = call i32 asm sideeffect "xor %ebp, %ebp; mov $1, $0", "=r,*m,~{rbp}"(ptr elementtype(i32) %v)
  ret i32 %r
}
