; opt: --passes=function-attrs
; What each kind of instruction keeps from being inferred.

@variable = global i32 0

; Its own slot is no memory that a caller can see: `memory(none)`, `nounwind` and `willreturn`.
define i32 @own_slot(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %r = load i32, ptr %slot
  ret i32 %r
}

; What is known of a callee carries over to its caller.
define i32 @calls_known(i32 %x) {
  %r = call i32 @own_slot(i32 %x)
  ret i32 %r
}

; Of an unknown callee nothing is known, so nothing is inferred.
define void @calls_unknown(ptr %p) {
  call void @unknown(ptr %p)
  ret void
}

; A variable is read, and nothing is written.
define i32 @reads_variable() {
  %r = load i32, ptr @variable
  ret i32 %r
}

; A volatile load counts as a write too, so there is no `readonly`.
define i32 @volatile(ptr %p) {
  %r = load volatile i32, ptr %p
  ret i32 %r
}

; An acquire orders all memory, so there is no `memory`.
define i32 @acquires(ptr %p) {
  %r = load atomic i32, ptr %p acquire, align 4
  ret i32 %r
}

; A pointer that is returned is captured.
define ptr @returns_pointer(ptr %p) {
  ret ptr %p
}

; One that is compared gives away its address, and no more.
define i1 @compares_pointer(ptr %p) {
  %r = icmp eq ptr %p, @variable
  ret i1 %r
}

; Recursion may not end, so there is no `willreturn`.
define void @recursive() {
  call void @recursive()
  ret void
}

; The handler takes every exception: `nounwind`.
define void @catches_all() personality ptr @personality {
entry:
  invoke void @unknown(ptr null) to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}

; This one lets other types through, so there is no `nounwind`.
define void @catches_some() personality ptr @personality {
entry:
  invoke void @unknown(ptr null) to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } catch ptr @variable
  br label %done
done:
  ret void
}

; The linker may keep another, less optimised body, so nothing is inferred.
define linkonce_odr i32 @one_of_several(i32 %x) {
  ret i32 %x
}

declare void @unknown(ptr)
declare i32 @personality(...)
