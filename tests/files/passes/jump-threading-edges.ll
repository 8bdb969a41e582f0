; opt: --passes=jump-threading
; The pass alone, so that each copy of a block can be seen before `simplifycfg` merges it.

; The way from `%known` brings true, so it skips the branch.
define i32 @constant_phi(i1 %c, i1 %d) {
entry:
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %go = phi i1 [ true, %known ], [ %d, %entry ]
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; The test is folded for the way that brings 3.
define i32 @compared_phi(i1 %c, i32 %x) {
entry:
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %v = phi i32 [ 3, %known ], [ %x, %entry ]
  %go = icmp eq i32 %v, 4
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; `x < 5` settles `x < 10` for one way. Its failure settles nothing.
define i32 @implied(i32 %x) {
entry:
  %c = icmp ult i32 %x, 5
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %go = icmp ult i32 %x, 10
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; A switch is skipped too.
define i32 @switch(i1 %c, i32 %x) {
entry:
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %v = phi i32 [ 3, %known ], [ %x, %entry ]
  switch i32 %v, label %no [ i32 3, label %yes ]
yes:
  ret i32 1
no:
  ret i32 0
}

; The block's effect is copied, so each way still has it once. Its value reaches `%yes` through a phi.
define i32 @effect_copied(i1 %c, i1 %d, ptr %p) {
entry:
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %go = phi i1 [ true, %known ], [ %d, %entry ]
  %v = load volatile i32, ptr %p
  br i1 %go, label %yes, label %no
yes:
  ret i32 %v
no:
  ret i32 0
}

; A large block is not copied.
define i32 @too_large(i1 %c, i1 %d) {
entry:
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %go = phi i1 [ true, %known ], [ %d, %entry ]
  call void (...) @many(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6)
  call void (...) @many(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6)
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; Nor is a `noduplicate` call.
define i32 @no_duplicate(i1 %c, i1 %d) {
entry:
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %go = phi i1 [ true, %known ], [ %d, %entry ]
  call void (...) @many() noduplicate
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; A copy of this `freeze` could pick another value than the fold does, so nothing is threaded.
define i32 @frozen(i1 %c, i1 %d) {
entry:
  br i1 %c, label %known, label %join
known:
  br label %join
join:
  %maybe = phi i1 [ undef, %known ], [ %d, %entry ]
  %go = freeze i1 %maybe
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; A computed goto cannot be sent elsewhere.
define i32 @by_address(ptr %target, i1 %d) {
entry:
  indirectbr ptr %target, [label %join, label %other]
other:
  br label %join
join:
  %go = phi i1 [ true, %entry ], [ %d, %other ]
  br i1 %go, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

declare void @many(...)
