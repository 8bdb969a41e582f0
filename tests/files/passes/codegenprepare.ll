; opt: --passes=lower-constant-intrinsics,codegenprepare,globaldce
target datalayout = "e-i64:64-n8:16:32:64"

; The first phi needs a table, whose hole takes the default's value. The second is the same everywhere.
define i32 @table(i8 %key) {
entry:
  switch i8 %key, label %join [ i8 -1, label %a  i8 0, label %b  i8 2, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %r = phi i32 [ 9, %entry ], [ 5, %a ], [ 3, %b ], [ 8, %c ]
  %s = phi i32 [ 1, %entry ], [ 1, %a ], [ 1, %b ], [ 1, %c ]
  %sum = add i32 %r, %s
  ret i32 %sum
}

define i32 @line(i32 %key) {
entry:
  switch i32 %key, label %never [ i32 1, label %a  i32 2, label %b  i32 3, label %join ]
never:
  unreachable
a:
  br label %join
b:
  br label %join
join:
  %r = phi i32 [ 10, %a ], [ 20, %b ], [ 30, %entry ]
  ret i32 %r
}

; Seven bytes are compared as two words that overlap, and the two conditions get a branch each.
define i32 @both(ptr %a, ptr %b, i64 %len) {
entry:
  %fits = icmp eq i64 %len, 7
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 7)
  %same = icmp eq i32 %order, 0
  %match = select i1 %fits, i1 %same, i1 false
  br i1 %match, label %yes, label %exit
yes:
  br label %exit
exit:
  %r = phi i32 [ 0, %entry ], [ 1, %yes ]
  ret i32 %r
}

declare i32 @memcmp(ptr, ptr, i64)
