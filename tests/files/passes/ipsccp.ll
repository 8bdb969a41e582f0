; opt: --passes=ipsccp

@buffer = global [8 x i8] zeroinitializer

; Every call passes one pointer, through `relay`, and they differ in the number.
define internal void @fill(ptr %to, i8 %byte) {
  store i8 %byte, ptr %to
  ret void
}

define internal void @relay(ptr %to) {
  call void @fill(ptr %to, i8 1)
  call void @fill(ptr %to, i8 2)
  ret void
}

; The parameter is the address of a copy.
define internal void @by_value(ptr byval([8 x i8]) %copy) {
  store i8 0, ptr %copy
  ret void
}

; Whoever gets its address may pass anything.
define internal i32 @handed_out(i32 %x) {
  ret i32 %x
}

define ptr @root() {
  call void @relay(ptr @buffer)
  call void @by_value(ptr byval([8 x i8]) @buffer)
  %one = call i32 @handed_out(i32 1)
  ret ptr @handed_out
}
