; run: O2
; Two neighbouring accesses are not brought together past one that has the same base and an index, which may be either's place.
@array = global [2 x i32] zeroinitializer
@one = global i64 1

define i32 @stores(ptr %array, i64 %index) noinline {
  %second = getelementptr i32, ptr %array, i64 1
  %indexed = getelementptr i32, ptr %array, i64 %index
  store i32 5, ptr %second
  %between = load i32, ptr %indexed
  store i32 1, ptr %array
  ret i32 %between
}

define i32 @loads(ptr %array, i64 %index) noinline {
  %second = getelementptr i32, ptr %array, i64 1
  %indexed = getelementptr i32, ptr %array, i64 %index
  %before = load i32, ptr %array
  store i32 7, ptr %indexed
  %after = load i32, ptr %second
  %r = sub i32 %after, %before
  ret i32 %r
}

define i32 @main() {
  %one = load volatile i64, ptr @one
  %five = call i32 @stores(ptr @array, i64 %one)
  %six = call i32 @loads(ptr @array, i64 %one)
  %product = mul i32 %five, %six
  %status = sub i32 %product, 30
  ret i32 %status
}
