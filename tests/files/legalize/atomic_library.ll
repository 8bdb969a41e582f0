; run: O0 O2
; linux: it needs libatomic
; link: -latomic
; stdout: 7 12 1 9 2.5
; What is misaligned, or wider than the processor can exchange, goes to libatomic.

declare i32 @printf(ptr, ...)
@format = constant [17 x i8] c"%d %d %d %d %g\0A\00\00"
@wide = global i128 0, align 16
@bytes = global [16 x i8] zeroinitializer, align 8

define i32 @main() {
  store atomic i128 7, ptr @wide seq_cst, align 16
  %old = atomicrmw add ptr @wide, i128 5 seq_cst
  %outcome = cmpxchg ptr @wide, i128 12, i128 9 seq_cst acquire
  %seen = extractvalue { i128, i1 } %outcome, 0
  %exchanged = extractvalue { i128, i1 } %outcome, 1
  %last = load atomic i128, ptr @wide acquire, align 16
  %odd = getelementptr i8, ptr @bytes, i64 3
  atomicrmw fmax ptr %odd, double 2.5 monotonic, align 1
  %float = load atomic double, ptr %odd monotonic, align 1
  %a = trunc i128 %old to i32
  %b = trunc i128 %seen to i32
  %c = zext i1 %exchanged to i32
  %d = trunc i128 %last to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, double %float)
  ret i32 0
}
