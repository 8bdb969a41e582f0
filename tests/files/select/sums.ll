; select

; The terms of a sum may stand in any lanes, so neighbours are added while they are narrow.
define i32 @bytes(<16 x i8> %a) {
  ; x86-64: psadbw *
  ; x86-64: no punpck*
  %x = zext <16 x i8> %a to <16 x i32>
  %r = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %x)
  ret i32 %r
}

define i32 @distances(<16 x i8> %a, <16 x i8> %b) {
  ; x86-64: psadbw %xmm1, %xmm0
  %x = zext <16 x i8> %a to <16 x i32>
  %y = zext <16 x i8> %b to <16 x i32>
  %d = sub <16 x i32> %x, %y
  %m = call <16 x i32> @llvm.abs.v16i32(<16 x i32> %d, i1 false)
  %r = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %m)
  ret i32 %r
}

define i32 @dot_product(ptr %from, <8 x i16> %b, i64 %n) {
  ; x86-64: pmaddwd *; paddd *
  ; x86-64: no punpck*
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sums = phi <8 x i32> [zeroinitializer, %entry], [%more, %loop]
  %p = getelementptr i16, ptr %from, i64 %i
  %a = load <8 x i16>, ptr %p, align 2
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %m = mul <8 x i32> %x, %y
  %more = add <8 x i32> %sums, %m
  %next = add i64 %i, 8
  %done = icmp eq i64 %next, %n
  br i1 %done, label %after, label %loop
after:
  %r = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %more)
  ret i32 %r
}

; Here the single lanes are seen.
define <8 x i32> @products_by_lane(ptr %from, <8 x i16> %b, i64 %n) {
  ; x86-64: pmulhw *
  ; x86-64: no pmaddwd *
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sums = phi <8 x i32> [zeroinitializer, %entry], [%more, %loop]
  %p = getelementptr i16, ptr %from, i64 %i
  %a = load <8 x i16>, ptr %p, align 2
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %m = mul <8 x i32> %x, %y
  %more = add <8 x i32> %sums, %m
  %next = add i64 %i, 8
  %done = icmp eq i64 %next, %n
  br i1 %done, label %after, label %loop
after:
  ret <8 x i32> %more
}

; A mask is minus one where it holds.
define <4 x i32> @count(<4 x i32> %total, <4 x i32> %a, <4 x i32> %b) {
  ; x86-64: pcmpgtd *; psubd *; ret
  %m = icmp sgt <4 x i32> %a, %b
  %x = zext <4 x i1> %m to <4 x i32>
  %r = add <4 x i32> %total, %x
  ret <4 x i32> %r
}

declare <16 x i32> @llvm.abs.v16i32(<16 x i32>, i1)
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
declare i32 @llvm.vector.reduce.add.v8i32(<8 x i32>)
