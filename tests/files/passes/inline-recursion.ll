; opt: -O2
; A small walk of a tree takes in its own body, once. A chain of single calls gains nothing by that.

define i32 @fibonacci(i32 %n) {
entry:
  %is_small = icmp ult i32 %n, 2
  br i1 %is_small, label %small, label %large
small:
  ret i32 %n
large:
  %one_less = add i32 %n, -1
  %a = call i32 @fibonacci(i32 %one_less)
  %two_less = add i32 %n, -2
  %b = call i32 @fibonacci(i32 %two_less)
  %r = add i32 %a, %b
  ret i32 %r
}

define i32 @chain(i32 %n) {
entry:
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %done, label %more
more:
  %less = lshr i32 %n, 1
  %rest = call i32 @chain(i32 %less)
  %r = sub i32 %n, %rest
  ret i32 %r
done:
  ret i32 0
}
