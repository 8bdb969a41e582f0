; run: O0 O2
; The call asks to be inlined, and there is no other definition.

target triple = "x86_64-unknown-linux-gnu"

define available_externally i32 @c() {
  ret i32 0
}

define i32 @main() {
  %r = call i32 @c() alwaysinline
  ret i32 %r
}
