; opt: --passes=loop-reduce,dce
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; A column: the product becomes a pointer that is advanced. The stride may be zero, so the counter still ends the loop.
define void @column(ptr %a, i64 %stride, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = mul i64 %i, %stride
  %a.at = getelementptr inbounds i32, ptr %a, i64 %k
  store i32 0, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; No addressing mode scales by twelve. Both fields are reached from one pointer, which takes over the test.
define void @fields(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = getelementptr inbounds [12 x i8], ptr %a, i64 %i
  store i32 0, ptr %x
  %z = getelementptr i8, ptr %x, i64 8
  store i32 1, ptr %z
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The counter reaches both arrays as it is.
define void @plain(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i16, ptr %b, i64 %i
  %x = load i16, ptr %x.at
  %y = sext i16 %x to i64
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %y, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
