; compile: -O2 --emit asm
; Each handler ends in a computed jump of its own.

target triple = "x86_64-unknown-linux-gnu"
@table = global [3 x ptr] [ptr blockaddress(@main, %a), ptr blockaddress(@main, %b), ptr blockaddress(@main, %done)]
@sink = global i32 0

define i32 @main() {
entry:
  br label %dispatch
dispatch:
  %i = phi i64 [ 0, %entry ], [ 1, %a ], [ 2, %b ]
  %p = getelementptr ptr, ptr @table, i64 %i
  %to = load volatile ptr, ptr %p
  indirectbr ptr %to, [label %a, label %b, label %done]
a:
  store volatile i32 1, ptr @sink
  br label %dispatch
b:
  store volatile i32 2, ptr @sink
  br label %dispatch
done:
  ret i32 0
}
