; run: O2
; stdout: 67372
; The total comes round the loop into one of its own terms, so its steps must not be erased.
define void @f(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %p0 = phi i32 [ 0, %entry ], [ %t, %loop ]
  %p1 = phi i32 [ 0, %entry ], [ %n1, %loop ]
  %p2 = phi i32 [ 0, %entry ], [ %n2, %loop ]
  %p3 = phi i32 [ 0, %entry ], [ %n3, %loop ]
  %a0 = getelementptr i32, ptr %a, i64 0
  %l0 = load i32, ptr %a0
  %a1 = getelementptr i32, ptr %a, i64 1
  %l1 = load i32, ptr %a1
  %a2 = getelementptr i32, ptr %a, i64 2
  %l2 = load i32, ptr %a2
  %a3 = getelementptr i32, ptr %a, i64 3
  %l3 = load i32, ptr %a3
  %x0_0 = sub i32 %p0, %l0
  %x0_1 = xor i32 %x0_0, %l0
  %x0_2 = sub i32 %x0_1, %l0
  %x0_3 = xor i32 %x0_2, %l0
  %x0_4 = sub i32 %x0_3, %l0
  %x0_5 = xor i32 %x0_4, %l0
  %x0_6 = sub i32 %x0_5, %l0
  %x0_7 = xor i32 %x0_6, %l0
  %x1_0 = sub i32 %p1, %l1
  %x1_1 = xor i32 %x1_0, %l1
  %x1_2 = sub i32 %x1_1, %l1
  %x1_3 = xor i32 %x1_2, %l1
  %x1_4 = sub i32 %x1_3, %l1
  %x1_5 = xor i32 %x1_4, %l1
  %x1_6 = sub i32 %x1_5, %l1
  %x1_7 = xor i32 %x1_6, %l1
  %x2_0 = sub i32 %p2, %l2
  %x2_1 = xor i32 %x2_0, %l2
  %x2_2 = sub i32 %x2_1, %l2
  %x2_3 = xor i32 %x2_2, %l2
  %x2_4 = sub i32 %x2_3, %l2
  %x2_5 = xor i32 %x2_4, %l2
  %x2_6 = sub i32 %x2_5, %l2
  %x2_7 = xor i32 %x2_6, %l2
  %x3_0 = sub i32 %p3, %l3
  %x3_1 = xor i32 %x3_0, %l3
  %x3_2 = sub i32 %x3_1, %l3
  %x3_3 = xor i32 %x3_2, %l3
  %x3_4 = sub i32 %x3_3, %l3
  %x3_5 = xor i32 %x3_4, %l3
  %x3_6 = sub i32 %x3_5, %l3
  %x3_7 = xor i32 %x3_6, %l3
  %s1 = add i32 %x0_7, %x1_7
  %s2 = add i32 %s1, %x2_7
  %t = add i32 %s2, %x3_7
  %n1 = add i32 %l1, 1
  %n2 = add i32 %l2, 1
  %n3 = add i32 %l3, 1
  store volatile i32 %t, ptr %b
  %i1 = add i64 %i, 1
  %c = icmp ne i64 %i1, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

@fmt = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
@a = global [4 x i32] [i32 11, i32 222, i32 3333, i32 44444]
@b = global i32 0
@fp = global ptr @f

define i32 @main() {
  %f = load volatile ptr, ptr @fp
  call void %f(ptr @a, ptr @b, i64 3)
  %r = load i32, ptr @b
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %r)
  ret i32 0
}
