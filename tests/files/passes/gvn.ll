; opt: --passes=gvn
target datalayout = "e-i64:64-n8:16:32:64"

; The survivor keeps only the flags that both had.
define i32 @commuted(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %y, %x
  %r = mul i32 %a, %b
  ret i32 %r
}

define i32 @past_other_memory(ptr %p, ptr %q, ptr noalias %own) {
  store i32 1, ptr %p, !tbaa !3
  %next = getelementptr i8, ptr %p, i64 4
  store i32 2, ptr %next
  store float 3.0, ptr %q, !tbaa !4
  store i32 4, ptr %own
  %r = load i32, ptr %p, !tbaa !3
  ret i32 %r
}

; Each of these loads follows something that may change what it reads.
define void @clobbered(ptr %p, ptr %q) {
  %slot = alloca i32
  store i32 1, ptr %p, !tbaa !3
  store i8 2, ptr %q, !tbaa !5
  %after_char = load i32, ptr %p, !tbaa !3
  fence acquire
  %after_fence = load i32, ptr %p
  call void @use(ptr %slot)
  store i32 3, ptr %slot
  call void @use(ptr null)
  %after_call = load i32, ptr %slot
  %volatile = load volatile i32, ptr %slot
  ret void
}

define i8 @narrower(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %third = getelementptr i8, ptr %p, i64 2
  %r = load i8, ptr %third
  ret i8 %r
}

define i32 @on_one_path(i1 %c, ptr %p) {
entry:
  br i1 %c, label %stored, label %called
stored:
  store i32 5, ptr %p
  br label %join
called:
  call void @use(ptr %p)
  br label %join
join:
  %r = load i32, ptr %p
  ret i32 %r
}

define i1 @conditions(i32 %i, i32 %n) {
entry:
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %then, label %else
then:
  %settled = icmp uge i32 %i, %n
  ret i1 %settled
else:
  %open = icmp ugt i32 %i, %n
  ret i1 %open
}

declare void @use(ptr)

!0 = !{!"char", !{!"root"}, i64 0}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!0, !0, i64 0}

; The edges from one switch share one conversion, for a phi may not tell them apart.
define float @converted_for_a_switch(ptr %p) {
entry:
  %bits = load i32, ptr %p
  switch i32 %bits, label %other [ i32 2, label %join
                                   i32 4, label %join ]
other:
  store float 1.0, ptr %p
  br label %join
join:
  %r = load float, ptr %p
  ret float %r
}

; Less is not greater. But what is not less may be a NaN.
define i1 @float_implied(float %x, float %y) {
entry:
  %less = fcmp olt float %x, %y
  br i1 %less, label %yes, label %no
yes:
  %greater = fcmp olt float %y, %x
  ret i1 %greater
no:
  %at_least = fcmp oge float %x, %y
  ret i1 %at_least
}
