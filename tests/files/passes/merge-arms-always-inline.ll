; opt: --passes=merge-arms
; A callee that has to be inlined may need its argument to be a constant, so the calls stay apart.

declare void @needs_constant(i32) alwaysinline

define void @f(i1 %c) {
  br i1 %c, label %one, label %two
one:
  call void @needs_constant(i32 1)
  br label %done
two:
  call void @needs_constant(i32 2)
  br label %done
done:
  ret void
}
