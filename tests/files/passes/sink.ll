; opt: --passes=sink

; The product moves. The load may not pass the store.
define i32 @rare(i1 %c, i32 %x, ptr %p, ptr %q) {
entry:
  %product = mul i32 %x, %x
  %loaded = load i32, ptr %p
  store i32 0, ptr %q
  br i1 %c, label %needed, label %exit
needed:
  %r = add i32 %product, %loaded
  ret i32 %r
exit:
  ret i32 0
}

; A chain moves as a whole, and so does a load with no write after it.
define i32 @chain(i1 %c, i32 %x, ptr %p) {
entry:
  %loaded = load i32, ptr %p
  %product = mul i32 %loaded, %x
  %r = udiv i32 %x, %product
  br i1 %c, label %needed, label %exit
needed:
  ret i32 %r
exit:
  ret i32 0
}

; Both sides need the product, so it stays.
define i32 @both_sides(i1 %c, i32 %x) {
entry:
  %r = mul i32 %x, %x
  br i1 %c, label %needed, label %exit
needed:
  ret i32 %r
exit:
  %other = add i32 %r, 1
  ret i32 %other
}

; A phi uses its value on the edge, so the product moves to the end of that way.
define i32 @for_a_phi(i1 %c, i32 %x) {
entry:
  %product = mul i32 %x, %x
  br i1 %c, label %needed, label %exit
needed:
  br label %exit
exit:
  %r = phi i32 [ %product, %needed ], [ 0, %entry ]
  ret i32 %r
}

; What only the last iteration needs leaves the loop.
define i32 @out_of_a_loop(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %r = mul i32 %i, %i
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %r
}

; Nothing moves into a loop.
define void @not_into_a_loop(i32 %x, i32 %n) {
entry:
  %product = mul i32 %x, %x
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  %next = add i32 %i, %product
  br label %test
exit:
  ret void
}

; A volatile load happens on every path.
define i32 @volatile(i1 %c, ptr %p) {
entry:
  %r = load volatile i32, ptr %p
  br i1 %c, label %needed, label %exit
needed:
  ret i32 %r
exit:
  ret i32 0
}

; So does an atomic one.
define i32 @atomic(i1 %c, ptr %p) {
entry:
  %r = load atomic i32, ptr %p acquire, align 4
  br i1 %c, label %needed, label %exit
needed:
  ret i32 %r
exit:
  ret i32 0
}

; The load moves one block, to before the store, and no further.
define i32 @store_on_the_way(i1 %first, i1 %c, ptr %p, ptr %q) {
entry:
  %r = load i32, ptr %p
  br i1 %first, label %middle, label %exit
middle:
  store i32 0, ptr %q
  br i1 %c, label %needed, label %exit
needed:
  ret i32 %r
exit:
  ret i32 0
}

; A call with effects stays.
define i32 @call(i1 %c) {
entry:
  %r = call i32 @effect()
  br i1 %c, label %needed, label %exit
needed:
  ret i32 %r
exit:
  ret i32 0
}

; Nothing moves into a landing pad.
define i32 @not_into_a_pad(i32 %x) personality ptr @personality {
entry:
  %product = mul i32 %x, %x
  %r = invoke i32 @effect() to label %exit unwind label %pad
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  ret i32 %product
exit:
  ret i32 %r
}

declare i32 @effect()
declare i32 @personality(...)

; The step of %i goes past the store. That of %j is needed on the way out before the latch.
define i64 @steps(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next_i, %latch ]
  %j = phi i64 [ 0, %entry ], [ %next_j, %latch ]
  %next_i = add i64 %i, 1
  %next_j = add i64 %j, 2
  br i1 %c, label %latch, label %exit
latch:
  store i64 %i, ptr %p
  %more = icmp ult i64 %next_i, 100
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %next_j
}
