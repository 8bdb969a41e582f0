; run: O0 O2
; How the first suspension ended is kept across the second. A `ret` that only the ramp may reach is no part of the rest.
; The attribute is spelt as in LLVM 14.

@memory = global [64 x i8] zeroinitializer, align 16
@seen = global i8 7

define internal ptr @twice() "coroutine.presplit"="0" {
entry:
  %id = call token @llvm.coro.id(i32 16, ptr null, ptr null, ptr null)
  %handle = call ptr @llvm.coro.begin(token %id, ptr @memory)
  %first = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %first, label %leave [ i8 0, label %again  i8 1, label %stray ]
again:
  %second = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %second, label %leave [ i8 1, label %destroyed ]
destroyed:
  store i8 %first, ptr @seen
  br label %leave
stray:
  ret ptr null
leave:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
}

define i32 @main() {
  %handle = call ptr @twice()
  call void @llvm.coro.resume(ptr %handle)
  call void @llvm.coro.destroy(ptr %handle)
  %seen = load i8, ptr @seen
  %status = zext i8 %seen to i32
  ret i32 %status
}
