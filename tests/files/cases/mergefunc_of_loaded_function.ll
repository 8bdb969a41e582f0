; run: O2
; A function whose bytes are read is not only called.
define internal i32 @f(i32 %x) noinline {
  %r = mul i32 %x, %x
  ret i32 %r
}

define internal i32 @g(i32 %x) noinline {
  %r = mul i32 %x, %x
  ret i32 %r
}

define i32 @main(i32 %n) {
  %a = call i32 @f(i32 %n)
  %b = call i32 @g(i32 %n)
  %c = load i8, ptr @g
  %d = load i8, ptr @f
  %e = sub i8 %c, %d
  %z = zext i8 %e to i32
  %s = sub i32 %a, %b
  %t = add i32 %s, %z
  ret i32 %t
}
