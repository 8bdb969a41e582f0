; run: O0 O2
; GHC's code never returns until the end, so each of its calls has to be a jump, at any level.
@result = global i64 0
@next = global ptr @even

define internal ghccc void @even(i64 %base, i64 %left, i64 %sum, float %step, double %total) nounwind prefix i64 5 {
  %variable = alloca i64
  store i64 %left, ptr %variable
  %count = load i64, ptr %variable
  %done = icmp eq i64 %count, 0
  br i1 %done, label %finish, label %again
again:
  %fewer = sub i64 %count, 1
  %wide = fpext float %step to double
  %more = fadd double %total, %wide
  tail call ghccc void @odd(i64 %sum, i64 %base, i64 %fewer, double %more, float %step) nounwind
  ret void
finish:
  %whole = fptosi double %total to i64
  %both = add i64 %whole, %sum
  %all = add i64 %both, %base
  store i64 %all, ptr @result
  ret void
}

define internal ghccc void @odd(i64 %sum, i64 %base, i64 %left, double %total, float %step) nounwind noinline {
  %more = add i64 %sum, 3
  %target = load volatile ptr, ptr @next
  tail call ghccc void %target(i64 %base, i64 %left, i64 %more, float %step, double %total) nounwind
  ret void
}

; These two are known never to return, which must not cost them their jumps.
define internal ghccc void @ping(i64 %left) nounwind noinline {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %finish, label %again
again:
  %fewer = sub i64 %left, 1
  tail call ghccc void @pong(i64 %fewer) nounwind
  ret void
finish:
  call void @exit(i32 0)
  unreachable
}

define internal ghccc void @pong(i64 %left) nounwind noinline noreturn {
  tail call ghccc void @ping(i64 %left) nounwind
  ret void
}

declare void @exit(i32) noreturn

define i32 @main() nounwind {
  call ghccc void @even(i64 7, i64 2000000, i64 0, float 2.0, double 0.0)
  %result = load i64, ptr @result
  %right = icmp eq i64 %result, 10000007
  br i1 %right, label %endless, label %wrong
endless:
  call ghccc void @ping(i64 2000000)
  br label %wrong
wrong:
  ret i32 1
}
