; opt: --passes=combine
define <1 x ptr> @f(i1 %c, ptr %a, <1 x ptr> %v) {
entry:
  %x = bitcast <1 x ptr> %v to ptr
  br i1 %c, label %then, label %join
then:
  %y = load ptr, ptr %a
  br label %join
join:
  %p = phi ptr [ %x, %entry ], [ %y, %then ]
  store i32 0, ptr %p
  %r = bitcast ptr %p to <1 x ptr>
  ret <1 x ptr> %r
}
