; run: O0 O2
; The load is a `cmpxchg16b`, so the table cannot become a constant.

target triple = "x86_64-unknown-linux-gnu"
@t = internal global [2 x i128] [i128 5, i128 6], align 16

define i32 @main(i32 %n) "target-features"="+cx16" {
  %p = getelementptr i128, ptr @t, i32 %n
  %v = load atomic i128, ptr %p unordered, align 16
  %c = icmp ne i128 %v, 6
  %r = zext i1 %c to i32
  ret i32 %r
}
