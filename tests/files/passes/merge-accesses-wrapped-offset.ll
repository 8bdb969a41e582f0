; opt: --passes=merge-accesses
; %p and %q are 2^32 bytes apart, which is no distance at all. The stores keep their order.
target triple = "i686-unknown-linux-gnu"

define void @f(ptr %a, i32 %i) {
  %p = getelementptr i32, ptr %a, i32 %i
  %j = add i32 %i, 1073741824
  %q = getelementptr i32, ptr %a, i32 %j
  %p1 = getelementptr i8, ptr %p, i32 1
  store i8 1, ptr %p
  store i8 7, ptr %q
  store i8 2, ptr %p1
  ret void
}
