; run: O2
; stdout: 4
; stdout: 3
; stdout: 2
; %a steps as %q does, but by poison. The address must not come to depend on it.
declare i32 @printf(ptr, ...)
@s = constant [5 x i8] c"%ld\0A\00"
@t = global [4 x i8] c"\01\02\03\04"

define void @use(i64 %z) noinline {
  call i32 (ptr, ...) @printf(ptr @s, i64 %z)
  ret void
}

define void @f(ptr noundef %p, i32 noundef %x, i32 noundef %len, i32 noundef %from) noinline {
entry:
  %s1 = zext nneg i32 %x to i64
  %s2 = sext i32 %x to i64
  br label %loop
loop:
  %a = phi i64 [ 0, %entry ], [ %a1, %latch ]
  %q = phi ptr [ %p, %entry ], [ %q1, %latch ]
  %i = phi i32 [ 0, %entry ], [ %n, %latch ]
  %c = icmp ugt i32 %i, %from
  br i1 %c, label %rare, label %latch
rare:
  call void @use(i64 %a)
  br label %latch
latch:
  %v = load i8, ptr %q
  %b = zext i8 %v to i64
  call void @use(i64 %b)
  %a1 = add i64 %a, %s1
  %q1 = getelementptr i8, ptr %q, i64 %s2
  %n = add i32 %i, 1
  %e = icmp ult i32 %n, %len
  br i1 %e, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @f(ptr getelementptr (i8, ptr @t, i64 3), i32 -1, i32 3, i32 100)
  ret i32 0
}
