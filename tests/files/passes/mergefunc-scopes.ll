; opt: --passes=canonicalize,mergefunc
; The two differ only in their alias scopes, and both stay.
define internal i32 @f(ptr %p, ptr %q) noinline {
  store i32 0, ptr %p, !alias.scope !0
  store i32 1, ptr %q, !noalias !0
  %v = load i32, ptr %p, !alias.scope !0
  ret i32 %v
}

define internal i32 @g(ptr %p, ptr %q) noinline {
  store i32 0, ptr %p
  store i32 1, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @main() {
  %a = alloca i32
  %b = alloca i32
  call i32 @f(ptr %a, ptr %b)
  %r = call i32 @g(ptr %a, ptr %a)
  ret i32 %r
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
