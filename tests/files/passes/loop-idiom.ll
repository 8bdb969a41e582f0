; opt: --passes=loop-idiom,loop-deletion,combine,simplifycfg
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @may_throw() memory(none)

; Each byte of the value is the same, so this is a `memset`, and the loop is then idle.
define void @fill(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 -1, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; These bytes differ.
define void @pattern(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 1, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Two fields that make up the stride are one range.
define void @pairs(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %a.at
  %second = getelementptr i8, ptr %a.at, i64 4
  store float 0.0, ptr %second
  %next = add nuw i64 %i, 2
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Every other element is no range.
define void @gaps(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %a.at
  %next = add nuw i64 %i, 2
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; A copy between two objects is a `memcpy`.
define void @copy(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i64, ptr %b, i64 %i
  %x = load i64, ptr %x.at
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %x, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Arrays that may overlap are left to the vectoriser, which checks.
define void @may_overlap(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i64, ptr %b, i64 %i
  %x = load i64, ptr %x.at
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %x, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Each element is read before it is written, as in a `memmove`.
define void @shift_down(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = add i64 %i, 1
  %x.at = getelementptr inbounds i64, ptr %a, i64 %j
  %x = load i64, ptr %x.at
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %x, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The other way round, the first element is spread over all.
define void @spread(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = add i64 %i, 1
  %x.at = getelementptr inbounds i64, ptr %a, i64 %i
  %x = load i64, ptr %x.at
  %a.at = getelementptr inbounds i64, ptr %a, i64 %j
  store i64 %x, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Whoever catches the exception must find the rest of the array as it was.
define void @throws(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  store i8 0, ptr %a.at
  call void @may_throw()
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The routine must not come to call itself.
define void @memset(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  store i8 0, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Nor may a function call it that has forsworn the C library.
define void @freestanding(ptr %a, i64 %n) "no-builtins" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %a, i64 %i
  store i8 0, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
