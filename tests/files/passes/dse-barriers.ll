; opt: --passes=dse
; What may stand between a write and the one that overwrites it.

; The first store goes, as the load between is from another object.
define i32 @unrelated_load(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  %r = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %r
}

; This load may read it, so it stays.
define i32 @aliased_load(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %r = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %r
}

; A `memset` covers the store, which goes.
define void @covered(ptr %p) {
  %a = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %a
  call void @llvm.memset(ptr %p, i8 0, i64 16, i1 false)
  ret void
}

; A narrower store does not cover it.
define void @partly_covered(ptr %p) {
  store i32 1, ptr %p
  store i16 2, ptr %p
  ret void
}

; Both ways overwrite the first store, so it goes.
define void @on_both_ways(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %yes, label %no
yes:
  store i32 2, ptr %p
  ret void
no:
  store i32 3, ptr %p
  ret void
}

; One way does not, so it stays.
define void @on_one_way(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %yes, label %no
yes:
  store i32 2, ptr %p
  ret void
no:
  ret void
}

; A volatile store stays.
define void @volatile(ptr %p) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}

; So does a volatile `memset` of a slot that is about to die.
define void @wiped() {
  %secret = alloca [16 x i8]
  call void @llvm.memset(ptr %secret, i8 0, i64 16, i1 true)
  ret void
}

; A release lets another thread read the first store, so it stays.
define void @released(ptr %p, ptr %flag) {
  store i32 1, ptr %p
  store atomic i32 1, ptr %flag release, align 4
  store i32 2, ptr %p
  ret void
}

; The call reads nothing, but a handler sees the first store if it unwinds.
define void @may_unwind(ptr %p) {
  store i32 1, ptr %p
  call void @effect() memory(none) willreturn
  store i32 2, ptr %p
  ret void
}

; This call is sure to return, so the first store goes.
define void @sure_to_return(ptr %p) {
  store i32 1, ptr %p
  call void @effect() memory(none) nounwind willreturn
  store i32 2, ptr %p
  ret void
}

; The store in the loop is to a new address each time, and only the last is overwritten. So it stays.
define void @in_a_loop(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr i32, ptr %p, i32 %i
  store i32 1, ptr %a
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  store i32 2, ptr %a
  ret void
}

declare void @effect()
