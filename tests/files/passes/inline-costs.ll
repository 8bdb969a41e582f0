; opt: --passes=inline
; `@medium` is small enough for an ordinary call, and too large under `optsize` or on a cold path.

define i32 @medium(i32 %x) {
entry:
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %done, label %work
work:
  call void (...) @many(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12)
  call void (...) @many(i32 %x)
  ret i32 1
done:
  ret i32 0
}

; An ordinary call is inlined.
define i32 @ordinary(i32 %x) {
  %r = call i32 @medium(i32 %x)
  ret i32 %r
}

; But not where code is to be small.
define i32 @small(i32 %x) optsize {
  %r = call i32 @medium(i32 %x)
  ret i32 %r
}

; Unless a constant rules out most of it.
define i32 @small_with_a_constant() optsize {
  %r = call i32 @medium(i32 0)
  ret i32 %r
}

; A path that ends the program is cold, so the call stays.
define void @before_the_end(i32 %x) {
  %r = call i32 @medium(i32 %x)
  call void @llvm.trap()
  unreachable
}

; So is a handler.
define i32 @in_a_handler(i32 %x) personality ptr @personality {
entry:
  invoke void (...) @many() to label %done unwind label %pad
done:
  ret i32 0
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  %r = call i32 @medium(i32 %x)
  ret i32 %r
}

; A function that is not to be optimised keeps its calls.
define i32 @not_optimised(i32 %x) noinline optnone {
  %r = call i32 @medium(i32 %x)
  ret i32 %r
}

define void @small_frame() {
  %slot = alloca [64 x i8]
  call void (...) @many(ptr %slot)
  ret void
}

define void @large_frame() {
  %slot = alloca [2000 x i8]
  call void (...) @many(ptr %slot)
  ret void
}

; The small frame moves to the caller's entry, with markers for its lifetime. The large one would burden every path.
define void @frames() {
  call void @small_frame()
  call void @large_frame()
  ret void
}

declare void @many(...)
declare i32 @personality(...)
