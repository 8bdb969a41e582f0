; opt: --passes=gvn
; Loads whose value is at hand, and those that must be repeated.
target datalayout = "e-i64:64-n8:16:32:64"

; The load takes what was stored, as the store between is to the next field.
define i32 @other_field(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %next = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %next
  %r = load i32, ptr %p
  ret i32 %r
}

; This store overlaps by one byte, so the load stays.
define i32 @overlapping(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %next = getelementptr i8, ptr %p, i64 3
  store i32 0, ptr %next
  %r = load i32, ptr %p
  ret i32 %r
}

; A float cannot be stored into an `int`, so the load goes.
define i32 @other_type(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p, !tbaa !3
  store float 0.0, ptr %q, !tbaa !4
  %r = load i32, ptr %p, !tbaa !3
  ret i32 %r
}

; The call cannot reach a slot that has not escaped, so the load goes.
define i32 @private_slot(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void @effect()
  %r = load i32, ptr %slot
  ret i32 %r
}

; It can reach this one, so the load stays.
define i32 @escaped_slot(ptr %out, i32 %x) {
  %slot = alloca i32
  store ptr %slot, ptr %out
  store i32 %x, ptr %slot
  call void @effect()
  %r = load i32, ptr %slot
  ret i32 %r
}

; A call that only reads changes nothing, so the load goes.
define i32 @reading_call(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  call void @effect() memory(read)
  %r = load i32, ptr %p
  ret i32 %r
}

; A load of what `memset` wrote is a constant, 0x01010101.
define i32 @after_memset(ptr %p) {
  call void @llvm.memset(ptr %p, i8 1, i64 16, i1 false)
  %a = getelementptr i8, ptr %p, i64 4
  %r = load i32, ptr %a
  ret i32 %r
}

; Each way stores its own value, so the load becomes a phi.
define i32 @joined(i1 %c, ptr %p) {
entry:
  br i1 %c, label %yes, label %no
yes:
  store i32 1, ptr %p
  br label %join
no:
  store i32 2, ptr %p
  br label %join
join:
  %r = load i32, ptr %p
  ret i32 %r
}

; The load would move up to the way that lacks a value, but the call before it may not return. So it stays.
define i32 @not_moved_past_a_call(i1 %c, ptr %p) {
entry:
  br i1 %c, label %yes, label %no
yes:
  store i32 1, ptr %p
  br label %join
no:
  br label %join
join:
  call void @effect() memory(none)
  %r = load i32, ptr %p
  ret i32 %r
}

; A store of what was just loaded from a field goes.
define void @idle_store(ptr %p) {
  %v = load i32, ptr %p, !tbaa !6
  store i32 %v, ptr %p, !tbaa !6
  ret void
}

; Unless it gives the bytes another type.
define void @retyping_store(ptr %p) {
  %v = load i32, ptr %p, !tbaa !6
  store i32 %v, ptr %p, !tbaa !4
  ret void
}

; Every volatile load stays.
define i32 @volatile(ptr %p) {
  store i32 1, ptr %p
  %a = load volatile i32, ptr %p
  %b = load volatile i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}

; After an acquire, another thread's write may be visible, so the second load stays.
define i32 @acquired(ptr %p, ptr %flag) {
  %a = load i32, ptr %p
  %ready = load atomic i32, ptr %flag acquire, align 4
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}

; The same after a fence.
define i32 @fenced(ptr %p) {
  %a = load i32, ptr %p
  fence acquire
  %b = load i32, ptr %p
  %r = add i32 %a, %b
  ret i32 %r
}

declare void @effect()

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!"struct", !1, i64 0}
!6 = !{!5, !1, i64 0}

; Two arrays of one struct, with one index. Only the second store may reach what was loaded.
define i32 @same_index(ptr %pair, i64 %i, i64 %j) {
  %second = getelementptr i8, ptr %pair, i64 400
  %a = getelementptr i32, ptr %pair, i64 %i
  %b = getelementptr i32, ptr %second, i64 %i
  %other = getelementptr i32, ptr %second, i64 %j
  %x = load i32, ptr %a
  store i32 1, ptr %b
  %y = load i32, ptr %a
  store i32 2, ptr %other
  %z = load i32, ptr %a
  %xy = xor i32 %x, %y
  %all = add i32 %xy, %z
  ret i32 %all
}
