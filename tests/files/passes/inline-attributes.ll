; opt: --passes=inline,globaldce
; A callee's attributes are its own: each is merged into the caller's, kept by the calls, or stops the inlining.

define internal void @waits(ptr %flag) {
  call void @work()
  ret void
}

define void @loses_its_promises(ptr %flag) mustprogress "no-nans-fp-math"="true" {
  call void @waits(ptr %flag)
  ret void
}

define internal void @progresses() mustprogress {
  call void @work()
  ret void
}

define void @keeps_its_promise() mustprogress {
  call void @progresses()
  ret void
}

define internal i64 @forced(ptr %text) alwaysinline "no-builtins" {
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

define i64 @calls_stay_plain(ptr %text) {
  %length = call i64 @forced(ptr %text)
  ret i64 %length
}

define internal void @reads_null() null_pointer_is_valid {
  call void @work()
  ret void
}

define internal void @has_no_builtin() "no-builtin-strlen" {
  call void @work()
  ret void
}

define internal void @probes() "probe-stack"="inline-asm" {
  %slot = alloca i32
  call void @use(ptr %slot)
  ret void
}

define internal void @flushes() "denormal-fp-math"="preserve-sign,preserve-sign" {
  call void @work()
  ret void
}

define void @refused() {
  call void @reads_null()
  call void @has_no_builtin()
  call void @probes()
  call void @flushes()
  ret void
}

define internal void @branches(i1 %c) {
entry:
  br i1 %c, label %yes, label %no
yes:
  call void @work()
  br label %no
no:
  ret void
}

; The slot stays in the first block, and so in the frame.
define void @slot_after_the_call(i1 %c) {
  call void @branches(i1 %c)
  %slot = alloca i32
  call void @use(ptr %slot)
  ret void
}

declare void @work()
declare void @use(ptr)
declare i64 @strlen(ptr)
