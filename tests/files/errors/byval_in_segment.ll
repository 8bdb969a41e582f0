; compile: -O0
; error: a large `byval` argument in a segment
; A string instruction would lose the segment.

target triple = "x86_64-unknown-linux-gnu"
%S = type [40 x i64]

define i64 @g(ptr addrspace(257) byval(%S) %p) noinline {
  ret i64 0
}

define i32 @main(){
  call i64 @g(ptr addrspace(257) byval(%S) align 8 null)  ret i32 0
}
