; select
; Calls, their arguments, and tail calls.

; A function of another library is called through the PLT, or on i686 through the GOT.
define i32 @foreign_call() {
  ; x86-64, x86-64 -O0: call foreign@PLT
  ; i686: calll *foreign@GOT(%*)
  ; i686 --relocation-model=static: call foreign@PLT
  call void @foreign()
  ret i32 1
}

; One of this library is called directly.
define i32 @near_call() {
  ; x86-64, i686, x86-64 -O0: call near@PLT
  ; i686: no *_GLOBAL_OFFSET_TABLE_*
  call void @near()
  ret i32 1
}

; `nonlazybind` avoids the PLT.
define i32 @eager_call() {
  ; x86-64, x86-64 -O0: callq *eager@GOTPCREL(%rip)
  call void @eager()
  ret i32 1
}

; A virtual call reads its target from memory.
define i32 @virtual_call(ptr %table) {
  ; x86-64, x86-64 -O0: callq *0x10(%*)
  ; i686: calll *0x10(%*)
  %a = getelementptr i8, ptr %table, i64 16
  %f = load ptr, ptr %a
  call void %f()
  ret i32 1
}

; Six integers go in registers, and the seventh on the stack. On i686 all go there.
define i32 @seven_arguments() {
  ; x86-64, x86-64 -O0: movl $7, (%rsp)
  ; x86-64, x86-64 -O0: mov $1, %edi; mov $2, %esi; mov $3, %edx; mov $4, %ecx
  ; x86-64, x86-64 -O0: mov $5, %r8d; mov $6, %r9d; call seven@PLT
  ; i686: movl $1, (%esp); movl $2, 4(%esp)
  ; i686: movl $7, 0x18(%esp); call seven@PLT
  call void @seven(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7)
  ret i32 1
}

; A variadic callee is told how many vector registers are in use.
define i32 @variadic_call(double %x) {
  ; x86-64, x86-64 -O0: mov $1, %eax; call variadic@PLT
  call void (i32, ...) @variadic(i32 1, double %x)
  ret i32 1
}

; The caller extends what `signext` marks.
define i32 @extended_argument(i8 %x) {
  ; x86-64, i686, x86-64 -O0: movsbl *, %e*
  ; x86-64, i686, x86-64 -O0: call narrow@PLT
  call void @narrow(i8 signext %x)
  ret i32 1
}

; A pair comes back in two registers.
define { i32, i32 } @pair() {
  ; x86-64, i686, x86-64 -O0: mov $1, %eax; mov $2, %edx; ret
  ret { i32, i32 } { i32 1, i32 2 }
}

; The address of a result in memory is returned, and on i686 popped.
define void @in_memory(ptr sret([8 x i32]) %out) {
  ; x86-64: mov %rdi, %rax; ret
  ; i686: ret $4
  store i32 1, ptr %out
  ret void
}

; i686 returns a float on the x87 stack.
define float @float_result(float %x) {
  ; x86-64: addss %xmm0, %xmm0; ret
  ; i686: addss *
  ; i686: flds *
  %r = fadd float %x, %x
  ret float %r
}

; A `stdcall` function pops its arguments.
define x86_stdcallcc i32 @popping(i32 %x, i32 %y) {
  ; i686: mov 8(%esp), %eax; ret $8
  ret i32 %y
}

; Nothing follows a call that does not return.
define void @never_returns() {
  ; x86-64, i686, x86-64 -O0: call stop@PLT
  ; x86-64, i686, x86-64 -O0: no ud2
  call void @stop()
  unreachable
}

; A last call is a jump, but only when optimising.
define i32 @tail(i32 %x) {
  ; x86-64, i686: jmp unary@PLT
  ; x86-64, i686: no call *
  ; x86-64 -O0: call unary@PLT
  %r = call i32 @unary(i32 %x)
  ret i32 %r
}

; `musttail` is a jump at any level.
define i32 @must_tail(i32 %x) {
  ; x86-64, i686, x86-64 -O0, i686 -O0: jmp unary@PLT
  ; x86-64, i686, x86-64 -O0, i686 -O0: no call *
  %r = musttail call i32 @unary(i32 %x)
  ret i32 %r
}

; So is a call through a pointer.
define void @indirect_tail(ptr %f) {
  ; x86-64, i686: jmp *%*
  ; x86-64, i686: no call*
  call void %f()
  ret void
}

; A call that reaches a shared `ret` is a tail call too.
define i32 @tail_in_a_branch(i32 %x) {
  ; x86-64, i686: jmp unary@PLT
  ; x86-64, i686: no call *
entry:
  %c = icmp eq i32 %x, 0
  br i1 %c, label %done, label %more
more:
  %v = call i32 @unary(i32 %x)
  br label %done
done:
  %r = phi i32 [ 7, %entry ], [ %v, %more ]
  ret i32 %r
}

; The callee uses this frame.
define void @frame_in_use() {
  ; x86-64, i686: call takes@PLT
  %slot = alloca i32
  call void @takes(ptr %slot)
  ret void
}

; The callee needs more room for arguments than the caller has provided.
define void @more_arguments() {
  ; x86-64, i686: call seven@PLT
  tail call void @seven(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7)
  ret void
}

; The callee does not extend its result as this function promises to.
define zeroext i8 @result_to_extend() {
  ; x86-64, i686: call byte@PLT; movzbl %al, %eax
  %r = tail call i8 @byte()
  ret i8 %r
}

; The function forbids it.
define void @tail_calls_disabled() "disable-tail-calls"="true" {
  ; x86-64, i686: call near@PLT
  tail call void @near()
  ret void
}

declare void @foreign()
declare hidden void @near()
declare void @eager() nonlazybind
declare hidden void @seven(i32, i32, i32, i32, i32, i32, i32)
declare hidden void @variadic(i32, ...)
declare hidden void @narrow(i8 signext)
declare hidden void @stop() noreturn
declare hidden i32 @unary(i32)
declare hidden void @takes(ptr)
declare hidden i8 @byte()
