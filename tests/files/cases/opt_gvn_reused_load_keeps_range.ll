; run: O0 O2
; Fault: a load whose range holds only on one path is reused for a load that promises nothing, or is speculated with its promise
; main returns 0 when right, else the number of the first failing case.

@tag = global i8 7
@no = global i1 false
define i32 @reuse(ptr %p, i1 %c) noinline {
entry:
  %narrow = load i8, ptr %p, !range !0
  br i1 %c, label %test, label %join
test:
  %z = icmp eq i8 %narrow, 0
  br i1 %z, label %clear, label %join
clear:
  store i8 1, ptr %p
  br label %join
join:
  %any = load i8, ptr %p
  %is = icmp eq i8 %any, 7
  %r = select i1 %is, i32 0, i32 1
  ret i32 %r
}
define i32 @hoist(ptr dereferenceable(1) %p, i1 %c, i32 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %sum2, %latch ]
  br i1 %c, label %flag, label %latch
flag:
  %b = load i8, ptr %p, !range !0, !noundef !1
  %w = zext i8 %b to i32
  br label %latch
latch:
  %add = phi i32 [ %w, %flag ], [ 0, %loop ]
  %sum2 = add i32 %sum, %add
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  %any = load i8, ptr %p
  %is = icmp eq i8 %any, 7
  %r = select i1 %is, i32 %sum2, i32 2
  ret i32 %r
}
define i32 @main() {
  %c = load volatile i1, ptr @no
  %a = call i32 @reuse(ptr @tag, i1 %c)
  %b = call i32 @hoist(ptr @tag, i1 %c, i32 50)
  %oka = icmp eq i32 %a, 0
  %r = select i1 %oka, i32 %b, i32 1
  ret i32 %r
}
!0 = !{i8 0, i8 2}
!1 = !{}

