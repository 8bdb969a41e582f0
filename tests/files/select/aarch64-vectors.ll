; select
; Vector code, and loops that are vectorised, take NEON's own instructions.

define void @grey(ptr noalias %to, ptr noalias %from) {
  ; aarch64: ld3 *
  ; aarch64: no tbl *
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %red.at = getelementptr inbounds [3 x i8], ptr %from, i64 %i
  %green.at = getelementptr inbounds i8, ptr %red.at, i64 1
  %blue.at = getelementptr inbounds i8, ptr %red.at, i64 2
  %red = load i8, ptr %red.at
  %green = load i8, ptr %green.at
  %blue = load i8, ptr %blue.at
  %some = add i8 %red, %green
  %all = xor i8 %some, %blue
  %at = getelementptr inbounds i8, ptr %to, i64 %i
  store i8 %all, ptr %at
  %next = add nuw nsw i64 %i, 1
  %ends = icmp eq i64 %next, 1024
  br i1 %ends, label %done, label %loop
done:
  ret void
}

define void @interleave(ptr %to, <4 x float> %a, <4 x float> %b) {
  ; aarch64: st2 *
  %both = shufflevector <4 x float> %a, <4 x float> %b, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
  store <8 x float> %both, ptr %to
  ret void
}

define <4 x i32> @one_field_of_four(ptr %from) {
  ; aarch64: ld4 *
  ; aarch64: no ldp *
  %all = load <16 x i32>, ptr %from
  %r = shufflevector <16 x i32> %all, <16 x i32> poison, <4 x i32> <i32 1, i32 5, i32 9, i32 13>
  ret <4 x i32> %r
}

define <4 x i32> @volatile_stays_as_it_is(ptr %from) {
  ; aarch64: uzp1 *
  ; aarch64: no ld2 *
  %all = load volatile <8 x i32>, ptr %from
  %r = shufflevector <8 x i32> %all, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  ret <4 x i32> %r
}

define <4 x i32> @reverse(<4 x i32> %a) {
  ; aarch64: rev64 *; ext *; ret
  %r = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  ret <4 x i32> %r
}

define <4 x i32> @widening_product(<4 x i32> %total, <4 x i16> %a, <4 x i16> %b) {
  ; aarch64: smlal v0.4s, v1.4h, v2.4h; ret
  %x = sext <4 x i16> %a to <4 x i32>
  %y = sext <4 x i16> %b to <4 x i32>
  %product = mul <4 x i32> %x, %y
  %r = add <4 x i32> %total, %product
  ret <4 x i32> %r
}

define i32 @dot_product(ptr %a, ptr %b) {
  ; aarch64: addv *
  ; aarch64: no udot *
  ; aarch64 --features=+dotprod: udot *
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  %b.at = getelementptr inbounds i8, ptr %b, i64 %i
  %a.byte = load i8, ptr %a.at
  %b.byte = load i8, ptr %b.at
  %x = zext i8 %a.byte to i32
  %y = zext i8 %b.byte to i32
  %product = mul i32 %x, %y
  %sum = add i32 %total, %product
  %next = add nuw nsw i64 %i, 1
  %ends = icmp eq i64 %next, 1024
  br i1 %ends, label %done, label %loop
done:
  ret i32 %sum
}
