; run: O0 O2
; A value that is computed between a transfer and its suspension is kept in the frame.

target triple = "x86_64-unknown-linux-gnu"
declare ptr @malloc(i64)
declare void @free(ptr)
@g = global i32 0

define ptr @aw(ptr %a, ptr %h) {
  ret ptr %a
}

define ptr @f(i32 %x, ptr %other) presplitcoroutine  {
entry:
  
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %n = call i64 @llvm.coro.size.i64()
  %m = call ptr @malloc(i64 %n)
  %h = call ptr @llvm.coro.begin(token %id, ptr %m)
  %s0 = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %s0, label %end [i8 0, label %a  i8 1, label %clean]
a:
  %sv = call token @llvm.coro.save(ptr %h)
  call void @llvm.coro.await.suspend.handle(ptr %other, ptr %h, ptr @aw)
  %y = add i32 %x, 22
  %s1 = call i8 @llvm.coro.suspend(token %sv, i1 false)
  switch i8 %s1, label %end [i8 0, label %b  i8 1, label %clean]
b:
  store i32 %y, ptr @g
  br label %clean
clean:
  %fr = call ptr @llvm.coro.free(token %id, ptr %h)
  call void @free(ptr %fr)
  br label %end
end:
  call void @llvm.coro.end(ptr %h, i1 false, token none)
  ret ptr %h
}

define i32 @main() {
  %o = call ptr @llvm.coro.noop()
  %h = call ptr @f(i32 20, ptr %o)
  call void @llvm.coro.resume(ptr %h)
  call void @llvm.coro.resume(ptr %h)
  %v = load volatile i32, ptr @g
  %c = icmp ne i32 %v, 42
  %z = zext i1 %c to i32
  ret i32 %z
}
