; opt: --passes=codegenprepare
; Branches on two conditions, and switches that do or do not become tables.
target datalayout = "e-i64:64-n8:16:32:64"

; The assumption goes.
define void @assumption(i1 %c) {
  call void @llvm.assume(i1 %c)
  ret void
}

; The second comparison moves behind a branch on the first, and the phi gets an entry for the new edge.
define i32 @conjunction(i32 %x, i32 %y) {
entry:
  %a = icmp sgt i32 %x, 5
  %b = icmp ult i32 %y, 9
  %go = and i1 %a, %b
  br i1 %go, label %yes, label %no
yes:
  br label %no
no:
  %r = phi i32 [ 0, %entry ], [ 1, %yes ]
  ret i32 %r
}

; For a disjunction, the second is tested if the first fails.
define i32 @disjunction(i32 %x, i32 %y) {
entry:
  %a = icmp sgt i32 %x, 5
  %b = icmp ult i32 %y, 9
  %go = select i1 %a, i1 true, i1 %b
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; The condition is needed as a value too, so the branch stays whole.
define i32 @also_a_value(i32 %x, i32 %y, ptr %p) {
entry:
  %a = icmp sgt i32 %x, 5
  %b = icmp ult i32 %y, 9
  %go = and i1 %a, %b
  store i1 %go, ptr %p
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; Two unpredictable branches would be worse than one.
define i32 @unpredictable(i32 %x, i32 %y) {
entry:
  %a = icmp sgt i32 %x, 5
  %b = icmp ult i32 %y, 9
  %go = and i1 %a, %b
  br i1 %go, label %yes, label %no, !unpredictable !{}
yes:
  ret i32 1
no:
  ret i32 0
}

; The hole at 3 takes the default's value, so the table is 17, 4, 0, 99.
define i32 @hole(i32 %x) {
entry:
  switch i32 %x, label %join [ i32 1, label %a i32 2, label %b i32 4, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 17, %a ], [ 4, %b ], [ 99, %c ]
  ret i32 %r
}

; These cases are too far apart for a table.
define i32 @sparse(i32 %x) {
entry:
  switch i32 %x, label %join [ i32 1, label %a i32 2, label %b i32 400, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 17, %a ], [ 4, %b ], [ 99, %c ]
  ret i32 %r
}

; One value is not a constant.
define i32 @variable(i32 %x, i32 %y) {
entry:
  switch i32 %x, label %join [ i32 1, label %a i32 2, label %b i32 3, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 17, %a ], [ 4, %b ], [ %y, %c ]
  ret i32 %r
}

; The function forbids tables.
define i32 @forbidden(i32 %x) "no-jump-tables"="true" {
entry:
  switch i32 %x, label %join [ i32 1, label %a i32 2, label %b i32 3, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 17, %a ], [ 4, %b ], [ 99, %c ]
  ret i32 %r
}
