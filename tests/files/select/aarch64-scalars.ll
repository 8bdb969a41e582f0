; select
; What AArch64 does in one instruction.

define i64 @shifted_operand(i64 %a, i64 %b) {
  ; aarch64: eor x0, x0, x1, lsr #7; ret
  %shifted = lshr i64 %b, 7
  %r = xor i64 %a, %shifted
  ret i64 %r
}

define i32 @extended_index(ptr %p, i32 %i) {
  ; aarch64: ldr w0, [x0, w1, sxtw #2]; ret
  %wide = sext i32 %i to i64
  %at = getelementptr i32, ptr %p, i64 %wide
  %r = load i32, ptr %at
  ret i32 %r
}

define i64 @pair(ptr %p) {
  ; aarch64: ldp *
  %second = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %second
  %r = sub i64 %a, %b
  ret i64 %r
}

define ptr @post_index(ptr %start) {
  ; aarch64: ldrb *, [*], #1
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %byte = load i8, ptr %p
  %next = getelementptr i8, ptr %p, i64 1
  %ends = icmp eq i8 %byte, 10
  br i1 %ends, label %done, label %loop
done:
  ret ptr %next
}

define i64 @logical_immediate(i64 %a) {
  ; aarch64, aarch64 -O0: and *, x0, #0xff00ff00ff00ff00
  %r = and i64 %a, -71777214294589696
  ret i64 %r
}

define i32 @bit_field(i32 %a) {
  ; aarch64: ubfx w0, w0, #5, #3; ret
  %shifted = lshr i32 %a, 5
  %r = and i32 %shifted, 7
  ret i32 %r
}

define i64 @multiply_add(i64 %a, i64 %b, i64 %c) {
  ; aarch64: madd x0, x0, x1, x2; ret
  %product = mul i64 %a, %b
  %r = add i64 %product, %c
  ret i64 %r
}

define i32 @two_conditions(i32 %a, i32 %b, i32 %c, i32 %d) {
  ; aarch64: cmp *; ccmp *; csinc *
  %first = icmp slt i32 %a, %b
  %second = icmp ne i32 %c, 4
  %both = and i1 %first, %second
  %next = add i32 %d, 1
  %r = select i1 %both, i32 %a, i32 %next
  ret i32 %r
}

declare void @effect()

define void @one_bit(i64 %a) {
  ; aarch64: tb*z *, #40, *
  %bit = and i64 %a, 1099511627776
  %is_clear = icmp eq i64 %bit, 0
  br i1 %is_clear, label %done, label %set
set:
  call void @effect()
  br label %done
done:
  ret void
}

define i32 @exclusive_loop(ptr %p, i32 %x) {
  ; aarch64, aarch64 -O0: ldaxr *; add *; stlxr *; cbnz *
  ; aarch64 --features=+lse: ldaddal *
  ; aarch64 --features=+outline-atomics: b* __aarch64_ldadd4_acq_rel
  %old = atomicrmw add ptr %p, i32 %x seq_cst
  ret i32 %old
}

define void @signed_return() "sign-return-address"="non-leaf" "branch-target-enforcement" "disable-tail-calls"="true" {
  ; aarch64, aarch64 -O0: paciasp
  ; aarch64, aarch64 -O0: autiasp; ret
  call void @effect()
  ret void
}

; Under `preserve_none` a narrow integer goes where C would put it, and takes none of the usual registers.
define preserve_nonecc i64 @after_a_narrow_argument(i8 %narrow, i64 %wide) {
  ; aarch64: mov x0, x20
  ret i64 %wide
}

@own = thread_local global i64 0

; Finding the variable may change the flags, so it comes before the test.
define i64 @choice_of_thread_local(i64 %a, i64 %b) {
  ; aarch64: blr *
  ; aarch64: cs*
  ; aarch64: no csinv *
  %address = ptrtoint ptr @own to i64
  %inverse = xor i64 %address, -1
  %sum = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %a, i64 %b)
  %overflows = extractvalue { i64, i1 } %sum, 1
  %r = select i1 %overflows, i64 0, i64 %inverse
  ret i64 %r
}
