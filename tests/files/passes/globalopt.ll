; opt: --passes=globalopt

; Only loaded, so it becomes constant.
@loaded = internal global i32 1

; Loaded through a variable index, so it becomes constant too.
@indexed = internal global [2 x i32] [i32 1, i32 2]

; The rest stay variables. This one is stored to.
@stored = internal global i32 1

; A callee may write to it.
@passed = internal global i32 1

; A volatile load says that something unseen may.
@volatile = internal global i32 1

; Another module may write to it by name.
@exported = global i32 1

; Or through `@pointer`.
@pointed_to = internal global i32 1
@pointer = global ptr @pointed_to

; Its value comes from outside the program.
@initialized_outside = internal externally_initialized global i32 1

; Its section's flags must not change, and the section's bounds lead to it.
@in_a_section = internal global i32 1, section "settings"

define void @uses(i64 %i) {
  %element = getelementptr i32, ptr @indexed, i64 %i
  load i32, ptr %element
  load i32, ptr @loaded
  store i32 2, ptr @stored
  call void @takes(ptr @passed)
  load volatile i32, ptr @volatile
  load i32, ptr @exported
  load i32, ptr @pointed_to
  load i32, ptr @initialized_outside
  load i32, ptr @in_a_section
  ret void
}

declare void @takes(ptr)
