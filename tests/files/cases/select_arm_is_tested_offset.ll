; run: O0 O2
; The test is of `%x`. It says nothing of the arm 100, though that is an operand of the sum too.

define i32 @f(i32 %x, i32 %y) noinline {
  %a = add i32 %x, 100
  %c = icmp ult i32 %a, 3
  %m = and i32 %y, 7
  %s = select i1 %c, i32 100, i32 %m
  %q = lshr i32 %s, 5
  ret i32 %q
}

define i32 @main() {
  %r = call i32 @f(i32 -100, i32 1)
  %e = sub i32 %r, 3
  ret i32 %e
}
