; opt: --passes=simplifycfg
; Branches, switches and invokes that become simpler, and the conditionals that must not become selects.

; The branch on a constant goes with its dead arm, and the rest becomes one block.
define i32 @constant() {
entry:
  br i1 true, label %yes, label %no
yes:
  br label %join
no:
  call void @effect()
  br label %join
join:
  %r = phi i32 [ 1, %yes ], [ 2, %no ]
  ret i32 %r
}

; Neighbouring cases with one target become a test of a range.
define void @range(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 4, label %then i32 5, label %then i32 6, label %then ]
then:
  call void @effect()
  br label %done
done:
  ret void
}

; A switch on a choice of two constants becomes a branch on the choice.
define i32 @choice(i1 %c) {
entry:
  %x = select i1 %c, i32 1, i32 2
  switch i32 %x, label %other [ i32 1, label %one i32 2, label %two ]
one:
  ret i32 10
two:
  ret i32 20
other:
  ret i32 30
}

; A branch to `unreachable` is never taken, so it goes.
define void @dead_end(i1 %c) {
entry:
  br i1 %c, label %never, label %done
never:
  unreachable
done:
  ret void
}

; The call before this `unreachable` may not return, so the branch stays.
define void @call_before_the_end(i1 %c) {
entry:
  br i1 %c, label %fail, label %done
fail:
  call void @effect()
  unreachable
done:
  ret void
}

; What follows a call that never returns goes.
define i32 @after_noreturn() {
  call void @effect() noreturn
  call void @effect()
  ret i32 1
}

; A store to null is undefined and ends the block, but a volatile one stays.
define void @null_stores() {
  store volatile i32 0, ptr null
  call void @effect()
  store i32 0, ptr null
  ret void
}

; An invoke that cannot unwind becomes a call, and its handler goes.
define i32 @cannot_unwind() personality ptr @personality {
entry:
  invoke void @effect() nounwind to label %done unwind label %pad
done:
  ret i32 0
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  ret i32 1
}

; A clean-up that does something stays.
define void @busy_clean_up() personality ptr @personality {
entry:
  invoke void @effect() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @effect()
  resume { ptr, i32 } %e
}

; A cheap arm runs in any case, and a select picks the result.
define i32 @cheap_arm(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %v = xor i32 %x, 5
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}

; A division may trap, so its branch stays.
define i32 @division(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %v = udiv i32 100, %x
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}

; A load may fault.
define i32 @load(i1 %c, ptr %p) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %v = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}

; A volatile load is an effect, even where it cannot fault.
define i32 @volatile(i1 %c, ptr align 4 dereferenceable(4) %p) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %v = load volatile i32, ptr %p
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}

; A branch that nearly always goes one way costs less than a select.
define i32 @predictable(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join, !prof !{!"branch_weights", i32 1, i32 2000}
arm:
  %v = xor i32 %x, 5
  br label %join
join:
  %r = phi i32 [ %v, %arm ], [ 0, %entry ]
  ret i32 %r
}

; An endless loop stays endless.
define void @endless() {
entry:
  br label %loop
loop:
  br label %loop
}

declare void @effect()
declare i32 @personality(...)
