; opt: --passes=merge-arms
target datalayout = "e-i64:64-n8:16:32:64"

declare void @use(i32)
declare void @use_two(i32, i32)
declare i32 @compute(i32)

; The address and the load go up, with only the flags and the promises that both arms have.
define i32 @hoisted(i1 %c, ptr %p) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = getelementptr inbounds i8, ptr %p, i64 4
  %x = load i32, ptr %a, !range !{i32 0, i32 10}
  ret i32 %x
right:
  %b = getelementptr i8, ptr %p, i64 4
  %y = load i32, ptr %b
  %r = add i32 %y, 1
  ret i32 %r
}

; A load stays after a store, and a division after a call that may not return.
define i32 @not_hoisted(i1 %c, ptr %p, ptr %q, i32 %n) {
entry:
  br i1 %c, label %left, label %right
left:
  %x = load i32, ptr %p
  %a = udiv i32 100, %n
  %r = add i32 %x, %a
  ret i32 %r
right:
  store i32 0, ptr %q
  call void @use(i32 0)
  %y = load i32, ptr %p
  %b = udiv i32 100, %n
  %s = sub i32 %y, %b
  ret i32 %s
}

; Two stores to one address become a store of a phi.
define void @stores(i1 %c, ptr %p, i32 %x) {
entry:
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  br label %join
right:
  store i32 %x, ptr %p
  br label %join
join:
  ret void
}

; The call goes down with its result, and the address with its store.
define i32 @three_ways(i32 %n, ptr %p) {
entry:
  switch i32 %n, label %first [ i32 1, label %second
                                i32 2, label %third ]
first:
  %a = getelementptr inbounds i8, ptr %p, i64 4
  store i32 0, ptr %a
  %x = call i32 @compute(i32 7)
  br label %join
second:
  %b = getelementptr inbounds i8, ptr %p, i64 4
  store i32 0, ptr %b
  %y = call i32 @compute(i32 8)
  br label %join
third:
  %c = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %c
  %z = call i32 @compute(i32 9)
  br label %join
join:
  %r = phi i32 [ %x, %first ], [ %y, %second ], [ %z, %third ]
  ret i32 %r
}

; Each pair differs too much, or must stay two.
define void @not_sunk(i1 %c, ptr %p, ptr %q) {
entry:
  br i1 %c, label %address1, label %address2
address1:
  store i32 1, ptr %p
  br label %arguments
address2:
  store i32 1, ptr %q
  br label %arguments
arguments:
  br i1 %c, label %arguments1, label %arguments2
arguments1:
  call void @use_two(i32 1, i32 2)
  br label %volatile
arguments2:
  call void @use_two(i32 3, i32 4)
  br label %volatile
volatile:
  br i1 %c, label %volatile1, label %volatile2
volatile1:
  store i32 1, ptr %p
  br label %unique
volatile2:
  store volatile i32 1, ptr %p
  br label %unique
unique:
  br i1 %c, label %unique1, label %unique2
unique1:
  call void @use(i32 1) nomerge
  br label %exit
unique2:
  call void @use(i32 1) nomerge
  br label %exit
exit:
  ret void
}
