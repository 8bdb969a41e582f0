; run: O0 O2
; The register of `nest` is one that this convention restores, so the call cannot be a jump.

target triple = "aarch64-unknown-linux-gnu"
@seen = global ptr null

define preserve_mostcc void @g(ptr nest %p) noinline {
  store volatile ptr %p, ptr @seen
  ret void
}

define preserve_mostcc void @f(ptr %p) noinline {
  tail call preserve_mostcc void @g(ptr nest %p)
  ret void
}

define i32 @main() {
  call preserve_mostcc void @f(ptr @seen)
  %s = load volatile ptr, ptr @seen
  %bad = icmp ne ptr %s, @seen
  %r = zext i1 %bad to i32
  ret i32 %r
}
