; opt: --passes=loop-vectorize,loop-deletion,loop-unroll
; A block that cannot be reached may lead into a loop. A `getelementptr` may have no index.

target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %a, i64 %n, i1 %z) noinline {
e:
  br label %l
l:
  %i = phi i64 [0, %e], [%i1, %j]
  %p = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %c = icmp sgt i32 %x, 0
  br i1 %c, label %t, label %j
t:
  %y = mul i32 %x, %x
  br label %j
dead:
  %w = add i32 %w, 1
  %zz = icmp eq i32 %w, 7
  br i1 %zz, label %j, label %dead
j:
  %v = phi i32 [%y, %t], [5, %l], [%w, %dead]
  store i32 %v, ptr %p
  %i1 = add nuw nsw i64 %i, 1
  %d = icmp ult i64 %i1, %n
  br i1 %d, label %l, label %x.
x.:
  ret void
}

define i32 @idle() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br label %latch
dead:
  br label %latch
latch:
  %next = add i32 %i, 1
  %c = icmp ult i32 %next, 1000
  br i1 %c, label %loop, label %out
out:
  ret i32 0
}

define void @no_index(ptr %p, ptr %q) {
entry:
  %e = getelementptr i8, ptr %q
  br label %loop
loop:
  %i = phi ptr [ %p, %entry ], [ %next, %loop ]
  store i8 1, ptr %i
  %next = getelementptr i8, ptr %i, i64 1
  %c = icmp ne ptr %next, %e
  br i1 %c, label %loop, label %out
out:
  ret void
}
