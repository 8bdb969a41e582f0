; select: -Os
; Small code: shared tails, and calls in place of long copies.

declare void @report(i32, i32, i32) noreturn

; The two calls differ only in their first argument.
define void @shared(i32 %x) {
  ; x86-64: call report*
  ; x86-64: jmp .L*
  switch i32 %x, label %fine [ i32 1, label %one  i32 9, label %other ]
one:
  call void @report(i32 5, i32 1000, i32 2000)
  unreachable
other:
  call void @report(i32 6, i32 1000, i32 2000)
  unreachable
fine:
  ret void
}

; Each keeps a return address of its own.
define void @apart(i32 %x) {
  ; x86-64: call report*
  ; x86-64: call report*
  ; x86-64: no jmp *
  switch i32 %x, label %fine [ i32 1, label %one  i32 9, label %other ]
one:
  call void @report(i32 5, i32 1000, i32 2000) nomerge
  unreachable
other:
  call void @report(i32 6, i32 1000, i32 2000) nomerge
  unreachable
fine:
  ret void
}

define void @long_copy(ptr %to, ptr %from) {
  ; x86-64: call memcpy*
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 96, i1 false)
  ret void
}
