; run: O0 O2
; status: 7
; A result that is cut into pieces must not get between a musttail call and its return: these calls would overflow the
; stack.

define <4 x i7> @promoted(i128 %n) noinline {
  %done = icmp eq i128 %n, 0
  br i1 %done, label %stop, label %go
go:
  %less = sub i128 %n, 1
  %result = musttail call <4 x i7> @promoted(i128 %less)
  ret <4 x i7> %result
stop:
  ret <4 x i7> <i7 1, i7 2, i7 3, i7 4>
}

define [4 x i64] @in_memory(i65 %n) noinline {
  %done = icmp eq i65 %n, 0
  br i1 %done, label %stop, label %go
go:
  %less = sub i65 %n, 1
  %result = musttail call [4 x i64] @in_memory(i65 %less)
  ret [4 x i64] %result
stop:
  ret [4 x i64] [i64 1, i64 2, i64 3, i64 4]
}

define i32 @main() {
  %vector = call <4 x i7> @promoted(i128 5000000)
  %lane = extractelement <4 x i7> %vector, i32 2
  %three = zext i7 %lane to i32
  %array = call [4 x i64] @in_memory(i65 5000000)
  %element = extractvalue [4 x i64] %array, 3
  %four = trunc i64 %element to i32
  %sum = add i32 %three, %four
  ret i32 %sum
}
