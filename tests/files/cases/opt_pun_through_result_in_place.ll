; run: O0 O2
; Guards: memcpy may turn ints into floats. If the call that makes the ints writes straight to the copy's target and is
; inlined later, its !tbaa tags must not let a load of the floats move above it. main returns 0 when right.

@one = global i32 1065353216
@index = global i64 0
@rounds = global i32 2

define internal void @fill(ptr captures(none) %out, i32 %bits) {
  %a = mul i32 %bits, %bits
  %b = mul i32 %a, %bits
  %c = xor i32 %b, %a
  %d = mul i32 %c, %b
  %e = xor i32 %d, %c
  %f = mul i32 %e, %d
  %g = xor i32 %f, %e
  %h = mul i32 %g, %f
  %i = xor i32 %h, %g
  %j = mul i32 %i, %h
  %k = xor i32 %j, %i
  %l = mul i32 %k, %j
  %last = getelementptr i8, ptr %out, i64 28
  store i32 %l, ptr %last, !tbaa !4
  store i32 %bits, ptr %out, !tbaa !4
  ret void
}

; minsize keeps @fill out of line until it joins its only caller.
define internal float @sum(i32 %bits, i64 %index, i32 %rounds) minsize {
entry:
  %floats = alloca [8 x float], align 4
  %ints = alloca [8 x i32], align 4
  call void @llvm.memset.p0.i64(ptr %floats, i8 0, i64 32, i1 false)
  %place = getelementptr inbounds float, ptr %floats, i64 %index
  br label %loop

loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi float [ 0.0, %entry ], [ %more, %loop ]
  call void @llvm.lifetime.start.p0(ptr %ints)
  call void @fill(ptr %ints, i32 %bits)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %floats, ptr align 4 %ints, i64 32, i1 false)
  call void @llvm.lifetime.end.p0(ptr %ints)
  %value = load float, ptr %place, !tbaa !5
  %more = fadd float %total, %value
  %next = add i32 %round, 1
  %goes_on = icmp ult i32 %next, %rounds
  br i1 %goes_on, label %loop, label %done

done:
  ret float %more
}

define i32 @main() minsize {
  %bits = load volatile i32, ptr @one
  %index = load volatile i64, ptr @index
  %rounds = load volatile i32, ptr @rounds
  %total = call float @sum(i32 %bits, i64 %index, i32 %rounds)
  %wrong = fcmp une float %total, 2.0
  %status = zext i1 %wrong to i32
  ret i32 %status
}

!0 = !{!"types"}
!1 = !{!"any byte", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
