; run: O2
; status: 2
; The scope starts anew in a loop that is deleted, so the store and the load may still be of the same bytes.
declare void @llvm.experimental.noalias.scope.decl(metadata)

define i32 @f(ptr %p, ptr %q, i32 noundef %n) noinline {
entry:
  store i32 1, ptr %q
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  store i32 2, ptr %p, !alias.scope !2
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i1, %latch ]
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j1, %inner ]
  %j1 = add i32 %j, 1
  %d = icmp ult i32 %j1, %n
  br i1 %d, label %inner, label %latch
latch:
  %i1 = add i32 %i, 1
  %c = icmp ult i32 %i1, %n
  br i1 %c, label %outer, label %exit
exit:
  %r = load i32, ptr %q, !noalias !2
  ret i32 %r
}

@g = global i32 0

define i32 @main() {
  %r = call i32 @f(ptr @g, ptr @g, i32 5)
  ret i32 %r
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
