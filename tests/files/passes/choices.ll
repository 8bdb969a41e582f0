; opt: -O2 --no-vectorize --no-unroll
; Selects of addresses.

; `std::max` of two temporaries leaves no slot.
define i32 @greater(i32 %x, ptr %p) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = load i32, ptr %p
  %is_less = icmp slt i32 %x, %y
  %chosen = select i1 %is_less, ptr %p, ptr %slot
  %value = load i32, ptr %chosen
  ret i32 %value
}

; The store may change either.
define i32 @disturbed(i1 %c, ptr %p, ptr %q, ptr %r) {
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %sum = add i32 %x, %y
  store i32 %sum, ptr %r
  %chosen = select i1 %c, ptr %p, ptr %q
  %value = load i32, ptr %chosen
  ret i32 %value
}

; `*std::max_element` keeps the greatest value, and not its address.
define i32 @greatest(ptr %first, ptr %end) {
entry:
  br label %loop
loop:
  %best = phi ptr [ %first, %entry ], [ %better, %loop ]
  %before = phi ptr [ %first, %entry ], [ %at, %loop ]
  %at = getelementptr inbounds i8, ptr %before, i64 4
  %most = load i32, ptr %best
  %value = load i32, ptr %at
  %wins = icmp slt i32 %most, %value
  %better = select i1 %wins, ptr %at, ptr %best
  %more = icmp ne ptr %at, %end
  br i1 %more, label %loop, label %exit
exit:
  %result = load i32, ptr %better
  ret i32 %result
}

; Past the branch, the select is known to give %p.
define i32 @past_branch(i1 %is_none, ptr %p) {
  %option = select i1 %is_none, ptr null, ptr %p
  br i1 %is_none, label %none, label %some
some:
  %value = load volatile i32, ptr %option
  ret i32 %value
none:
  store ptr %option, ptr %p
  ret i32 0
}
