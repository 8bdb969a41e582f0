; opt: --passes=dse

define void @overwritten(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %a, label %b
a:
  store i64 2, ptr %p
  ret void
b:
  store i32 3, ptr %p
  ret void
}

; A read, or a caller that catches an exception, may see each of these.
define i32 @seen(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %x = load i32, ptr %q
  store i32 2, ptr %p
  call void @may_throw() memory(none)
  store i32 3, ptr %p
  store i16 4, ptr %p
  ret i32 %x
}

define void @dying(i64 %i) {
  %passed = alloca i32
  %unread = alloca [4 x i32]
  store i32 1, ptr %passed
  call void @use(ptr %passed)
  store i32 2, ptr %passed
  %element = getelementptr i32, ptr %unread, i64 %i
  store i32 3, ptr %element
  ret void
}

declare void @use(ptr)
declare void @may_throw()
