; opt: --passes=merge-accesses
; The shift is past the end of the value, however its sum with the width wraps.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a, i64 %x) {
  %h = lshr i64 %x, 4294967288
  %b0 = trunc i64 %h to i8
  %b1 = trunc i64 %x to i8
  %a1 = getelementptr i8, ptr %a, i64 1
  store i8 %b0, ptr %a
  store i8 %b1, ptr %a1
  ret void
}
