; opt: --passes=combine
; The folds that read a whole tree, or the conditions that guard an instruction.

declare void @use(ptr)

define i8 @truth_table(i8 %a, i8 %b, i8 %c) {
  %either = or i8 %a, %b
  %neither = xor i8 %either, -1
  %left = and i8 %neither, %c
  %not_a = xor i8 %a, -1
  %only_b = and i8 %not_a, %b
  %right = and i8 %only_b, %c
  %r = or i8 %left, %right
  ret i8 %r
}

; `%b` may be poison where `%a` is false, so it must stay behind `%a`.
define i1 @poison_stays_hidden(i1 %a, i1 %b, i1 %c) {
  %ab = select i1 %a, i1 %b, i1 false
  %ac = select i1 %a, i1 %c, i1 false
  %r = select i1 %ab, i1 true, i1 %ac
  ret i1 %r
}

; A comparison that is wanted both ways round cannot be inverted for nothing, and this is a fixed point.
define i1 @both_ways(i8 %x, i1 noundef %a, i1 %b) {
  %large = icmp ugt i8 %x, 63
  %small = icmp ult i8 %x, 64
  %both = and i1 %b, %large
  %r = select i1 %a, i1 %both, i1 %small
  ret i1 %r
}

define i32 @like_terms(i32 %x, i32 %y) {
  %thrice = mul i32 %x, 3
  %sum = add i32 %thrice, %y
  %twice = shl i32 %x, 1
  %less = sub i32 %sum, %twice
  %r = sub i32 %less, %y
  ret i32 %r
}

define i8 @three_ways(i32 %x, i32 %y) {
  %less = icmp slt i32 %x, %y
  %other = icmp ne i32 %x, %y
  %greater = zext i1 %other to i8
  %r = select i1 %less, i8 -1, i8 %greater
  ret i8 %r
}

define i32 @guarded(i32 %x) {
entry:
  %small = icmp ult i32 %x, 16
  br i1 %small, label %then, label %else

then:
  %none = lshr i32 %x, 4
  ret i32 %none

else:
  %some = lshr i32 %x, 4
  ret i32 %some
}

define i32 @null_is_not_read(i1 %c, ptr %p) {
  %chosen = select i1 %c, ptr %p, ptr null
  %r = load i32, ptr %chosen
  ret i32 %r
}

define i32 @null_may_be_read(i1 %c, ptr %p) null_pointer_is_valid {
  %chosen = select i1 %c, ptr %p, ptr null
  %r = load i32, ptr %chosen
  ret i32 %r
}

define <2 x i32> @blends(<2 x i32> %a, <2 x i32> %b) {
  %one = shufflevector <2 x i32> %a, <2 x i32> %b, <2 x i32> <i32 0, i32 3>
  %other = shufflevector <2 x i32> %a, <2 x i32> %b, <2 x i32> <i32 2, i32 1>
  %r = add <2 x i32> %one, %other
  ret <2 x i32> %r
}

define <vscale x 2 x i32> @reversed(<vscale x 2 x i32> %a, <vscale x 2 x i32> %b) {
  %ra = call <vscale x 2 x i32> @llvm.vector.reverse(<vscale x 2 x i32> %a)
  %rb = call <vscale x 2 x i32> @llvm.vector.reverse(<vscale x 2 x i32> %b)
  %r = sub <vscale x 2 x i32> %ra, %rb
  ret <vscale x 2 x i32> %r
}

define i32 @switch_on_a_flag(i1 %c) {
entry:
  br i1 %c, label %then, label %join

then:
  call void @use(ptr null)
  br label %join

join:
  %flag = phi i32 [ 1, %then ], [ 0, %entry ]
  switch i32 %flag, label %other [ i32 0, label %zero ]

zero:
  ret i32 5

other:
  ret i32 7
}

; A `float` is no `int`, but a `char` may be part of one.
define i32 @past_another_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 0.0, ptr %q, !tbaa !5
  %first = load i32, ptr %p, !tbaa !3
  store i8 0, ptr %q, !tbaa !6
  %second = load i32, ptr %p, !tbaa !3
  %r = add i32 %first, %second
  ret i32 %r
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!2, !2, i64 0}
!4 = !{!"float", !1, i64 0}
!5 = !{!4, !4, i64 0}
!6 = !{!1, !1, i64 0}
