; opt: --passes=combine
; Offsets, comparisons and casts of pointers, and address spaces.
target datalayout = "e-p1:32:32-n8:16:32:64"

define ptr @merged_offsets(ptr %p) {
  %field = getelementptr inbounds { i32, [4 x i16] }, ptr %p, i64 0, i32 1
  %element = getelementptr inbounds [4 x i16], ptr %field, i64 0, i64 2
  ret ptr %element
}

define ptr @constant_part_of_index(ptr %p, i32 %i) {
  %next = add nsw i32 %i, -1
  %r = getelementptr inbounds i32, ptr %p, i32 %next
  ret ptr %r
}

define i64 @difference(ptr %p, i64 %n) {
  %end = getelementptr inbounds i32, ptr %p, i64 %n
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %p to i64
  %r = sub i64 %a, %b
  ret i64 %r
}

define i1 @order_within_an_object(ptr %p, i64 %i, i64 %j) {
  %a = getelementptr inbounds i8, ptr %p, i64 %i
  %b = getelementptr inbounds i8, ptr %p, i64 %j
  %r = icmp ult ptr %a, %b
  ret i1 %r
}

define i1 @order_may_wrap(ptr %p, i64 %i) {
  %a = getelementptr i8, ptr %p, i64 %i
  %r = icmp ult ptr %a, %p
  ret i1 %r
}

define i64 @round_trip_loses_bits(i64 %x) {
  %p = inttoptr i64 %x to ptr addrspace(1)
  %r = ptrtoint ptr addrspace(1) %p to i64
  ret i64 %r
}

define ptr @round_trip_may_change_the_object(ptr %p) {
  %x = ptrtoint ptr %p to i64
  %r = inttoptr i64 %x to ptr
  ret ptr %r
}

define i64 @offset_from_null(i64 %i) {
  %p = getelementptr i32, ptr null, i64 %i
  %r = ptrtoint ptr %p to i64
  ret i64 %r
}

define i64 @address_of_masked(ptr %p, i64 %m) {
  %once = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 %m)
  %twice = call ptr @llvm.ptrmask.p0.i64(ptr %once, i64 -16)
  %r = ptrtoint ptr %twice to i64
  ret i64 %r
}

define <2 x i64> @address_of_inserted(<2 x i64> %v, ptr %p) {
  %pointers = inttoptr <2 x i64> %v to <2 x ptr>
  %inserted = insertelement <2 x ptr> %pointers, ptr %p, i32 1
  %r = ptrtoint <2 x ptr> %inserted to <2 x i64>
  ret <2 x i64> %r
}

define ptr addrspace(3) @two_address_spaces(ptr %p) {
  %q = addrspacecast ptr %p to ptr addrspace(2)
  %r = addrspacecast ptr addrspace(2) %q to ptr addrspace(3)
  ret ptr addrspace(3) %r
}

define ptr @back_in_the_first_space(ptr %p) {
  %q = addrspacecast ptr %p to ptr addrspace(2)
  %r = addrspacecast ptr addrspace(2) %q to ptr
  ret ptr %r
}

declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
