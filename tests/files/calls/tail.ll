; run: O0 O2
; Ten million tail calls fit in any stack, even when each needs more or less room for arguments than the last.
define tailcc i64 @few(i64 %n, i64 %sum) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %more
more:
  %m = sub i64 %n, 1
  %r = tail call tailcc i64 @many(i64 %m, i64 0, i64 0, i64 0, i64 0, i64 0, i64 1, i64 2, i64 %sum)
  ret i64 %r
exit:
  ret i64 %sum
}

@next = global ptr @few

define tailcc i64 @many(i64 %n, i64, i64, i64, i64, i64, i64 %a, i64 %b, i64 %sum) noinline {
  %step = sub i64 %b, %a
  %more = add i64 %sum, %step
  %callee = load volatile ptr, ptr @next
  %r = musttail call tailcc i64 %callee(i64 %n, i64 %more)
  ret i64 %r
}

; The arguments on the stack change places.
define i64 @swap(i64 %n, i64, i64, i64, i64, i64, i64 %a, i64 %b) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %more
more:
  %m = sub i64 %n, 1
  %r = musttail call i64 @swap(i64 %m, i64 0, i64 0, i64 0, i64 0, i64 0, i64 %b, i64 %a)
  ret i64 %r
exit:
  ret i64 %a
}

define i32 @main() {
  %count = call tailcc i64 @few(i64 10000000, i64 0)
  %swapped = call i64 @swap(i64 10000001, i64 0, i64 0, i64 0, i64 0, i64 0, i64 1, i64 2)
  %all = add i64 %count, %swapped
  %wrong = icmp ne i64 %all, 10000002
  %status = zext i1 %wrong to i32
  ret i32 %status
}
