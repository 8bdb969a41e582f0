; opt: --passes=loop-reduce,dce
; The test moves to an address that may be poison and never used, which is therefore frozen.
declare i1 @wanted()

define void @f(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %c = call i1 @wanted()
  br i1 %c, label %use, label %latch
use:
  %at = getelementptr inbounds [3 x i64], ptr %p, i64 %i
  store i64 1, ptr %at
  br label %latch
latch:
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, 2
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
