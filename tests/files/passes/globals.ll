; opt: --passes=globalopt,globaldce

$pair = comdat any

@only_read = internal global [2 x i32] [i32 1, i32 2]
@written = internal global i32 0
@handed_out = internal global i32 0
@unused = internal global ptr @only_in_unused
@used = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
@partner = linkonce_odr global i32 0, comdat($pair)

define internal void @only_in_unused() {
  ret void
}

define linkonce_odr void @pair() comdat {
  ret void
}

define ptr @root(i64 %i) {
  %p = getelementptr i32, ptr @only_read, i64 %i
  %x = load i32, ptr %p
  store i32 %x, ptr @written
  call void @pair()
  ret ptr @handed_out
}
