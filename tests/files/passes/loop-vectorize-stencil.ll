; opt: --passes=indvars,loop-vectorize --explain -o /dev/null
; `at - 1` is a phi of its own, which is still known for a counter once `%at` has been widened.
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @stencil(ptr noalias %to, ptr %from, i32 noundef %row, i32 noundef %side, i32 noundef %end) {
entry:
  %first = mul nsw i32 %row, %side
  %second = add nsw i32 %first, 1
  %has_work = icmp slt i32 %second, %end
  br i1 %has_work, label %loop, label %done
loop:
  %behind = phi i32 [ %first, %entry ], [ %at, %loop ]
  %at = phi i32 [ %second, %entry ], [ %next, %loop ]
  %source_index = sext i32 %behind to i64
  %source = getelementptr double, ptr %from, i64 %source_index
  %value = load double, ptr %source
  %quarter = fmul double %value, 0.25
  %target_index = sext i32 %at to i64
  %target = getelementptr double, ptr %to, i64 %target_index
  store double %quarter, ptr %target
  %next = add nsw i32 %at, 1
  %goes_on = icmp slt i32 %next, %end
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}
