; opt: --passes=gvn,dce
; Loads that only some paths need.
target datalayout = "e-i64:64-n8:16:32:64"

declare void @grow(ptr)
declare i32 @personality(...)

; x[i] = x[i - 1] + 1 loads once, before the loop.
define void @recurrence(ptr %x, i64 %start) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %start, %entry ], [ %next, %loop ]
  %here = getelementptr i32, ptr %x, i64 %i
  %before = getelementptr i8, ptr %here, i64 -4
  %old = load i32, ptr %before
  %new = add i32 %old, 1
  store i32 %new, ptr %here
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; With a step of two, the element before is not the one that was stored.
define void @wider_step(ptr %x) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %here = getelementptr i32, ptr %x, i64 %i
  %before = getelementptr i8, ptr %here, i64 -4
  %old = load i32, ptr %before
  store i32 %old, ptr %here
  %next = add i64 %i, 2
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; What was only loaded is loaded again, so that the loop can be vectorised.
define void @neighbours(ptr noalias %x, ptr %out) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %x, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %p, i64 4
  %a = load i32, ptr %p
  %b = load i32, ptr %next
  %more = icmp ult i32 %a, %b
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The capacity stays in a register, and is loaded again on a new edge after the call.
define void @side_path(ptr noalias align 8 dereferenceable(8) %vector) personality ptr @personality {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %capacity = load i64, ptr %vector, !noundef !{}
  %is_full = icmp eq i64 %i, %capacity
  br i1 %is_full, label %full, label %latch
full:
  invoke void @grow(ptr %vector) to label %latch unwind label %pad
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
exit:
  ret void
}

; The last call may free this one.
define void @may_be_freed(ptr align 8 dereferenceable(8) %vector) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %capacity = load i64, ptr %vector
  %is_full = icmp eq i64 %i, %capacity
  br i1 %is_full, label %full, label %latch
full:
  call void @grow(ptr %vector)
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; x[i + 1] = x[i], with elements of one size but two types.
define void @next_element(ptr %x) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %here = getelementptr i32, ptr %x, i64 %i
  %old = load i32, ptr %here
  %new = add i32 %old, 1
  %next = add i64 %i, 1
  %after = getelementptr [4 x i8], ptr %x, i64 %next
  store i32 %new, ptr %after
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The first two addresses are one.
define void @strides(ptr %x, i64 %i) {
  %a = getelementptr i32, ptr %x, i64 %i
  %b = getelementptr [4 x i8], ptr %x, i64 %i
  %c = getelementptr i16, ptr %x, i64 %i
  call void @grow(ptr %a)
  call void @grow(ptr %b)
  call void @grow(ptr %c)
  ret void
}
