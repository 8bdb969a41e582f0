; opt: --passes=dce

; A chain that nothing uses goes, although it divides.
define i32 @chain(i32 %x, i32 %y) {
  %sum = add i32 %x, %y
  %quotient = udiv i32 %sum, %y
  ret i32 %x
}

; A cycle of phis that only feeds itself goes. The loop stays.
define void @cycle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %more = add i32 %total, %i
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A plain load and a slot go.
define void @load_and_slot(ptr %p) {
  %slot = alloca i32
  %v = load i32, ptr %p
  ret void
}

; Volatile and ordered loads stay, with the address that they need.
define void @ordered_loads(ptr %p) {
  %a = getelementptr i8, ptr %p, i64 4
  %v = load volatile i32, ptr %a
  %w = load atomic i32, ptr %p acquire, align 4
  ret void
}

; Whatever writes or orders memory stays, even if its result is unused.
define void @writes(ptr %p, i32 %x) {
  %double = shl i32 %x, 1
  store i32 %double, ptr %p
  %old = atomicrmw add ptr %p, i32 1 monotonic
  %pair = cmpxchg ptr %p, i32 0, i32 1 monotonic monotonic
  fence acquire
  ret void
}

; A call that only reads, and is sure to return, goes.
define void @harmless_call() {
  %r = call i32 @callee() memory(read) nounwind willreturn
  ret void
}

; Each of these calls lacks one of those promises, and stays.
define void @other_calls() {
  %writes = call i32 @callee() nounwind willreturn
  %unwinds = call i32 @callee() memory(none) willreturn
  %spins = call i32 @callee() memory(none) nounwind
  ret void
}

; Assembly with `sideeffect` stays.
define void @assembly() {
  %r = call i32 asm sideeffect "", "=r"() memory(none) nounwind willreturn
  ret void
}

; `va_arg` advances its list, so it stays.
define void @skipped_argument(ptr %list) {
  %skipped = va_arg ptr %list, i32
  ret void
}

; A function that is not to be optimised keeps its dead code.
define void @not_optimised(i32 %x) noinline optnone {
  %sum = add i32 %x, 1
  ret void
}

declare i32 @callee()
