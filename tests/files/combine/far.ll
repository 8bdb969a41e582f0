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
