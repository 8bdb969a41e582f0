; opt: --passes=sroa
; Slots at the edge of what can be cut up.
target datalayout = "e-i64:64-n8:16:32:64"

; A field of a slot that `memset` cleared is zero.
define i32 @cleared() {
  %slot = alloca { i32, i32 }
  call void @llvm.memset(ptr %slot, i8 0, i64 8, i1 false)
  %a = getelementptr i8, ptr %slot, i64 4
  %r = load i32, ptr %a
  ret i32 %r
}

; A store of a whole struct is a store of each field.
define i32 @stored_whole({ i32, i32 } %pair) {
  %slot = alloca { i32, i32 }
  store { i32, i32 } %pair, ptr %slot
  %a = getelementptr i8, ptr %slot, i64 4
  %r = load i32, ptr %a
  ret i32 %r
}

; A variable index may reach any element, so the slot stays.
define i32 @indexed(i64 %i) {
  %slot = alloca [4 x i32]
  store i32 1, ptr %slot
  %a = getelementptr i32, ptr %slot, i64 %i
  %r = load i32, ptr %a
  ret i32 %r
}

; The address of one field leads to the others, so the slot stays whole.
define i32 @field_escapes() {
  %slot = alloca { i32, i32 }
  store i32 1, ptr %slot
  %a = getelementptr i8, ptr %slot, i64 4
  call void @takes(ptr %a)
  %r = load i32, ptr %slot
  ret i32 %r
}

; An address that becomes an integer has escaped.
define i64 @address_as_integer() {
  %slot = alloca i32
  store i32 1, ptr %slot
  %r = ptrtoint ptr %slot to i64
  ret i64 %r
}

; A volatile copy stays as it is.
define i32 @volatile_copy(ptr %from) {
  %slot = alloca { i32, i32 }
  call void @llvm.memcpy(ptr %slot, ptr %from, i64 8, i1 true)
  %r = load i32, ptr %slot
  ret i32 %r
}

; So does a copy of unknown length.
define i32 @unknown_length(ptr %from, i64 %n) {
  %slot = alloca { i32, i32 }
  call void @llvm.memcpy(ptr %slot, ptr %from, i64 %n, i1 false)
  %r = load i32, ptr %slot
  ret i32 %r
}

; And a slot of unknown size.
define i32 @unknown_size(i64 %n) {
  %slot = alloca i32, i64 %n
  store i32 1, ptr %slot
  %r = load i32, ptr %slot
  ret i32 %r
}

declare void @takes(ptr)
