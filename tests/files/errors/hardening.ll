; compile: -O0
; error: +retpoline
; Hardening that coldcast does not generate is refused, not dropped.
define void @f(ptr %callee) "target-features"="+retpoline-indirect-calls" {
  call void %callee()
  ret void
}
