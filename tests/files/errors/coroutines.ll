; check
; error: an array of variable length on its stack
; error: this call of `llvm.coro.id.retcon`
; The stack is gone at a suspension. Only @closed_scopes has given it back by then, though it too has a scope in a scope.

declare void @use(ptr)

define void @open_scope(ptr %memory, i64 %length) presplitcoroutine {
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %outer = call ptr @llvm.stacksave.p0()
  %array = alloca i8, i64 %length
  %inner = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %inner)
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  call void @use(ptr %array)
  ret void
}

define void @closed_scopes(ptr %memory, i64 %length) presplitcoroutine {
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %outer = call ptr @llvm.stacksave.p0()
  %array = alloca i8, i64 %length
  %inner = call ptr @llvm.stacksave.p0()
  call void @use(ptr %array)
  call void @llvm.stackrestore.p0(ptr %inner)
  call void @llvm.stackrestore.p0(ptr %outer)
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  ret void
}

define void @returned_continuation(ptr %buffer) presplitcoroutine {
  %id = call token @llvm.coro.id.retcon(i32 8, i32 8, ptr %buffer, ptr @use, ptr @use, ptr @use)
  ret void
}
