; select

declare void @other()

; A constant is loaded once, and the count sets the flags itself.
define void @constant(ptr %p, i64 %n) {
  ; x86-64: movups *(%rip), %xmm0
  ; x86-64: paddd %xmm0, *
  ; x86-64: add $*ff, *; jne *
entry:
  br label %loop
loop:
  %left = phi i64 [%n, %entry], [%next, %loop]
  %a = load volatile <4 x i32>, ptr %p
  %r = add <4 x i32> %a, splat (i32 5)
  store volatile <4 x i32> %r, ptr %p
  %next = add i64 %left, -1
  %done = icmp eq i64 %next, 0
  br i1 %done, label %after, label %loop
after:
  ret void
}

define void @large_number(ptr %p, i64 %n) {
  ; x86-64: movabs *
  ; x86-64: mov (%rdi), *; xor *
entry:
  br label %loop
loop:
  %left = phi i64 [%n, %entry], [%next, %loop]
  %a = load volatile i64, ptr %p
  %r = xor i64 %a, 81985529216486895
  store volatile i64 %r, ptr %p
  %next = add i64 %left, -1
  %done = icmp eq i64 %next, 0
  br i1 %done, label %after, label %loop
after:
  ret void
}

; A call would overwrite its register.
define void @constant_beside_a_call(ptr %p, i64 %n) {
  ; x86-64: paddd *(%rip), *
entry:
  br label %loop
loop:
  %left = phi i64 [%n, %entry], [%next, %loop]
  %a = load volatile <4 x i32>, ptr %p
  %r = add <4 x i32> %a, splat (i32 5)
  store volatile <4 x i32> %r, ptr %p
  call void @other()
  %next = add i64 %left, -1
  %done = icmp eq i64 %next, 0
  br i1 %done, label %after, label %loop
after:
  ret void
}

; The upper halves are cleared only where they may have been used.
define void @clears_once(ptr %p) {
  ; x86-64-v3: vzeroupper; call *; add *; jmp *
  store <8 x i32> splat (i32 5), ptr %p
  call void @other()
  call void @other()
  ret void
}

define i64 @signs_are_whole(<16 x i8> %a) {
  ; x86-64: pmovmskb %xmm0, %eax; ret
  %m = icmp slt <16 x i8> %a, zeroinitializer
  %b = bitcast <16 x i1> %m to i16
  %r = zext i16 %b to i64
  ret i64 %r
}
