; run: O0 O2
; Guards: a callee with "no-builtin-strlen" keeps its call of strlen when it is inlined into a caller without it.
; This program's strlen, in assembly, gives 0. main returns 0 when right.
target triple = "x86_64-unknown-linux-gnu"

module asm ".text; .globl strlen; .hidden strlen; strlen: xorl %eax, %eax; retq"

@text = private constant [4 x i8] c"abc\00"

declare hidden i64 @strlen(ptr)

define internal i64 @measure(ptr %text) "no-builtin-strlen" {
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

define i32 @main() {
  %length = call i64 @measure(ptr @text)
  %status = trunc i64 %length to i32
  ret i32 %status
}
