; opt: --passes=sroa,memcpyopt,dse
; After `longjmp`, control comes out of `setjmp` again, by no edge that the function shows.

; The handler reads what the last store wrote.
define i32 @store_seen_by_handler(ptr %buffer) {
entry:
  %block = call noalias ptr @malloc(i64 4)
  store i32 1, ptr %block
  %jumped = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %body, label %handler
body:
  store i32 2, ptr %block
  call void @may_jump()
  ret i32 0
handler:
  %seen = load i32, ptr %block
  ret i32 %seen
}

; A variable that does not change after `setjmp` may be a value.
define i32 @promoted(ptr %buffer, i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %jumped = call i32 @setjmp(ptr %buffer)
  %seen = load i32, ptr %slot
  ret i32 %seen
}

; In a loop it may not: as a value, `%kept` would be `%counter`, which does change.
define i32 @not_promoted_in_a_loop(ptr %buffer) {
entry:
  %kept = alloca i32
  br label %loop
loop:
  %counter = phi i32 [ 0, %entry ], [ %next, %latch ]
  %is_first = icmp eq i32 %counter, 0
  br i1 %is_first, label %mark, label %latch
mark:
  store i32 %counter, ptr %kept
  %jumped = call i32 @setjmp(ptr %buffer)
  %has_jumped = icmp ne i32 %jumped, 0
  br i1 %has_jumped, label %handler, label %latch
latch:
  call void @may_jump()
  %next = add i32 %counter, 1
  br label %loop
handler:
  %seen = load i32, ptr %kept
  ret i32 %seen
}

declare noalias ptr @malloc(i64)
declare i32 @setjmp(ptr) returns_twice
declare void @may_jump()
