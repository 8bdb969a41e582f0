; opt: --passes=always-inline
; Neither `notail` nor this intrinsic can be part of an `invoke`. An `inalloca` slot stays after its `llvm.stacksave`.
; The copy of a `byval` argument is in the address space of the parameter.

target triple = "x86_64-unknown-linux-gnu"

define i32 @pers(...) {
  ret i32 0
}
declare void @llvm.x86.sse2.pause()

define void @g() noinline {
  call void asm sideeffect unwind "", ""()
  ret void
}

define internal void @c() alwaysinline {
  notail call void @g()
  call void @llvm.x86.sse2.pause()
  ret void
}

define i32 @main() personality ptr @pers {
  invoke void @c() to label %a unwind label %b
a:
  ret i32 0
b:
  %p = landingpad {ptr,i32} catch ptr null
  ret i32 1
}

declare void @h(ptr inalloca(<{i32}>))

define internal void @area() alwaysinline {
  %s = call ptr @llvm.stacksave.p0()
  %a = alloca inalloca <{i32}>
  store i32 1, ptr %a
  call void @h(ptr inalloca(<{i32}>) %a)
  call void @llvm.stackrestore.p0(ptr %s)
  ret void
}

define void @two_areas() {
  call void @area()
  call void @area()
  ret void
}

declare void @use(ptr addrspace(1))

define internal void @by_value(ptr addrspace(1) byval(i32) %p) alwaysinline {
  call void @use(ptr addrspace(1) %p)
  ret void
}

define void @f(ptr addrspace(1) %p) {
  call void @by_value(ptr addrspace(1) byval(i32) %p)
  ret void
}
