; select

declare void @use(ptr)

; Aligning the stack may pass many pages, so it goes one at a time.
define void @aligned_past_a_page() "probe-stack"="inline-asm" {
  ; x86-64: and $*, %rsp; orl $0, (%rsp)
  ; x86-64: orl $0, (%rsp); test $0xffff, %esp; jne *
  %slot = alloca i8, align 65536
  call void @use(ptr %slot)
  ret void
}
