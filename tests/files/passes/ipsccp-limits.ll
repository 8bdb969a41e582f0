; opt: --passes=ipsccp
; Which parameters take the constant that `@calls` passes.

@pointer = global ptr @address_taken
@variable = global i64 0

; The constant goes on to the callee, in a second round.
define internal i32 @outer(i32 %x) {
  %r = call i32 @inner(i32 %x)
  ret i32 %r
}

; So this returns 7.
define internal i32 @inner(i32 %x) {
  ret i32 %x
}

; An address is a constant too.
define internal ptr @address(ptr %p) {
  ret ptr %p
}

; The calls disagree, so the parameter stays.
define internal i32 @disagreed(i32 %x) {
  ret i32 %x
}

; One call passes a variable.
define internal i32 @not_constant(i32 %x) {
  ret i32 %x
}

; Another module may call this one.
define i32 @exported(i32 %x) {
  ret i32 %x
}

; And anything may call this one, through `@pointer`.
define internal i32 @address_taken(i32 %x) {
  ret i32 %x
}

; The parameter is the address of a copy, so the store must not go to `@variable`.
define internal void @by_value(ptr byval(i64) %copy) {
  store i64 1, ptr %copy
  ret void
}

define void @calls(i32 %x) {
  call i32 @outer(i32 7)
  call ptr @address(ptr @variable)
  call i32 @disagreed(i32 1)
  call i32 @disagreed(i32 2)
  call i32 @not_constant(i32 1)
  call i32 @not_constant(i32 %x)
  call i32 @exported(i32 1)
  call i32 @address_taken(i32 1)
  call void @by_value(ptr byval(i64) @variable)
  ret void
}

@far = global i32 0

; The function in the middle promises to touch only its argument, so its callee may not name the variable either.
define internal i32 @innermost(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

define internal i32 @middle(ptr %p) memory(argmem: read) {
  %value = call i32 @innermost(ptr %p)
  ret i32 %value
}

define i32 @outermost() {
  %value = call i32 @middle(ptr @far)
  ret i32 %value
}
