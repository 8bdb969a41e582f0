; run: O0 O2
; linux: only ELF has such a symbol
; Julia names the objects of its heap so. They are out of the reach of an offset from the code.
@object = private alias i8, inttoptr (i64 139637976727552 to ptr)

@routine = private alias void (), inttoptr (i64 139637976731648 to ptr)

define void @uncalled() {
  call void @routine()
  ret void
}

define i32 @main() {
  %slot = alloca ptr
  store volatile ptr @object, ptr %slot
  %address = load volatile i64, ptr %slot
  %wrong = icmp ne i64 %address, 139637976727552
  %status = zext i1 %wrong to i32
  ret i32 %status
}
