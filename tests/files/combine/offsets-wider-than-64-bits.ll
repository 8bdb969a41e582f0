; opt: --passes=combine
target datalayout = "e-p:128:128"

define ptr @f(ptr %p) {
  %a = getelementptr i8, ptr %p, i128 9223372036854775807
  %b = getelementptr i8, ptr %a, i128 2
  ret ptr %b
}

define ptr @g(ptr %p, i128 %x) {
  %i = add i128 %x, 4611686018427387904
  %b = getelementptr i64, ptr %p, i128 %i
  ret ptr %b
}

define i1 @h(ptr %p) {
  %b = getelementptr i64, ptr %p, i128 4611686018427387904
  %c = icmp eq ptr %b, %p
  ret i1 %c
}
