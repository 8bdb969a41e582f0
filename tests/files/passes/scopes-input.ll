; opt: --passes=canonicalize,prune-scopes,licm,gvn,dce
; The input's `!alias.scope` and `!noalias`.
target datalayout = "e-i64:64-n8:16:32:64"

declare void @llvm.experimental.noalias.scope.decl(metadata)

; The store is outside the load's scope.
define i32 @apart(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q, !noalias !3
  %r = load i32, ptr %p, !alias.scope !3
  ret i32 %r
}

; The load may be in either scope, and the store is outside only one.
define i32 @either(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q, !noalias !3
  %r = load i32, ptr %p, !alias.scope !4
  ret i32 %r
}

; The load is hoisted.
define void @declared_outside(ptr %p, ptr %q) {
entry:
  call void @llvm.experimental.noalias.scope.decl(metadata !3)
  br label %loop
loop:
  %at = phi ptr [ %q, %entry ], [ %next, %loop ]
  %value = load i32, ptr %p, !alias.scope !3
  store i32 %value, ptr %at, !noalias !3
  %next = getelementptr i32, ptr %at, i64 1
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The scope says nothing of the store in the iteration before.
define void @declared_inside(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %q, %entry ], [ %next, %loop ]
  call void @llvm.experimental.noalias.scope.decl(metadata !3)
  %value = load i32, ptr %p, !alias.scope !3
  store i32 %value, ptr %at, !noalias !3
  %next = getelementptr i32, ptr %at, i64 1
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = distinct !{!2, !0}
!3 = !{!1}
!4 = !{!1, !2}
