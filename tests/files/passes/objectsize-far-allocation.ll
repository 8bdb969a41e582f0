; compile: -O0
; What is added to compute the size must not push `posix_memalign` out of sight.

target triple = "x86_64-unknown-linux-gnu"
declare i32 @posix_memalign(ptr, i64, i64)

define i64 @f(ptr %slot, i64 %n, i64 %t0, i1 %c) {
  %a = alloca [64 x i32]
  %r = call i32 @posix_memalign(ptr %slot, i64 16, i64 %n)
  %ok = icmp eq i32 %r, 0
  br i1 %ok, label %y, label %no
y:
  %t1 = xor i64 %t0, 1
  %t2 = xor i64 %t1, 2
  %t3 = xor i64 %t2, 3
  %t4 = xor i64 %t3, 4
  %t5 = xor i64 %t4, 5
  %t6 = xor i64 %t5, 6
  %t7 = xor i64 %t6, 7
  %t8 = xor i64 %t7, 8
  %t9 = xor i64 %t8, 9
  %t10 = xor i64 %t9, 10
  %t11 = xor i64 %t10, 11
  %t12 = xor i64 %t11, 12
  %t13 = xor i64 %t12, 13
  %t14 = xor i64 %t13, 14
  %t15 = xor i64 %t14, 15
  %t16 = xor i64 %t15, 16
  %t17 = xor i64 %t16, 17
  %t18 = xor i64 %t17, 18
  %t19 = xor i64 %t18, 19
  %t20 = xor i64 %t19, 20
  %t21 = xor i64 %t20, 21
  %t22 = xor i64 %t21, 22
  %t23 = xor i64 %t22, 23
  %t24 = xor i64 %t23, 24
  %t25 = xor i64 %t24, 25
  %t26 = xor i64 %t25, 26
  %t27 = xor i64 %t26, 27
  %t28 = xor i64 %t27, 28
  %t29 = xor i64 %t28, 29
  %t30 = xor i64 %t29, 30
  %t31 = xor i64 %t30, 31
  %t32 = xor i64 %t31, 32
  %t33 = xor i64 %t32, 33
  %t34 = xor i64 %t33, 34
  %t35 = xor i64 %t34, 35
  %t36 = xor i64 %t35, 36
  %t37 = xor i64 %t36, 37
  %t38 = xor i64 %t37, 38
  %t39 = xor i64 %t38, 39
  %t40 = xor i64 %t39, 40
  %t41 = xor i64 %t40, 41
  %t42 = xor i64 %t41, 42
  %t43 = xor i64 %t42, 43
  %t44 = xor i64 %t43, 44
  %t45 = xor i64 %t44, 45
  %t46 = xor i64 %t45, 46
  %t47 = xor i64 %t46, 47
  %t48 = xor i64 %t47, 48
  %t49 = xor i64 %t48, 49
  %t50 = xor i64 %t49, 50
  %t51 = xor i64 %t50, 51
  %t52 = xor i64 %t51, 52
  %t53 = xor i64 %t52, 53
  %t54 = xor i64 %t53, 54
  %t55 = xor i64 %t54, 55
  %t56 = xor i64 %t55, 56
  %t57 = xor i64 %t56, 57
  %t58 = xor i64 %t57, 58
  %t59 = xor i64 %t58, 59
  %t60 = xor i64 %t59, 60
  %q = getelementptr i32, ptr %a, i64 %t60
  %p = load ptr, ptr %slot
  %s = select i1 %c, ptr %q, ptr %p
  %o = call i64 @llvm.objectsize.i64.p0(ptr %s, i1 false, i1 true, i1 true)
  ret i64 %o
no:
  ret i64 0
}

define i32 @main() {
  ret i32 0
}
