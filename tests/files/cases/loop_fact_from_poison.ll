; run: O2
; stdout: 0
; stdout: 0
; stdout: 0
; %d is poison and never used, so how %h is computed from it does not show that %a >= %b.
declare i32 @printf(ptr, ...)
@s = constant [4 x i8] c"%d\0A\00"

define void @use(i1 zeroext %b) noinline {
  %z = zext i1 %b to i32
  call i32 (ptr, ...) @printf(ptr @s, i32 %z)
  ret void
}

define void @f(i64 noundef %a, i64 noundef %b, i64 noundef %len) noinline {
entry:
  %d = sub nuw i64 %a, %b
  %h = lshr i64 %d, 1
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %n, %latch ]
  %c = icmp ugt i64 %i, %len
  br i1 %c, label %rare, label %latch
rare:
  %t = icmp ult i64 %i, %h
  call void @use(i1 %t)
  br label %latch
latch:
  %v = add nuw i64 %i, %a
  %u = icmp uge i64 %v, %b
  call void @use(i1 %u)
  %n = add i64 %i, 1
  %e = icmp ult i64 %n, 3
  br i1 %e, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @f(i64 1, i64 10, i64 100)
  ret i32 0
}
