; run: O2
; status: 1
; The test at the latch is poison and never reached, so its count does not show that %n is at least 1.
@zero = global i32 0
declare i32 @llvm.umin.i32(i32, i32)

define i32 @f(i32 %n, i32 %x, i32 %k, ptr %stop) noinline {
entry:
  %k1 = or i32 %k, 1
  %top = sub nuw i32 %n, %k1            ; poison if n is 0
  %start = call i32 @llvm.umin.i32(i32 %x, i32 %top)
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %i.next, %latch ]
  %a = phi i32 [ 0, %entry ], [ %a.next, %latch ]
  %b = phi i32 [ %n, %entry ], [ %b.next, %latch ]
  %same = icmp uge i32 %a, %b           ; true if n is 0
  store volatile i1 %same, ptr @seen
  %s = load volatile i32, ptr %stop
  %leave = icmp eq i32 %s, 0
  br i1 %leave, label %exit, label %latch
latch:
  %a.next = add nuw i32 %a, 1
  %b.next = add nuw i32 %b, 1
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  %r = load volatile i1, ptr @seen
  %z = zext i1 %r to i32
  ret i32 %z
}

@seen = global i1 false

define i32 @main() {
  %n = load volatile i32, ptr @zero
  %r = call i32 @f(i32 %n, i32 %n, i32 %n, ptr @zero)
  ret i32 %r
}
