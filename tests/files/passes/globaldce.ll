; opt: --passes=globaldce
; Every name that starts with `dead` goes, and every other stays.

$group = comdat any
$dead_group = comdat any

; A table that nothing reads keeps nothing alive.
@dead_table = internal constant ptr @dead_in_table

; An exported one does.
@table = constant ptr @in_table

; `llvm.used` keeps what only the linker or assembly needs.
@marked = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @marked], section "llvm.metadata"

; A constructor runs without being called.
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @constructor, ptr null }]

; The linker keeps a comdat whole, so this stays with `@group`.
@member = linkonce_odr global i32 0, comdat($group)

; An exported alias keeps its target.
@alias = alias void (), ptr @aliased

define internal void @dead_in_table() {
  ret void
}

define internal void @in_table() {
  ret void
}

define internal void @constructor() {
  ret void
}

define internal void @aliased() {
  ret void
}

define linkonce_odr void @group() comdat {
  ret void
}

; Whoever needs this has a copy.
define linkonce_odr void @dead_group() comdat {
  ret void
}

; Another module may count on a weak definition.
define weak_odr void @weak() {
  ret void
}

; Two functions that only call each other go, with the declaration that only they use.
define internal void @dead_ping() {
  call void @dead_pong()
  ret void
}

define internal void @dead_pong() {
  call void @dead_ping()
  call void @dead_declaration()
  ret void
}

; A personality is named by a header alone.
define internal i32 @personality(...) {
  ret i32 0
}

define void @root() personality ptr @personality {
  call void @group()
  ret void
}

declare void @dead_declaration()
