; run: O0 O2
; Over-aligned and dynamic variables in one frame, below which a call still finds room for its arguments.
@size = global i64 100000

define i64 @last(ptr %p, i64, i64, i64, i64, i64, i64, i64 %last) noinline {
  store volatile i64 %last, ptr %p
  ret i64 %last
}

define i64 @misalignment(ptr %p, i64 %align) noinline optnone {
  %address = ptrtoint ptr %p to i64
  %rest = urem i64 %address, %align
  ret i64 %rest
}

define i64 @mixed() noinline "probe-stack"="inline-asm" {
  %fixed = alloca [70000 x i8], align 16
  %aligned = alloca i64, align 256
  %size = load volatile i64, ptr @size
  %saved = call ptr @llvm.stacksave()
  %dynamic = alloca i8, i64 %size, align 64
  call i64 @last(ptr %dynamic, i64 0, i64 0, i64 0, i64 0, i64 0, i64 -1, i64 7)
  call i64 @last(ptr %fixed, i64 0, i64 0, i64 0, i64 0, i64 0, i64 -1, i64 8)
  %kept = load volatile i64, ptr %dynamic
  %a = call i64 @misalignment(ptr %dynamic, i64 64)
  call void @llvm.stackrestore(ptr %saved)
  %b = call i64 @misalignment(ptr %aligned, i64 256)
  %c = xor i64 %kept, 7
  %ab = or i64 %a, %b
  %all = or i64 %ab, %c
  ret i64 %all
}

define i64 @realigned(i64, i64, i64, i64, i64, i64, i64 %on_stack) noinline "probe-stack"="inline-asm" {
  %aligned = alloca [9000 x i8], align 128
  %a = call i64 @misalignment(ptr %aligned, i64 128)
  %all = or i64 %a, %on_stack
  ret i64 %all
}

define i32 @main() {
  %a = call i64 @mixed()
  %b = call i64 @realigned(i64 1, i64 1, i64 1, i64 1, i64 1, i64 1, i64 0)
  %all = or i64 %a, %b
  %status = trunc i64 %all to i32
  ret i32 %status
}
