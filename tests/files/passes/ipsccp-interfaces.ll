; opt: --passes=ipsccp
; Results, and arguments that need not be passed.

@variable = global i32 0
@table = global ptr @is_mentioned

declare void @effect()

define internal i32 @succeeds(i32 noundef signext %unused) {
  call void @effect()
  ret i32 0
}

; The caller knows the result, and passes poison, of which it promises nothing.
define i32 @uses_result(i32 %x) {
  %r = call i32 @succeeds(i32 noundef signext %x)
  ret i32 %r
}

; It would come to touch memory that is not its argument's.
define internal void @only_arguments(ptr %p) memory(argmem: write) {
  store i32 1, ptr %p
  ret void
}

; The convention returns the address, though the body does not.
define internal void @returns_in_memory(ptr sret(i32) %result) {
  ret void
}

; Others may call it.
define internal i32 @is_mentioned(i32 noundef %x) {
  ret i32 %x
}

; What the linker keeps may use the argument, and return something else.
define weak i32 @replaceable(i32 %unused) {
  ret i32 0
}

define i32 @leaves_alone(ptr %p) {
  call void @only_arguments(ptr @variable)
  call void @returns_in_memory(ptr sret(i32) %p)
  call i32 @is_mentioned(i32 1)
  %r = call i32 @replaceable(i32 1)
  ret i32 %r
}
