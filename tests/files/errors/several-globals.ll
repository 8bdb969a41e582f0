; check
; error: `float` cannot hold this number exactly
; An error in one item does not hide those in the next.
@tenth = global float 0.1
@short = global [3 x i8] c"ab"
@pair = global { i8, i32 } { i8 1, i64 2 }
@lost = global ptr @nowhere
@shape = external global %unknown
declare void @f(i32) nounwnid
!0 = !DILocation(line: 1, colum: 2, scope: !0)
