; compile: -O0
; error: cannot compile funclets for the personality routine `__C_specific_handler`
target triple = "x86_64-pc-windows-msvc"

declare i32 @__C_specific_handler(...)
declare void @work()

define void @structured() personality ptr @__C_specific_handler {
  invoke void @work() to label %done unwind label %finally
finally:
  %pad = cleanuppad within none []
  call void @work() [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
done:
  ret void
}
