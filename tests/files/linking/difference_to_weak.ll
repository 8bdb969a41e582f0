; run: O0 O2
; link: difference_to_weak.c
; status: 2
; The difference leads to the definition that wins, and not to the one beside it.
target triple = "x86_64-unknown-linux-gnu"

@target = weak dso_local constant i32 1
@distance = dso_local constant i32 trunc (i64 sub (i64 ptrtoint (ptr @target to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
