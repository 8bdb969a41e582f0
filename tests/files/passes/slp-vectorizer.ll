; opt: --passes=slp-vectorizer,dce
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @may_throw() memory(none)

; Neighbouring stores of like values. The operands of the second product change places.
define void @scale(ptr noalias %a, ptr %b, double %s) {
  %x0.at = getelementptr inbounds double, ptr %b, i64 0
  %x0 = load double, ptr %x0.at
  %y0 = fmul double %x0, %s
  %a0 = getelementptr inbounds double, ptr %a, i64 0
  store double %y0, ptr %a0
  %x1.at = getelementptr inbounds double, ptr %b, i64 1
  %x1 = load double, ptr %x1.at
  %y1 = fmul double %s, %x1
  %a1 = getelementptr inbounds double, ptr %a, i64 1
  store double %y1, ptr %a1
  ret void
}

; The first store may change what the second load reads.
define void @may_alias(ptr %a, ptr %b, double %s) {
  %x0.at = getelementptr inbounds double, ptr %b, i64 0
  %x0 = load double, ptr %x0.at
  %y0 = fmul double %x0, %s
  %a0 = getelementptr inbounds double, ptr %a, i64 0
  store double %y0, ptr %a0
  %x1.at = getelementptr inbounds double, ptr %b, i64 1
  %x1 = load double, ptr %x1.at
  %y1 = fmul double %s, %x1
  %a1 = getelementptr inbounds double, ptr %a, i64 1
  store double %y1, ptr %a1
  ret void
}

; Whoever catches the exception must find the first store made.
define void @throws(ptr noalias %a, ptr %b, double %s) {
  %x0.at = getelementptr inbounds double, ptr %b, i64 0
  %x0 = load double, ptr %x0.at
  %y0 = fmul double %x0, %s
  %a0 = getelementptr inbounds double, ptr %a, i64 0
  store double %y0, ptr %a0
  call void @may_throw()
  %x1.at = getelementptr inbounds double, ptr %b, i64 1
  %x1 = load double, ptr %x1.at
  %y1 = fmul double %s, %x1
  %a1 = getelementptr inbounds double, ptr %a, i64 1
  store double %y1, ptr %a1
  ret void
}

; The terms of a sum, loaded in another order.
define i32 @sum(ptr %a) {
  %x1.at = getelementptr inbounds i32, ptr %a, i64 1
  %x1 = load i32, ptr %x1.at
  %y1 = ashr i32 %x1, 3
  %z1 = xor i32 %y1, 5
  %x0.at = getelementptr inbounds i32, ptr %a, i64 0
  %x0 = load i32, ptr %x0.at
  %y0 = ashr i32 %x0, 3
  %z0 = xor i32 %y0, 5
  %x3.at = getelementptr inbounds i32, ptr %a, i64 3
  %x3 = load i32, ptr %x3.at
  %y3 = ashr i32 %x3, 3
  %z3 = xor i32 %y3, 5
  %x2.at = getelementptr inbounds i32, ptr %a, i64 2
  %x2 = load i32, ptr %x2.at
  %y2 = ashr i32 %x2, 3
  %z2 = xor i32 %y2, 5
  %s1 = add nsw i32 %z0, %z1
  %s2 = add nsw i32 %s1, %z2
  %s3 = add nsw i32 %s2, %z3
  ret i32 %s3
}

; Two accumulators share a register, and each keeps its own order of additions.
define double @accumulators(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %even = phi double [ 0.0, %entry ], [ %more.even, %loop ]
  %odd = phi double [ 0.0, %entry ], [ %more.odd, %loop ]
  %j = or disjoint i64 %i, 1
  %x.at = getelementptr inbounds double, ptr %a, i64 %i
  %x = load double, ptr %x.at
  %y.at = getelementptr inbounds double, ptr %a, i64 %j
  %y = load double, ptr %y.at
  %more.even = fadd double %even, %x
  %more.odd = fadd double %odd, %y
  %next = add nuw i64 %i, 2
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %both = fdiv double %more.even, %more.odd
  ret double %both
}
