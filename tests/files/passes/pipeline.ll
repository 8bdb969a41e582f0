; opt: -O2
; All of a small abstraction goes, but nothing touches a function that is marked `optnone`.
target datalayout = "e-i64:64-n8:16:32:64"

define internal void @make(ptr %option, i32 %x) {
entry:
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %none, label %some
none:
  store i8 0, ptr %option
  ret void
some:
  store i8 1, ptr %option
  %payload = getelementptr { i8, i32 }, ptr %option, i32 0, i32 1
  store i32 %x, ptr %payload
  ret void
}

define void @run(i32 %x) {
entry:
  %option = alloca { i8, i32 }
  call void @make(ptr %option, i32 %x)
  %tag = load i8, ptr %option
  %is_some = icmp ne i8 %tag, 0
  br i1 %is_some, label %some, label %exit
some:
  %payload = getelementptr { i8, i32 }, ptr %option, i32 0, i32 1
  %value = load i32, ptr %payload
  call void @use(i32 %value)
  br label %exit
exit:
  ret void
}

define i32 @untouched() noinline optnone {
  %slot = alloca i32
  store i32 1, ptr %slot
  %x = load i32, ptr %slot
  ret i32 %x
}

declare void @use(i32)
