; opt: --passes=mergefunc

@table = global [4 x ptr] [ptr @anonymous1, ptr @anonymous2, ptr @named1, ptr @named2]

; One of these is left, and then one of their callers.
define internal i32 @leaf1(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}

define internal i32 @leaf2(i32 %y) {
  %s = add i32 %y, 1
  ret i32 %s
}

define internal i32 @caller1(i32 %x) {
  %r = call i32 @leaf1(i32 %x)
  ret i32 %r
}

define internal i32 @caller2(i32 %x) {
  %r = call i32 @leaf2(i32 %x)
  ret i32 %r
}

; It promises more.
define internal i32 @other_flags(i32 %x) {
  %r = add nsw i32 %x, 1
  ret i32 %r
}

; Their addresses mean nothing, so one becomes an alias.
define internal i32 @anonymous1() unnamed_addr {
  ret i32 1
}

define internal i32 @anonymous2() unnamed_addr {
  ret i32 1
}

; Their addresses must differ.
define internal i32 @named1() {
  ret i32 2
}

define internal i32 @named2() {
  ret i32 2
}

define void @calls() {
  call i32 @caller1(i32 0)
  call i32 @caller2(i32 0)
  call i32 @other_flags(i32 0)
  call i32 @anonymous2()
  ret void
}
