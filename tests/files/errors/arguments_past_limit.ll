; compile: -O0
; error: arguments that take 1 GiB of stack or more
; The second argument has no offset that fits.

target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr byval([1500000000 x i8]) %first, ptr byval(i32) %second) {
  %r = load i32, ptr %second
  ret i32 %r
}
