; opt: --passes=merge-accesses,dce
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; The low byte comes first, as in memory.
define i16 @little(ptr %a) {
  %b0.at = getelementptr inbounds i8, ptr %a, i64 0
  %b0 = load i8, ptr %b0.at
  %w0 = zext i8 %b0 to i16
  %b1.at = getelementptr inbounds i8, ptr %a, i64 1
  %b1 = load i8, ptr %b1.at
  %w1 = zext i8 %b1 to i16
  %s1 = shl i16 %w1, 8
  %word = or i16 %w0, %s1
  ret i16 %word
}

; The other order takes a swap.
define i16 @big(ptr %a) {
  %b0.at = getelementptr inbounds i8, ptr %a, i64 0
  %b0 = load i8, ptr %b0.at
  %w0 = zext i8 %b0 to i16
  %s0 = shl i16 %w0, 8
  %b1.at = getelementptr inbounds i8, ptr %a, i64 1
  %b1 = load i8, ptr %b1.at
  %w1 = zext i8 %b1 to i16
  %word = or i16 %s0, %w1
  ret i16 %word
}

; The store may change the first byte after it has been read.
define i16 @overwritten(ptr %a, ptr %b) {
  %b0.at = getelementptr inbounds i8, ptr %a, i64 0
  %b0 = load i8, ptr %b0.at
  %w0 = zext i8 %b0 to i16
  store i8 0, ptr %b
  %b1.at = getelementptr inbounds i8, ptr %a, i64 1
  %b1 = load i8, ptr %b1.at
  %w1 = zext i8 %b1 to i16
  %s1 = shl i16 %w1, 8
  %word = or i16 %w0, %s1
  ret i16 %word
}

; A value is stored byte by byte.
define void @split(ptr %a, i32 %x) {
  %high = lshr i32 %x, 8
  %b0 = trunc i32 %high to i8
  %b1 = trunc i32 %x to i8
  %a0 = getelementptr inbounds i8, ptr %a, i64 0
  store i8 %b0, ptr %a0
  %a1 = getelementptr inbounds i8, ptr %a, i64 1
  store i8 %b1, ptr %a1
  ret void
}

; The load may be of the first byte.
define i8 @read_between(ptr %a, ptr %b, i32 %x) {
  %high = lshr i32 %x, 8
  %b0 = trunc i32 %high to i8
  %b1 = trunc i32 %x to i8
  %a0 = getelementptr inbounds i8, ptr %a, i64 0
  store i8 %b0, ptr %a0
  %seen = load i8, ptr %b
  %a1 = getelementptr inbounds i8, ptr %a, i64 1
  store i8 %b1, ptr %a1
  ret i8 %seen
}

; Constants of several widths.
define void @constants(ptr %a) {
  %a0 = getelementptr inbounds i16, ptr %a, i64 0
  store i16 1, ptr %a0
  %a2 = getelementptr inbounds i8, ptr %a, i64 2
  store i8 2, ptr %a2
  %a3 = getelementptr inbounds i8, ptr %a, i64 3
  store i8 3, ptr %a3
  ret void
}
