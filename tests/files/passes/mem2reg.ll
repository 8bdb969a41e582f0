; opt: --passes=mem2reg

; The load takes the last store, and the slot goes.
define i32 @straight(i32 %x) {
  %slot = alloca i32
  store i32 0, ptr %slot
  store i32 %x, ptr %slot
  %r = load i32, ptr %slot
  ret i32 %r
}

; Two stores meet in a phi.
define i32 @joined(i1 %c) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  br i1 %c, label %other, label %join
other:
  store i32 2, ptr %slot
  br label %join
join:
  %r = load i32, ptr %slot
  ret i32 %r
}

; A counter becomes a phi in the loop's header.
define void @counter(i32 %n) {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %loop
loop:
  %i = load i32, ptr %slot
  %next = add i32 %i, 1
  store i32 %next, ptr %slot
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A slot that was never written reads as `undef`, and not as poison.
define i32 @unwritten() {
  %slot = alloca i32
  %r = load i32, ptr %slot
  ret i32 %r
}

; Lifetime markers go with the slot.
define i32 @marked(i32 %x) {
  %slot = alloca i32
  call void @llvm.lifetime.start(ptr %slot)
  store i32 %x, ptr %slot
  %r = load i32, ptr %slot
  call void @llvm.lifetime.end(ptr %slot)
  ret i32 %r
}

; A handler gets the value that the slot had at the invoke, which is 1.
define i32 @in_a_handler() personality ptr @personality {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  invoke void @takes(ptr null) to label %done unwind label %pad
done:
  store i32 2, ptr %slot
  ret i32 0
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  %r = load i32, ptr %slot
  ret i32 %r
}

; A slot that is passed to a call stays.
define i32 @passed() {
  %slot = alloca i32
  call void @takes(ptr %slot)
  %r = load i32, ptr %slot
  ret i32 %r
}

; So does one whose address is stored.
define void @address_stored(ptr %out) {
  %slot = alloca ptr
  store ptr %slot, ptr %out
  ret void
}

; And one with a volatile access.
define i32 @volatile(i32 %x) {
  %slot = alloca i32
  store volatile i32 %x, ptr %slot
  %r = load i32, ptr %slot
  ret i32 %r
}

; One that is read in part is left for `sroa`.
define i8 @in_part(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %r = load i8, ptr %slot
  ret i8 %r
}

declare void @takes(ptr)
declare i32 @personality(...)
