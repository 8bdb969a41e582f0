; opt: --passes=combine
; A write that changes no byte may still change the type that `!tbaa` gives them.

define void @same_bytes_same_type(ptr %p, i64 %x) {
  store i64 %x, ptr %p, !tbaa !4
  store i64 %x, ptr %p, !tbaa !4
  ret void
}

define i64 @same_bytes_new_type(ptr %p, ptr %q, i64 %x) {
  store i64 %x, ptr %p, !tbaa !4
  %between = load i64, ptr %q, !tbaa !4
  store i64 %x, ptr %p, !tbaa !5
  ret i64 %between
}

; This function has no tag, but its callers count on it.
define void @moved_onto_itself(ptr %p) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %p, i64 24, i1 false)
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"long", !1, i64 0}
!3 = !{!"long long", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
