; select
; Conditions stay in the flags, from the instruction that sets them to the branch or the move that reads them.

; A branch reads the flags, and no boolean is made.
define void @branch(i32 %x, i32 %y, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmp %e*, %e*; jge *
  %c = icmp slt i32 %x, %y
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; Zero is tested without an immediate.
define void @against_zero(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: test %e*, %e*; j*e *
  %c = icmp eq i32 %x, 0
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; A constant on the left changes places, and the condition with it.
define i1 @constant_first(i32 %x) {
  ; x86-64, i686, x86-64 -O0: cmp $7, *; seta %al
  %c = icmp ult i32 7, %x
  ret i1 %c
}

; A byte is compared as a byte, as the bits above it are undefined.
define i1 @bytes(i8 %x, i8 %y) {
  ; x86-64, i686, x86-64 -O0: cmp %*l, %*l; setg %al
  %c = icmp sgt i8 %x, %y
  ret i1 %c
}

; A mask that is only tested is not computed, and is tested at the smallest size.
define void @mask(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: test $0xc, %*l; jne *
  %bits = and i32 %x, 12
  %c = icmp eq i32 %bits, 0
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; The same for a mask in a register.
define void @variable_mask(i32 %x, i32 %y, ptr %p) {
  ; x86-64, i686, x86-64 -O0: test %e*, %e*; jne *
  ; x86-64, i686, x86-64 -O0: no and *
  %bits = and i32 %x, %y
  %c = icmp eq i32 %bits, 0
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; One bit at a variable place needs no shift.
define void @one_bit(i32 %x, i32 %n, ptr %p) {
  ; x86-64, i686, x86-64 -O0: bt %e*, %e*; jae *
  %bit = shl i32 1, %n
  %bits = and i32 %x, %bit
  %c = icmp ne i32 %bits, 0
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; A truncation to `i1` tests the lowest bit only.
define void @lowest_bit(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: test $1, %*l; je *
  %c = trunc i32 %x to i1
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; Both halves of a conjunction branch.
define void @both(i32 %x, i32 %y, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmp $5, *; jle *; cmp $9, *; jae *
  %a = icmp sgt i32 %x, 5
  %b = icmp ult i32 %y, 9
  %c = and i1 %a, %b
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; And of a disjunction, written as a select.
define void @either(i32 %x, i32 %y, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmp $5, *; j*
  ; x86-64, i686, x86-64 -O0: cmp $9, *; j*
  ; x86-64, i686, x86-64 -O0: no set*
  %a = icmp sgt i32 %x, 5
  %b = icmp ult i32 %y, 9
  %c = select i1 %a, i1 true, i1 %b
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; A negation only changes the jump.
define void @negated(i32 %x, i32 %y, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmp %e*, %e*; jl *
  %a = icmp slt i32 %x, %y
  %c = xor i1 %a, true
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; Two bounds are one unsigned comparison.
define void @in_range(i32 %x, ptr %p) {
  ; x86-64, i686: add $0xffffffd0, %e*; cmp $0xa, %e*; jae *
  %a = icmp sge i32 %x, 48
  %b = icmp sle i32 %x, 57
  %c = and i1 %a, %b
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; A branch on overflow follows the addition itself.
define i32 @signed_overflow(i32 %x, i32 %y) {
  ; x86-64, i686: add *, %e*; jo *
  ; x86-64 -O0: j*o *
  ; x86-64 -O0: no set*
  %pair = call { i32, i1 } @llvm.sadd.with.overflow(i32 %x, i32 %y)
  %c = extractvalue { i32, i1 } %pair, 1
  br i1 %c, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  %r = extractvalue { i32, i1 } %pair, 0
  ret i32 %r
}

; An unsigned overflow is the carry.
define i32 @borrow(i32 %x, i32 %y) {
  ; x86-64, i686: sub *, %e*; jb *
  %pair = call { i32, i1 } @llvm.usub.with.overflow(i32 %x, i32 %y)
  %c = extractvalue { i32, i1 } %pair, 1
  br i1 %c, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  %r = extractvalue { i32, i1 } %pair, 0
  ret i32 %r
}

; A signed product sets the overflow flag.
define i32 @signed_product(i32 %x, i32 %y) {
  ; x86-64, i686: imul *, %e*; jo *
  %pair = call { i32, i1 } @llvm.smul.with.overflow(i32 %x, i32 %y)
  %c = extractvalue { i32, i1 } %pair, 1
  br i1 %c, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  %r = extractvalue { i32, i1 } %pair, 0
  ret i32 %r
}

; An unsigned one does so only in the widening form.
define i32 @unsigned_product(i32 %x, i32 %y) {
  ; x86-64, i686: mul *; jo *
  %pair = call { i32, i1 } @llvm.umul.with.overflow(i32 %x, i32 %y)
  %c = extractvalue { i32, i1 } %pair, 1
  br i1 %c, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  %r = extractvalue { i32, i1 } %pair, 0
  ret i32 %r
}

; A call between destroys the flags, so the overflow is saved.
define void @overflow_after_a_call(i32 %x, i32 %y, ptr %p) {
  ; x86-64, i686, x86-64 -O0: add *, %e*; seto %*
  ; x86-64, i686, x86-64 -O0: call*effect*
  ; x86-64, i686, x86-64 -O0: test %*, %*; je *
  %pair = call { i32, i1 } @llvm.sadd.with.overflow(i32 %x, i32 %y)
  %c = extractvalue { i32, i1 } %pair, 1
  call void @effect()
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; Floats are compared so that a NaN fails without a second jump.
define void @float_less(double %x, double %y, ptr %p) {
  ; x86-64: ucomisd %xmm0, %xmm1; jbe *
  ; i686, x86-64 -O0: ucomisd *; jbe *
  ; x86-64, i686, x86-64 -O0: no jp *
  %c = fcmp olt double %x, %y
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; Equality has to ask the parity flag too.
define void @float_equal(double %x, double %y, ptr %p) {
  ; x86-64, i686, x86-64 -O0: ucomisd *; jne *; jp *
  %c = fcmp oeq double %x, %y
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; As a value, it joins two flags.
define i1 @float_unequal(float %x, float %y) {
  ; x86-64, i686, x86-64 -O0: ucomiss *; setne %*; setp %*; or %*, %al
  %c = fcmp une float %x, %y
  ret i1 %c
}

; A NaN is the parity flag alone.
define i1 @is_nan(float %x) {
  ; x86-64, i686, x86-64 -O0: ucomiss *; setp %al; ret
  %c = fcmp uno float %x, %x
  ret i1 %c
}

; A loop tests at its bottom, and has no other jump.
define void @counted_loop(ptr %p, i32 %n) {
  ; x86-64, i686: .L*:; mov %e*, (%*); add $1, %e*; cmp %e*, %e*; jl *
  ; x86-64, i686: no jmp *
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

declare void @effect()

; A choice by an overflow reads the flags that the addition left.
define i32 @saturating(i32 %x, i32 %y) {
  ; x86-64: cmov*
  ; x86-64: no set*
  %r = call i32 @llvm.uadd.sat.i32(i32 %x, i32 %y)
  ret i32 %r
}

declare i32 @llvm.uadd.sat.i32(i32, i32)
