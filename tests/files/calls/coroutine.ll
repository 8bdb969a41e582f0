; run: O0 O2
; stdout: 10 13 19 destroyed 3
; A generator keeps a value, a slot whose address is taken and a promise across its suspensions, and is destroyed early.
; No intrinsic is declared, as none has to be.

@number = constant [4 x i8] c"%d \00"
@farewell = constant [14 x i8] c"destroyed %d\0A\00"
declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)
declare void @free(ptr)

define internal void @count(ptr %rounds) noinline {
  %old = load i32, ptr %rounds
  %new = add i32 %old, 1
  store i32 %new, ptr %rounds
  ret void
}

define internal ptr @sums(i32 %first) presplitcoroutine {
entry:
  %promise = alloca i32, align 4
  %rounds = alloca i32, align 64
  %id = call token @llvm.coro.id(i32 16, ptr %promise, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  store i32 0, ptr %rounds
  br label %yield
yield:
  %sum = phi i32 [ %first, %entry ], [ %next, %resumed ]
  call void @count(ptr %rounds)
  store i32 %sum, ptr %promise
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %how, label %leave [ i8 0, label %resumed  i8 1, label %destroyed ]
resumed:
  %round = load i32, ptr %rounds
  %step = mul i32 %round, 3
  %next = add i32 %sum, %step
  br label %yield
destroyed:
  %all = load i32, ptr %rounds
  call i32 (ptr, ...) @printf(ptr @farewell, i32 %all)
  %frame = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %frame)
  br label %leave
leave:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
}

define internal void @show(ptr %handle) {
  %promise = call ptr @llvm.coro.promise(ptr %handle, i32 4, i1 false)
  %value = load i32, ptr %promise
  call i32 (ptr, ...) @printf(ptr @number, i32 %value)
  ret void
}

define i32 @main() {
  %handle = call ptr @sums(i32 10)
  call void @show(ptr %handle)
  call void @llvm.coro.resume(ptr %handle)
  call void @show(ptr %handle)
  call void @llvm.coro.resume(ptr %handle)
  call void @show(ptr %handle)
  %is_done = call i1 @llvm.coro.done(ptr %handle)
  call void @llvm.coro.destroy(ptr %handle)
  %status = zext i1 %is_done to i32
  ret i32 %status
}
