; check
; error: `%ghost` is never defined
; Reading goes on after an error, and a value whose definition is wrong causes no more of them.
define i32 @f(i32 %x, ptr %p) {
entry:
  %a = addd i32 %x, 1
  %b = add i64 %x, 2
  %c = load i32 %p
  switch i32 %a, label %done [
    i32 1 label %done
    i32 2, label %done
  ]
done:
  %a = add i32 %c, %ghost
  ret i32 %a
}

define i8 @g() {
  %a = add i8 %late, 1
  %late = add i8 1, 1
  ret i8 %a
}
