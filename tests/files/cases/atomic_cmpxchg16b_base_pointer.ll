; run: O0 O2
; Fault: cmpxchg16b addresses its operand through rbx after rbx was loaded with the new value (over-aligned frame plus dynamic alloca)
; main returns 0 when right, else the number of the first failing case.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@in1.0 = global i64 72
@in1.1 = global i128 92233720368547758089
@in1.2 = global i128 -168628817385265060785362320713840224633
@escape = global ptr null
define i128 @swap(i64 %bytes, i128 %old, i128 %new) noinline "target-features"="+cx16" {
  %cell = alloca i128, align 128
  %dyn = alloca i8, i64 %bytes
  store volatile ptr %dyn, ptr @escape
  store volatile ptr %cell, ptr @escape
  store volatile i128 %old, ptr %cell, align 16
  %res = cmpxchg volatile ptr %cell, i128 %old, i128 %new seq_cst seq_cst, align 16
  %was = extractvalue { i128, i1 } %res, 0
  %now = load volatile i128, ptr %cell, align 16
  %r = sub i128 %now, %was
  ret i128 %r
}

define i32 @main() {
entry:
  %a1.0 = load volatile i64, ptr @in1.0
  %a1.1 = load volatile i128, ptr @in1.1
  %a1.2 = load volatile i128, ptr @in1.2
  %got1 = call i128 @swap(i64 %a1.0, i128 %a1.1, i128 %a1.2)
  %ok1 = icmp eq i128 %got1, -168628817385265060877596041082387982722
  br i1 %ok1, label %pass1, label %fail1
fail1:
  ret i32 1
pass1:
  ret i32 0
}
