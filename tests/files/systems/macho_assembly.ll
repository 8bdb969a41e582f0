; run: O0 O2
; status: 47
; Apple's comments, separators, sections and modifiers, and names with their `_`.
target triple = "arm64-apple-macos13"

module asm ".section __TEXT,__text,regular,pure_instructions"
module asm ".private_extern _sum ; a comment, and no statement"
module asm ".weak_definition _sum"
module asm ".p2align 2"
module asm "_sum: .cfi_startproc"
module asm "adrp x0, Lforty@PAGE %% ldr w0, [x0, Lforty@PAGEOFF]"
module asm "adrp x1, _five@GOTPAGE"
module asm "ldr x1, [x1, _five@GOTPAGEOFF]"
module asm "ldr w1, [x1] %% add w0, w0, w1 %% b _finish"
module asm ".cfi_endproc"
module asm ".section __DATA,__own"
module asm ".p2align 2"
module asm "Lforty: .long 40"
module asm ".subsections_via_symbols"

@five = global i32 5

declare i32 @sum()

define i32 @finish(i32 %sum) {
  %more = call i32 asm "b ${:private}over${:uid} ; skip it\0Abrk #1\0A${:private}over${:uid}: add ${0:w}, ${1:w}, #2", "=r,r"(i32 %sum)
  ret i32 %more
}

define i32 @main() {
  %sum = call i32 @sum()
  ret i32 %sum
}
