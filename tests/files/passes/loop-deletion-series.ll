; opt: --passes=loop-deletion,combine
; The number of terms is 2^32, which wraps, and their sum is 2^31.
target triple = "i686-unknown-linux-gnu"

define i32 @f() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %s = phi i32 [ 0, %entry ], [ %t, %loop ]
  %t = add i32 %s, %i
  %j = add i32 %i, 1
  %c = icmp ne i32 %j, 0
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %t
}
