; opt: --passes=inline,simplifycfg,licm,gvn,dce
; What `noalias` promises of one call still holds when that is inlined, and holds of no more than that one call.
target datalayout = "e-i64:64-n8:16:32:64"

declare void @unknown()
declare void @keep(ptr)
declare i32 @setjmp(ptr) returns_twice

define internal i32 @store_between(ptr noalias %p, ptr %q) {
  %first = load i32, ptr %p
  store i32 1, ptr %q
  %second = load i32, ptr %p
  %r = add i32 %first, %second
  ret i32 %r
}

; One load is left.
define i32 @once(ptr %p, ptr %q) {
  %r = call i32 @store_between(ptr %p, ptr %q)
  ret i32 %r
}

; The second call may store to what the first loaded, so the last load stays.
define i32 @twice(ptr %p, ptr %q, ptr %r) {
  %a = call i32 @store_between(ptr %p, ptr %q)
  %b = call i32 @store_between(ptr %q, ptr %r)
  %c = load i32, ptr %p
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

; Beside `setjmp`, the call may run again with no edge to show it.
define i32 @beside_setjmp(ptr %p, ptr %q) {
  %jumped = call i32 @setjmp(ptr null)
  %r = call i32 @store_between(ptr %p, ptr %q)
  ret i32 %r
}

define internal i32 @call_between(ptr noalias %p) {
  store i32 1, ptr %p
  call void @unknown()
  %r = load i32, ptr %p
  ret i32 %r
}

; No call can reach what the parameter points to.
define i32 @private(ptr %p) {
  %r = call i32 @call_between(ptr %p)
  ret i32 %r
}

define internal i32 @lets_it_escape(ptr noalias %p, ptr %cell) {
  call void @keep(ptr %p)
  store i32 1, ptr %p
  %q = load ptr, ptr %cell
  store i32 2, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; The pointer from memory may be based on the parameter.
define i32 @escaped(ptr %p, ptr %cell) {
  %r = call i32 @lets_it_escape(ptr %p, ptr %cell)
  ret i32 %r
}

define internal void @fill(ptr %to, ptr noalias %from) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %value = load i32, ptr %from
  %at = getelementptr i32, ptr %to, i64 %i
  store i32 %value, ptr %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The load leaves the inner loop. Its scope starts anew in the outer one, so it stays in that.
define void @in_a_loop(ptr %rows, ptr %from) {
entry:
  br label %loop
loop:
  %row = phi ptr [ %rows, %entry ], [ %next, %loop ]
  call void @fill(ptr %row, ptr %from)
  %next = getelementptr i32, ptr %row, i64 100
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define internal void @shift(ptr noalias %to, ptr noalias %from) {
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  ret void
}

define internal void @holds_a_scope(ptr %to, ptr %from) {
  call void @shift(ptr %to, ptr %from)
  ret void
}

; A scope that held for a whole call holds for one iteration once that call is in a loop.
define void @inlined_again(ptr %to, ptr %from) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %to, %entry ], [ %next, %loop ]
  call void @holds_a_scope(ptr %at, ptr %from)
  %next = getelementptr i32, ptr %at, i64 1
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
