; run: O0 O2
; Ten million calls take no stack, though none returns.

declare void @exit(i32)

define tailcc void @f(i64 %n) noinline {
  %z = icmp eq i64 %n, 0
  br i1 %z, label %e, label %g
e:
  call void @exit(i32 0)
  unreachable
g:
  %m = sub i64 %n, 1
  tail call tailcc void @f(i64 %m)
  unreachable
}

define i32 @main() {
  call tailcc void @f(i64 10000000)
  ret i32 1
}
