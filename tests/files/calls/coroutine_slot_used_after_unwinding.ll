; run: O0 O2
; A use after the end that an exception takes does not keep a slot out of the frame.

target triple = "x86_64-unknown-linux-gnu"
declare ptr @malloc(i64)
declare void @free(ptr)
@g = global i32 0
@p = global ptr null

define i32 @pers(...) {
  ret i32 0
}

define void @init(ptr %a) noinline {
  store volatile i32 42, ptr %a
  store volatile ptr %a, ptr @p
  call void asm sideeffect unwind "", ""()
  ret void
}

define void @read() noinline {
  %a = load volatile ptr, ptr @p
  %v = load volatile i32, ptr %a
  store i32 %v, ptr @g
  ret void
}

define void @smash() noinline {
  %a = alloca [512 x i8]
  call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 512, i1 true)
  ret void
}

define ptr @f() presplitcoroutine noinline personality ptr @pers {
  %a = alloca [32 x i32]
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %n = call i64 @llvm.coro.size.i64()
  %m = call ptr @malloc(i64 %n)
  %h = call ptr @llvm.coro.begin(token %id, ptr %m)
  invoke void @init(ptr %a) to label %go unwind label %pad
go:
  %s0 = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %s0, label %end [i8 0, label %b  i8 1, label %clean]
b:
  call void @read()
  br label %clean
clean:
  %fr = call ptr @llvm.coro.free(token %id, ptr %h)
  call void @free(ptr %fr)
  br label %end
end:
  call void @llvm.coro.end(ptr %h, i1 false, token none)
  ret ptr %h
pad:
  %l = landingpad {ptr, i32} cleanup
  call void @llvm.coro.end(ptr %h, i1 true, token none)
  br label %undo
undo:
  store volatile i32 0, ptr %a
  resume {ptr, i32} %l
}

define i32 @main() {
  %h = call ptr @f()
  call void @smash()
  call void @llvm.coro.resume(ptr %h)
  %v = load volatile i32, ptr @g
  %c = icmp ne i32 %v, 42
  %z = zext i1 %c to i32
  ret i32 %z
}
