; run: O0 O2
; flags: --fuel=0
; stdout: 42
; The handler and its parent share `%shared`. Each has its own copy of the result.

target triple = "x86_64-pc-windows-msvc"
@never = global i1 false
@fmt = constant [4 x i8] c"%d\0A\00"
declare i32 @__CxxFrameHandler3(...)
declare i32 @printf(ptr, ...)
declare void @exit(i32)
@p = global ptr @answer

define i32 @answer() {
  ret i32 42
}

define i32 @main() personality ptr @__CxxFrameHandler3 {
entry:
  %f = load volatile ptr, ptr @p
  invoke i32 %f() to label %a unwind label %cs
a:
  invoke i32 %f() to label %b unwind label %cs
b:
  invoke i32 %f() to label %c unwind label %cs
c:
  invoke i32 %f() to label %shared unwind label %cs
cs:
  %s = catchswitch within none [label %catch] unwind to caller
catch:
  %pad = catchpad within %s [ptr null, i32 64, ptr null]
  %n = load volatile i1, ptr @never
  br i1 %n, label %shared, label %leave
leave:
  catchret from %pad to label %failed
failed:
  ret i32 1
shared:
  %v = invoke i32 %f() to label %use unwind label %cleanup
cleanup:
  %cp = cleanuppad within none []
  cleanupret from %cp unwind to caller
use:
  call i32 (ptr, ...) @printf(ptr @fmt, i32 %v)
  %r = sub i32 %v, 42
  call void @exit(i32 %r)
  unreachable
}
