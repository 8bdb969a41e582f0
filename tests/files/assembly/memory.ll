; run: O0 O2
; stdout: 15
; stdout: 22
; stdout: 6
; stdout: 11
; stdout: 3
; stdout: 64
; stdout: 8
; stdout: 7
; stdout: 12
; Operands in memory, symbols, and the x87 stack.
target triple = "x86_64-unknown-linux-gnu"

@pair = dso_local global [2 x i64] [i64 1, i64 2]
@0 = private constant i64 3
@perthread = thread_local global i64 63

define i32 @main() {
  %slot = alloca i64
  store i64 10, ptr %slot
  call void asm "addq $$5, $0", "=*m,*m"(ptr elementtype(i64) %slot, ptr elementtype(i64) %slot)
  %a = load i64, ptr %slot
  call void @show(i64 %a)
  call void asm "lock; addq $1, ${0:H}", "=*m,er,~{memory}"(ptr elementtype([2 x i64]) @pair, i64 20)
  %b = load i64, ptr getelementptr (i64, ptr @pair, i64 1)
  call void @show(i64 %b)
  call void asm "inc $0", "=*rm,0"(ptr elementtype(i64) %slot, i64 5)
  %c = load i64, ptr %slot
  call void @show(i64 %c)
  %d = call i64 asm inteldialect "mov $0, qword ptr $1", "=r,m"(i64 11)
  call void @show(i64 %d)
  %e = call i64 asm "movq ${1:c}(%rip), $0", "=r,i"(ptr @0)
  call void @show(i64 %e)
  %own = call ptr @llvm.threadlocal.address(ptr @perthread)
  call void asm "incq $0", "=*m,*m"(ptr elementtype(i64) %own, ptr elementtype(i64) %own)
  %f = load i64, ptr %own
  call void @show(i64 %f)

  %root = call x86_fp80 asm "fsqrt", "={st},0"(x86_fp80 0xK40058000000000000000)
  %g = fptosi x86_fp80 %root to i64
  call void @show(i64 %g)
  call void asm sideeffect alignstack "call ${0:P}", "s,{di},~{ax},~{cx},~{dx},~{si},~{di},~{r8},~{r9},~{r10},~{r11},~{memory}"(ptr @show, i64 7)
  %scaled = call double asm "fscale", "={st},0,{st(1)}"(double 3.0, double 2.0)
  %h = fptosi double %scaled to i64
  call void @show(i64 %h)
  ret i32 0
}

declare i32 @printf(ptr, ...)
@format = private constant [5 x i8] c"%ld\0A\00"

define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
