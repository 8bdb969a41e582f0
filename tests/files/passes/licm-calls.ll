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

declare i32 @walk(ptr) nounwind memory(read)

; A call that may never return goes first only if nothing before it could have been seen.
define i32 @endless(ptr %tree, ptr %log, i32 %n) {
entry:
  br label %quiet
quiet:
  %i = phi i32 [ 0, %entry ], [ %next_i, %quiet ]
  %first = call i32 @walk(ptr %tree)
  %next_i = add i32 %i, %first
  %more_i = icmp ult i32 %next_i, %n
  br i1 %more_i, label %quiet, label %between
between:
  br label %loud
loud:
  %j = phi i32 [ 0, %between ], [ %next_j, %loud ]
  store i32 %j, ptr %log
  %second = call i32 @walk(ptr %tree) memory(none)
  %next_j = add i32 %j, %second
  %more_j = icmp ult i32 %next_j, %n
  br i1 %more_j, label %loud, label %exit
exit:
  ret i32 %next_j
}
