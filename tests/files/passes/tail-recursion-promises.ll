; opt: --passes=tail-recursion
; The second load is safe only by a promise of the first, which would not hold ahead of the call.
@g = global ptr null

define i32 @f(i32 %n) memory(read) {
  %z = icmp eq i32 %n, 0
  br i1 %z, label %spin, label %t
t:
  %o = icmp eq i32 %n, 100
  br i1 %o, label %base, label %rec
spin:
  br label %spin
base:
  ret i32 0
rec:
  %m = sub i32 %n, 1
  %r = call i32 @f(i32 %m)
  %p = load ptr, ptr @gg, align 8, !dereferenceable !0, !align !0
  %v = load i32, ptr %p, align 4
  %s = add i32 %r, %v
  ret i32 %s
}

@gg = global ptr null, align 8
!0 = !{i64 4}
