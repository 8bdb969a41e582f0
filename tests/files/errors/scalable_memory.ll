; compile: -O0
; error: a scalable vector
; No value has the type, but it sizes a slot and a step.

define ptr @f(ptr %p){
  %a = alloca <vscale x 4 x i32>
  store volatile ptr %a, ptr %p
  %q = getelementptr <vscale x 4 x i32>, ptr %p, i64 1
  ret ptr %q
}
