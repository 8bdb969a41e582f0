; run: O0 O2
; linux: it sets an alarm
; Fault: a deliberate endless loop is deleted once it is inlined into, or called from, a function that must make progress (a timer ends the program when right)
; main returns 0 when right, else the number of the first failing case.

@spin = global i32 1
declare ptr @signal(i32, ptr)
declare i32 @ualarm(i32, i32)
declare void @_exit(i32)
define void @on_timer(i32 %s) {
  call void @_exit(i32 0)
  unreachable
}
define internal void @park_if(i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %end
end:
  ret void
}
define i32 @main() mustprogress {
  call ptr @signal(i32 14, ptr @on_timer)
  call i32 @ualarm(i32 50000, i32 0)
  %s = load volatile i32, ptr @spin
  %c = icmp ne i32 %s, 0
  call void @park_if(i1 %c)
  ret i32 1
}

