; opt: --passes=simplifycfg

define i32 @diamond(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  %a = add i32 %x, 1
  br label %join
else:
  br label %join
join:
  %r = phi i32 [ %a, %then ], [ 7, %else ]
  ret i32 %r
}

; A division may trap, so it stays behind its branch.
define i32 @guarded(i32 %x, i32 %y) {
entry:
  %zero = icmp eq i32 %y, 0
  br i1 %zero, label %join, label %divide
divide:
  %q = udiv i32 %x, %y
  br label %join
join:
  %r = phi i32 [ %q, %divide ], [ 0, %entry ]
  ret i32 %r
}

define void @digit(i8 %c) {
entry:
  %above = icmp uge i8 %c, 48
  br i1 %above, label %second, label %exit
second:
  %below = icmp ule i8 %c, 57
  br i1 %below, label %yes, label %exit
yes:
  call void @may_throw()
  br label %exit
exit:
  ret void
}

define void @two_variants(i8 %tag) {
entry:
  switch i8 %tag, label %never [ i8 0, label %none  i8 1, label %some ]
never:
  unreachable
some:
  call void @may_throw()
  ret void
none:
  ret void
}

; A clean-up that does nothing goes. A handler stays, for the search must stop at it.
define void @pads() personality ptr @personality {
entry:
  invoke void @may_throw() to label %next unwind label %cleanup
next:
  invoke void @may_throw() to label %last unwind label %handler
last:
  invoke void @may_throw() nounwind to label %exit unwind label %handler
cleanup:
  %a = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %a
handler:
  %b = landingpad { ptr, i32 } catch ptr null
  resume { ptr, i32 } %b
exit:
  call void @abort()
  ret void
}

declare void @may_throw()
declare void @abort() noreturn
declare i32 @personality(...)
