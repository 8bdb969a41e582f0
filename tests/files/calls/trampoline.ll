; run: O0 O2
; linux: it needs a stack that is executable
; link: -Wl,-z,execstack
; status: 9
@escaped = global ptr null

define internal i32 @nested(ptr nest %chain, i32 %x) {
  %captured = load i32, ptr %chain
  %sum = add i32 %captured, %x
  ret i32 %sum
}

define i32 @main() {
  %captured = alloca i32
  %code = alloca [32 x i8], align 16
  store i32 4, ptr %captured
  call void @llvm.init.trampoline(ptr %code, ptr @nested, ptr %captured)
  %entry = call ptr @llvm.adjust.trampoline(ptr %code)
  store volatile ptr %entry, ptr @escaped
  %callee = load volatile ptr, ptr @escaped
  %result = call i32 %callee(i32 5)
  ret i32 %result
}
