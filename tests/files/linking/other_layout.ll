; run: O0 O2
; flags: --target=x86_64-unknown-linux-gnu
; status: 8
; A target that is asked for brings its own size of pointer.

target datalayout = "E-p:32:32"
target triple = "powerpc-apple-darwin8"

define i32 @main() {
  %end = getelementptr ptr, ptr null, i32 1
  %size = ptrtoint ptr %end to i32
  ret i32 %size
}
