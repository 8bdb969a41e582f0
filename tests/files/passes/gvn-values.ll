; opt: --passes=gvn
; Repeated computations, and what dominating branches say.

; The second sum gives way to the first, which loses the `nsw` that the second lacks.
define void @flags(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %x, %y
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; `x < y` is `y > x`, so one comparison goes. `x - y` is not `y - x`, so both differences stay.
define void @exchanged(i32 %x, i32 %y) {
  %less = icmp slt i32 %x, %y
  %greater = icmp sgt i32 %y, %x
  %a = sub i32 %x, %y
  %b = sub i32 %y, %x
  call void (...) @use(i1 %less, i1 %greater, i32 %a, i32 %b)
  ret void
}

; Neither product dominates the other, so both stay.
define i32 @siblings(i1 %c, i32 %x) {
entry:
  br i1 %c, label %yes, label %no
yes:
  %a = mul i32 %x, %x
  ret i32 %a
no:
  %b = mul i32 %x, %x
  ret i32 %b
}

; Equal phis of one block become one.
define void @phis(i1 %c, i32 %x) {
entry:
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %a = phi i32 [ 0, %entry ], [ %x, %other ]
  %b = phi i32 [ 0, %entry ], [ %x, %other ]
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; A call that touches no memory is made once. One that may is made twice.
define void @calls(i32 %x) {
  %a = call i32 @pure(i32 %x)
  %b = call i32 @pure(i32 %x)
  %c = call i32 @impure(i32 %x)
  %d = call i32 @impure(i32 %x)
  call void (...) @use(i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

; Two slots are two objects, however alike.
define void @slots() {
  %a = alloca i32
  %b = alloca i32
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; Each case knows its constant, so the first returns 8. The default knows none.
define i32 @case(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 7, label %seven ]
seven:
  %r = add i32 %x, 1
  ret i32 %r
other:
  ret i32 %x
}

; Two cases lead to one block, so `%x` is neither constant there.
define i32 @shared_case(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 7, label %either i32 9, label %either ]
either:
  ret i32 %x
other:
  ret i32 0
}

; An assumption settles the test after it, which becomes true.
define i1 @assumed(i32 %x) {
  %small = icmp ult i32 %x, 10
  call void @llvm.assume(i1 %small)
  %r = icmp ult i32 %x, 20
  ret i1 %r
}

; What is not negative is divided without a sign. On the other side the division stays signed.
define i32 @sign_known(i32 %x) {
entry:
  %c = icmp sgt i32 %x, -1
  br i1 %c, label %yes, label %no
yes:
  %a = sdiv i32 %x, 7
  ret i32 %a
no:
  %b = sdiv i32 %x, 7
  ret i32 %b
}

; Equal pointers may belong to different objects, so `%p` is not replaced.
define i32 @equal_pointers(ptr %p) {
entry:
  %c = icmp eq ptr %p, @variable
  br i1 %c, label %yes, label %no
yes:
  %r = load i32, ptr %p
  ret i32 %r
no:
  ret i32 0
}

; What equals zero may be negative zero, so `%x` is not replaced.
define double @equal_floats(double %x) {
entry:
  %c = fcmp oeq double %x, 0.0
  br i1 %c, label %yes, label %no
yes:
  ret double %x
no:
  ret double 1.0
}

; A pointer that was written through is not null, so the result is false.
define i1 @dereferenced(ptr %p) {
  store i32 0, ptr %p
  %r = icmp eq ptr %p, null
  ret i1 %r
}

; Where null is an address like any other, the test stays.
define i1 @null_is_valid(ptr %p) null_pointer_is_valid {
  store i32 0, ptr %p
  %r = icmp eq ptr %p, null
  ret i1 %r
}

@variable = external global i32

declare void @use(...)
declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @impure(i32)
