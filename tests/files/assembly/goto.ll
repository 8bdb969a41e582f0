; run: O0 O2
; stdout: 11
; stdout: 102
; stdout: 1003
; stdout: 5
; Outputs and phis have their values on every edge of a `callbr`, and a label may be kept in another section.
target triple = "x86_64-unknown-linux-gnu"

define i64 @choose(i64 %x) noinline {
entry:
  %y = callbr i64 asm "inc $0; cmp $$2, $0; je ${2:l}; ja ${3:l}", "=r,0,!i,!i"(i64 %x) to label %low [label %two, label %join]
low:
  br label %join
two:
  br label %join
join:
  %base = phi i64 [ 10, %low ], [ 100, %two ], [ 1000, %entry ]
  %sum = add i64 %base, %y
  ret i64 %sum
}

define i64 @through_table() noinline {
  callbr void asm ".pushsection .rodata; .balign 4; 1: .long ${0:l} - .; .popsection; lea 1b(%rip), %rax; movslq (%rax), %rcx; add %rcx, %rax; jmp *%rax",
    "!i,~{ax},~{cx}"() to label %missed [label %reached]
missed:
  ret i64 0
reached:
  ret i64 5
}

define i32 @main() {
  %a = call i64 @choose(i64 0)
  call void @show(i64 %a)
  %b = call i64 @choose(i64 1)
  call void @show(i64 %b)
  %c = call i64 @choose(i64 2)
  call void @show(i64 %c)
  %d = call i64 @through_table()
  call void @show(i64 %d)
  ret i32 0
}

declare i32 @printf(ptr, ...)
@format = private constant [5 x i8] c"%ld\0A\00"

define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
