; compile: -O2 --print-after=legalize,select,allocate,layout
; Each stage of the back end shows the function as it then is.

declare i32 @g(i32)

define i32 @f(ptr %p, i128 %x, i32 %n) {
entry:
  %negative = icmp slt i32 %n, 0
  br i1 %negative, label %ask, label %done
ask:
  %field = getelementptr i8, ptr %p, i64 12
  %loaded = load i32, ptr %field
  %answer = call i32 @g(i32 %loaded)
  br label %done
done:
  %chosen = phi i32 [ %answer, %ask ], [ %n, %entry ]
  %shifted = lshr i128 %x, 70
  %high = trunc i128 %shifted to i32
  %sum = add i32 %chosen, %high
  ret i32 %sum
}
