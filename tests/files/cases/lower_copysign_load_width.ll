; run: O0 O2
; linux: it maps memory
; Fault: a scalar load folded into a packed SSE bit operation reads 16 bytes and runs off the end of the page
; main returns 0 when right, else the number of the first failing case.

@in1.0 = global double 12.5
@in1.1 = global double -1.0

declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @mprotect(ptr, i64, i32)
declare double @llvm.copysign.f64(double, double)
define double @use(ptr %p, double %sign) noinline {
  %m = load double, ptr %p
  %r = call double @llvm.copysign.f64(double %m, double %sign)
  ret double %r
}
define i64 @at_page_end(double %v, double %sign) noinline {
  %page = call ptr @mmap(ptr null, i64 8192, i32 3, i32 34, i32 -1, i64 0)
  %failed = icmp eq ptr %page, inttoptr (i64 -1 to ptr)
  br i1 %failed, label %no, label %yes
no:
  ret i64 0
yes:
  %guard = getelementptr i8, ptr %page, i64 4096
  %rc = call i32 @mprotect(ptr %guard, i64 4096, i32 0)
  %last = getelementptr i8, ptr %page, i64 4088
  store volatile double %v, ptr %last
  %r = call double @use(ptr %last, double %sign)
  %bits = bitcast double %r to i64
  ret i64 %bits
}

define i32 @main() {
entry:
  %a1.0 = load volatile double, ptr @in1.0
  %a1.1 = load volatile double, ptr @in1.1
  %got1 = call i64 @at_page_end(double %a1.0, double %a1.1)
  %ok1 = icmp eq i64 %got1, -4600145544382251008
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  ret i32 0
}
