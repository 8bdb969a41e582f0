; opt: --passes=licm

declare i64 @length(ptr) memory(argmem: read) nounwind willreturn
declare i64 @may_spin(ptr) memory(argmem: read) nounwind

; The loop writes only to another object, so the length is taken once.
define void @once(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %len = call i64 @length(ptr %b)
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %len, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Here it may write to the text.
define void @written(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %len = call i64 @length(ptr %b)
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %len, ptr %a.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; A call may read before its pointer too.
define void @written_before(ptr %a, i64 %n) {
entry:
  %later = getelementptr i8, ptr %a, i64 64
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %len = call i64 @length(ptr %later)
  store volatile i8 0, ptr %a
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; If the call never returned, the store before it would be lost.
define i64 @may_not_return(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 0, ptr %a.at
  %len = call i64 @may_spin(ptr %b)
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %len
}
