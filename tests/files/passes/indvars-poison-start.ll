; opt: --passes=indvars
; %start is poison if %n is 0, so that %j is below %n does not settle %empty.
@zero = external global i32

define i32 @f(i32 %n, i1 %use) noinline {
entry:
  %start = sub nuw i32 %n, 1
  br label %outer
outer:
  %j = phi i32 [ %start, %entry ], [ %j.next, %latch ]
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %i.next, %inner ]
  %s = phi i32 [ 0, %outer ], [ %s2, %inner ]
  %a = icmp ult i32 %i, %j
  %b = select i1 %use, i1 %a, i1 false
  %bz = zext i1 %b to i32
  %empty = icmp eq i32 %n, 0
  %e = zext i1 %empty to i32
  %s1 = add i32 %s, %bz
  %s2 = add i32 %s1, %e
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, 5
  br i1 %more, label %inner, label %latch
latch:
  %j.next = load volatile i32, ptr @zero
  %again = icmp ult i32 %j.next, %n
  br i1 %again, label %outer, label %exit
exit:
  ret i32 %s2
}
