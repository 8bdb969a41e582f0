; run: O0 O2
; A function that does not trust its caller's stack aligns its variables itself, also when the stack pointer moves, and
; `alignstack` gives its callees the alignment that it names.
target triple = "x86_64-unknown-linux-gnu"
@misfit = global i64 0
@count = global i64 3

define void @note(ptr %place, i64 %mask) noinline {
  %address = ptrtoint ptr %place to i64
  %low = and i64 %address, %mask
  atomicrmw volatile or ptr @misfit, i64 %low monotonic
  ret void
}

define void @with_array() noinline "stackrealign" {
  %fixed = alloca [16 x i8], align 16
  %count = load volatile i64, ptr @count
  %array = alloca i8, i64 %count
  call void @note(ptr %fixed, i64 15)
  call void @note(ptr %array, i64 0)
  ret void
}

define void @call_off_by_8() naked noinline "stackrealign" {
  call void asm sideeffect "call with_array; retq", ""()
  unreachable
}

define void @callee() noinline {
  %return_address = call ptr @llvm.addressofreturnaddress()
  %frame = getelementptr i8, ptr %return_address, i64 8
  call void @note(ptr %frame, i64 255)
  ret void
}

define i32 @main() alignstack(256) {
  call void @call_off_by_8()
  call void @callee()
  %misfit = load volatile i64, ptr @misfit
  %status = trunc i64 %misfit to i32
  ret i32 %status
}
