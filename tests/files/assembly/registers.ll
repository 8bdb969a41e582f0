; run: O0 O2
; stdout: 42
; stdout: 7
; stdout: 513
; stdout: 1
; stdout: 0
; stdout: 30
; stdout: 4611686018427387904
; stdout: 9
; stdout: 105
; stdout: 77
; stdout: -5
; stdout: 18
; stdout: 5
; stdout: 4
; stdout: 2
; Ties, early clobbers, modifiers, flags, both syntaxes, and operands that cross from one bank to another.
target triple = "x86_64-unknown-linux-gnu"

define i32 @main() {
  %sum = call i64 asm "addq $2, $0", "=r,0,ri,~{flags}"(i64 40, i64 2)
  call void @show(i64 %sum)
  %early = call i64 asm "movq $$49, $0; subq $1, $0", "=&r,r"(i64 %sum)
  call void @show(i64 %early)
  %swapped = call i64 asm "xchgb ${0:h}, ${0:b}", "=Q,0"(i64 258)
  call void @show(i64 %swapped)

  %flags = call { i8, i64 } asm "cmpq $3, $2", "={@cca},={@ccz},r,r"(i64 %sum, i64 %early)
  %above = extractvalue { i8, i64 } %flags, 0
  %wide = zext i8 %above to i64
  call void @show(i64 %wide)
  %equal = extractvalue { i8, i64 } %flags, 1
  call void @show(i64 %equal)

  %intel = call i64 asm inteldialect "lea ${0:k}, [$1 + 2*$1 + $2] // a comment", "=r,r,i"(i64 %early, i32 9)
  call void @show(i64 %intel)
  %bits = call i64 asm "addsd $0, $0", "=x,0"(double 1.0)
  call void @show(i64 %bits)
  %variant = call i64 asm "$(movq $1, $0$|mov $0, $1$)", "=r|r,I|r"(i64 9)
  call void @show(i64 %variant)

  ; Every register that can be handed out, and a value that has to survive them.
  %all = call i64 asm "add $2,$0; add $3,$0; add $4,$0; add $5,$0; add $6,$0; add $7,$0; add $8,$0; add $9,$0; add $10,$0; add $11,$0; add $12,$0; add $13,$0; add $14,$0; add $15,$0",
    "=r,0,r,r,r,r,r,r,r,r,r,r,r,r,r,rm"(i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 %early, i64 8, i64 %variant, i64 10, i64 11, i64 12, i64 13, i64 14)
  call void @show(i64 %all)
  %kept = call i64 @keeps_frame(i64 77)
  call void @show(i64 %kept)
  %negated = call i64 asm "movq $$${1:n}, $0", "=r,n"(i64 5)
  call void @show(i64 %negated)
  %high = call i8 asm "addb %ah, %ah", "={ah},{ah}"(i8 9)
  %high.wide = zext i8 %high to i64
  call void @show(i64 %high.wide)
  %count = call i64 asm "xor ${0:k}, ${0:k}\0A.p2align 5\0A.Lagain${:uid}: inc $0; cmp $$5, $0; jne .Lagain${:uid}", "=r"()
  call void @show(i64 %count)

  %product = call i128 asm "mulq $2", "=A,{ax},r"(i64 -1, i64 %count)
  %upper = lshr i128 %product, 64
  %upper.word = trunc i128 %upper to i64
  call void @show(i64 %upper.word)
  %both = call { i128, i64 } asm "lea -2(%rdx), $1", "=A,=r,0"(i128 %product)
  %less = extractvalue { i128, i64 } %both, 1
  call void @show(i64 %less)
  ret i32 0
}

define i64 @keeps_frame(i64 %value) noinline "frame-pointer"="all" {
  %slot = alloca i64
  store volatile i64 %value, ptr %slot
  call void asm sideeffect "xor %ebp, %ebp; xor %ebx, %ebx", "~{rbp},~{bx},~{xmm17},~{k1},~{memory}"()
  %again = load volatile i64, ptr %slot
  ret i64 %again
}

declare i32 @printf(ptr, ...)
@format = private constant [5 x i8] c"%ld\0A\00"

define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
