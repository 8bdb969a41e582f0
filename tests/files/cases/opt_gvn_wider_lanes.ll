; run: O0 O2
; A load of one word is poison as a whole, so it cannot answer a load of two lanes.

@out = global i64 0

define internal i32 @get(ptr %p) {
  %w = load i64, ptr %p
  %v = load <2 x i32>, ptr %p
  store i64 %w, ptr @out
  %e = extractelement <2 x i32> %v, i32 0
  ret i32 %e
}

define i32 @main() {
  %s = alloca <2 x i32>
  store <2 x i32> <i32 7, i32 poison>, ptr %s
  %r = call i32 @get(ptr %s)
  %c = icmp eq i32 %r, 7
  br i1 %c, label %ok, label %bad
ok:
  ret i32 0
bad:
  ret i32 1
}
