; run: O0 O2
; The step is poison, but the first iteration has not taken it.

define i32 @f(i32 %t, i32 %u, ptr %p, ptr %q) noinline {
entry:
  %a = sub nuw i32 %t, %u
  %s = lshr i32 %a, 1
  br label %loop
loop:
  %i = phi i32 [ %t, %entry ], [ %next, %loop ]
  %c = icmp uge i32 %i, %u
  %z = zext i1 %c to i32
  store volatile i32 %z, ptr %q
  %next = add nuw i32 %i, %s
  %v = load volatile i32, ptr %p
  %d = icmp eq i32 %v, 0
  br i1 %d, label %out, label %loop
out:
  ret i32 %z
}

define i32 @main() {
  %p = alloca i32
  %q = alloca i32
  store i32 0, ptr %p
  %r = call i32 @f(i32 3, i32 10, ptr %p, ptr %q)
  ret i32 %r
}
