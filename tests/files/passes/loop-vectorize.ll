; opt: --passes=loop-vectorize,simplifycfg,combine --no-unroll
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @panic()

; The vector loop runs if the source is not just behind the target. The loop itself does what is left, or everything.
define void @add(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add nsw i32 %x, 1
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; A bounds check is one more count. Parts of the sum may overflow, so they lose `nsw`.
define i32 @checked_sum(ptr %a, i64 %len, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %total, %latch ]
  %fits = icmp ult i64 %i, %len
  br i1 %fits, label %latch, label %panic
latch:
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %total = add nsw i32 %sum, %x
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %total
panic:
  call void @panic()
  unreachable
}

; Only the low sixteen bits of the product matter.
define void @narrowed(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %x.at
  %wide = zext i8 %x to i32
  %scaled = mul i32 %wide, 77
  %high = lshr i32 %scaled, 8
  %y = trunc i32 %high to i8
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  store i8 %y, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, 64
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The same is done to both halves of each pair, so they are never taken apart.
define void @pairs(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = or disjoint i64 %i, 1
  %x.at = getelementptr inbounds float, ptr %b, i64 %i
  %x = load float, ptr %x.at
  %y.at = getelementptr inbounds float, ptr %b, i64 %j
  %y = load float, ptr %y.at
  %u = fmul float %x, 2.0
  %v = fmul float %y, 3.0
  %a.at = getelementptr inbounds float, ptr %a, i64 %i
  store float %u, ptr %a.at
  %second = getelementptr inbounds float, ptr %a, i64 %j
  store float %v, ptr %second
  %next = add nuw i64 %i, 2
  %more = icmp ult i64 %next, 64
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
