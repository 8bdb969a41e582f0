; opt: --passes=jump-threading,simplifycfg,dce

; What the copied block computes needs a phi where the two copies meet again.
define i32 @known_tag(i1 %c, i32 %x) {
entry:
  br i1 %c, label %none, label %some
none:
  call void @effect()
  br label %test
some:
  %unknown = call i32 @next()
  br label %test
test:
  %tag = phi i32 [ 0, %none ], [ %unknown, %some ]
  %sum = add i32 %tag, %x
  %empty = icmp eq i32 %tag, 0
  br i1 %empty, label %exit, label %work
work:
  call void @effect()
  br label %exit
exit:
  ret i32 %sum
}

; The second block is threaded on an edge that the threading of the first one moves.
define i32 @in_a_row(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @effect()
  br label %first
b:
  call void @effect()
  br label %first
first:
  %found = phi i1 [ true, %a ], [ false, %b ]
  br i1 %found, label %lookup, label %second
lookup:
  %value = call i32 @next()
  br label %second
second:
  %r = phi i32 [ %value, %lookup ], [ 0, %first ]
  br i1 %found, label %exit, label %miss
miss:
  call void @effect()
  br label %exit
exit:
  ret i32 %r
}

; Threading a loop's header would give the loop a second entry.
define void @header() {
entry:
  br label %loop
loop:
  %is_first = phi i1 [ true, %entry ], [ false, %again ]
  br i1 %is_first, label %setup, label %again
setup:
  call void @effect()
  br label %again
again:
  call void @effect()
  br label %loop
}

declare void @effect()
declare i32 @next()
