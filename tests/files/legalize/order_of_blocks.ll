; run: O0 O2
; linux: it names the personality routine of ELF
; status: 42
; Blocks need not be laid out after those that dominate them, an invoke's result may go straight into a phi, and code
; that never runs may define a value as itself.

declare i32 @__gcc_personality_v0(...)

define { i128, [2 x i64] } @large() noinline {
  ret { i128, [2 x i64] } { i128 u0x50000000000000000, [2 x i64] [i64 1, i64 30] }
}

define { i32, i32 } @small() noinline {
  ret { i32, i32 } { i32 3, i32 4 }
}

define i32 @main() personality ptr @__gcc_personality_v0 {
entry:
  %counter = alloca i32
  store i32 0, ptr %counter
  br label %first
last:
  %wide = extractvalue { i128, [2 x i64] } %large, 0
  %high = lshr i128 %wide, 64
  %five = trunc i128 %high to i32
  %field = extractvalue { i128, [2 x i64] } %large, 1, 1
  %thirty = trunc i64 %field to i32
  %four = extractvalue { i32, i32 } %small, 1
  %three = load i32, ptr %counter
  %sum = add i32 %five, %thirty
  %more = add i32 %sum, %four
  %all = add i32 %more, %three
  ret i32 %all
third:
  %small = phi { i32, i32 } [%returned.small, %second], [%itself, %never]
  br label %last
second:
  %large = phi { i128, [2 x i64] } [%returned, %first]
  %returned.small = invoke { i32, i32 } @small() to label %third unwind label %pad
first:
  atomicrmw or ptr %counter, i32 3 monotonic
  %returned = invoke { i128, [2 x i64] } @large() to label %second unwind label %pad
pad:
  %status = phi i65 [1, %first], [2, %second]
  landingpad { ptr, i32 } cleanup
  %narrow = trunc i65 %status to i32
  ret i32 %narrow
never:
  %itself = insertvalue { i32, i32 } %itself, i32 1, 0
  br label %third
}
