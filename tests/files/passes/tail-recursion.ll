; opt: --passes=function-attrs,tail-recursion
target datalayout = "e-i64:64-n8:16:32:64"

declare i32 @other(i32)

; The product is kept in an accumulator, which may wrap where the original order did not.
define i32 @factorial(i32 %n) {
entry:
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %done, label %more
more:
  %less = add i32 %n, -1
  %rest = call i32 @factorial(i32 %less)
  %r = mul nsw i32 %rest, %n
  ret i32 %r
done:
  ret i32 1
}

; The function only reads, and the node's later field has been loaded, so its value can be loaded before the last call.
define i32 @tree_sum(ptr %node) {
entry:
  %is_leaf = icmp eq ptr %node, null
  br i1 %is_leaf, label %exit, label %inner
inner:
  %left_at = getelementptr inbounds i8, ptr %node, i64 8
  %left = load ptr, ptr %left_at
  %a = call i32 @tree_sum(ptr %left)
  %right_at = getelementptr inbounds i8, ptr %node, i64 16
  %right = load ptr, ptr %right_at
  %b = call i32 @tree_sum(ptr %right)
  %value = load i32, ptr %node
  %both = add i32 %a, %b
  %all = add i32 %both, %value
  br label %exit
exit:
  %r = phi i32 [ 0, %entry ], [ %all, %inner ]
  ret i32 %r
}

; The call changes what is loaded after it.
define i32 @writes(ptr dereferenceable(4) align 4 %p, i32 %n) {
entry:
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %done, label %more
more:
  %less = add i32 %n, -1
  %rest = call i32 @writes(ptr %p, i32 %less)
  %value = load i32, ptr %p
  %r = add i32 %rest, %value
  ret i32 %r
done:
  store i32 1, ptr %p
  ret i32 0
}

; The order of a difference matters.
define i32 @difference(i32 %n) {
entry:
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %done, label %more
more:
  %less = add i32 %n, -1
  %rest = call i32 @difference(i32 %less)
  %r = sub i32 %n, %rest
  ret i32 %r
done:
  ret i32 0
}

; The other call would stop being a tail call.
define i32 @beside_a_tail_call(i32 %n) {
entry:
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %done, label %more
more:
  %less = add i32 %n, -1
  %rest = call i32 @beside_a_tail_call(i32 %less)
  %r = add i32 %n, %rest
  ret i32 %r
done:
  %last = call i32 @other(i32 0)
  ret i32 %last
}
