; opt: --passes=combine --explain
; Each rewrite is named, and unnamed values keep their numbers from the input while others come and go.

define i32 @chain(i32 %0) {
  %2 = sub i32 %0, 3
  %3 = add i32 5, %2
  %4 = trunc i32 %3 to i8
  %5 = zext i8 %4 to i32
  %6 = mul i32 %5, 1
  ret i32 %6
}
