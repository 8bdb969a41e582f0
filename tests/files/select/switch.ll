; run: O0 O2
; stdout: 1 0 2 2 3 4 5 0 6 7 7 0 7 8 8 0 9
; Ranges, a table with a gap, bit tests and the ends of the type, in one search.
@keys = global [17 x i64] [i64 -9223372036854775808, i64 -101, i64 -100, i64 -98, i64 1, i64 2, i64 3, i64 4, i64 5,
  i64 1000, i64 1007, i64 1008, i64 1050, i64 4294967296, i64 4294967297, i64 4294967298, i64 9223372036854775807]
@format = constant [5 x i8] c"%d%c\00"
declare i32 @printf(ptr, ...)

define void @show(i32 %class, i32 %separator) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i32 %class, i32 %separator)
  ret void
}

define void @classify(i64 %key, i32 %separator) noinline {
entry:
  switch i64 %key, label %join [
    i64 -9223372036854775808, label %a
    i64 -100, label %b   i64 -99, label %b   i64 -98, label %b
    i64 1, label %c   i64 2, label %d   i64 3, label %e   i64 5, label %f
    i64 1000, label %g   i64 1007, label %g   i64 1050, label %g
    i64 4294967296, label %h   i64 4294967297, label %h
    i64 9223372036854775807, label %i
  ]
a: br label %join
b: br label %join
c: call void @show(i32 3, i32 %separator)
   ret void
d: br label %join
e: br label %join
f: br label %join
g: br label %join
h: br label %join
i: br label %join
join:
  %class = phi i32 [0, %entry], [1, %a], [2, %b], [4, %d], [5, %e], [6, %f], [7, %g], [8, %h], [9, %i]
  call void @show(i32 %class, i32 %separator)
  ret void
}

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr i64, ptr @keys, i64 %i
  %key = load volatile i64, ptr %place
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 17
  %separator = select i1 %done, i32 10, i32 32
  call void @classify(i64 %key, i32 %separator)
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}
