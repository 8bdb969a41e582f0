; Thirty instructions, as a query engine might write them: a filtered, hashed sum over a column.
define i64 @query(ptr %column, i64 %rows, i64 %low, i64 %high) {
entry:
  %is_empty = icmp eq i64 %rows, 0
  br i1 %is_empty, label %done, label %loop
loop:
  %row = phi i64 [ 0, %entry ], [ %row.next, %next ]
  %sum = phi i64 [ 0, %entry ], [ %sum.next, %next ]
  %place = getelementptr inbounds i32, ptr %column, i64 %row
  %narrow = load i32, ptr %place
  %value = sext i32 %narrow to i64
  %above = icmp sge i64 %value, %low
  %below = icmp slt i64 %value, %high
  %is_wanted = and i1 %above, %below
  br i1 %is_wanted, label %hash, label %next
hash:
  %a = mul i64 %value, -7046029254386353131
  %b = lshr i64 %a, 32
  %c = xor i64 %a, %b
  %d = mul i64 %c, 1099511628211
  %e = lshr i64 %d, 29
  %f = xor i64 %d, %e
  %bit = and i64 %f, 1
  %is_odd = icmp ne i64 %bit, 0
  %scaled = shl i64 %value, 3
  %term = select i1 %is_odd, i64 %f, i64 %scaled
  %added = add i64 %sum, %term
  br label %next
next:
  %sum.next = phi i64 [ %added, %hash ], [ %sum, %loop ]
  %row.next = add nuw i64 %row, 1
  %has_more = icmp ult i64 %row.next, %rows
  br i1 %has_more, label %loop, label %done
done:
  %total = phi i64 [ 0, %entry ], [ %sum.next, %next ]
  %result = xor i64 %total, %rows
  ret i64 %result
}
