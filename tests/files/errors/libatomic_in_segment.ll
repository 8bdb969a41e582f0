; compile: -O0
; error: outside of the default address space
; The library would be given the offset alone.

target triple = "x86_64-unknown-linux-gnu"

define i128 @f(ptr addrspace(256) %p) {
  %v = load atomic i128, ptr addrspace(256) %p acquire, align 16
  ret i128 %v
}
