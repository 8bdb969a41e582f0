; opt: --passes=gvn
; Offsets wrap at 32 bits, so the second store reaches the load. A marker keeps its slot.

target datalayout = "e-p:32:32"

define i32 @f(ptr %p) {
  %a = getelementptr i8, ptr %p, i32 2147483646
  %b = getelementptr i8, ptr %a, i32 2
  store i32 0, ptr %a, align 1
  store i8 1, ptr %b
  %v = load i32, ptr %a, align 1
  ret i32 %v
}

declare void @g(ptr)

define void @marker() {
  %s = alloca i32
  %c = icmp eq ptr %s, null
  br i1 %c, label %a, label %b
a:
  call void @llvm.lifetime.start.p0(ptr %s)
  call void @g(ptr %s)
  ret void
b:
  ret void
}
