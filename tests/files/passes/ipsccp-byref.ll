; opt: --passes=ipsccp
; A `byref` parameter keeps its alignment, which the tail call has to match.
declare void @x(ptr byref(i32) align 8, i32)
@g = global i32 0, align 8

define internal void @f(ptr byref(i32) align 8 %p, i32 %n) noinline {
  musttail call void @x(ptr byref(i32) align 8 @g, i32 %n)
  ret void
}

define void @m(ptr %p, i32 %n) {
  call void @f(ptr byref(i32) align 8 %p, i32 %n)
  ret void
}
