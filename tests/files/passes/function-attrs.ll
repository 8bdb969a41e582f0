; opt: --passes=function-attrs

@saved = global ptr null

define i32 @reads(ptr %p) {
  %x = load i32, ptr %p
  ret i32 %x
}

define void @writes(ptr %to, ptr %from) {
  %x = call i32 @reads(ptr %from)
  store i32 %x, ptr %to
  ret void
}

define void @keeps(ptr %p) {
  store ptr %p, ptr @saved
  ret void
}

define void @spins() {
entry:
  br label %loop
loop:
  br label %loop
}

; The linker may pick another copy, which does more.
define linkonce_odr void @one_of_many(ptr %p) {
  ret void
}
