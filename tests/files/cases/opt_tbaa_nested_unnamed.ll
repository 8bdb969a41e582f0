; run: O0 O2
; Structs without names differ only far down. `%inner` is the field of `%outer` at offset 4.

@object = global [16 x i32] zeroinitializer

define i32 @f(ptr %outer, ptr %inner) noinline {
  %field = getelementptr i8, ptr %outer, i64 4
  store i32 1, ptr %field, !tbaa !{!11, !2, i64 4}
  store i32 0, ptr %inner, !tbaa !{!10, !2, i64 0}
  %r = load i32, ptr %field, !tbaa !{!11, !2, i64 4}
  ret i32 %r
}

define i32 @main() {
  %r = call i32 @f(ptr @object, ptr getelementptr (i8, ptr @object, i64 4))
  ret i32 %r
}

!0 = !{!"types"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"", !2, i64 0, !2, i64 4}
!4 = !{!"", !2, i64 0, !3, i64 4}
!5 = !{!"", !2, i64 0, !4, i64 4}
!6 = !{!"", !2, i64 0, !5, i64 4}
!7 = !{!"", !2, i64 0, !6, i64 4}
!8 = !{!"", !2, i64 0, !7, i64 4}
!9 = !{!"", !2, i64 0, !8, i64 4}
!10 = !{!"", !2, i64 0, !9, i64 4}
!11 = !{!"", !2, i64 0, !10, i64 4}
