; run: O0 O2
; link: -lstdc++
; linux: it throws as libstdc++ does
; One phi of the pad takes the other, also along the inlined `resume`.

@_ZTIi = external constant ptr
@sink = global i32 0
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)

define void @thrower() noinline {
  %e = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %e, ptr @_ZTIi, ptr null)
  unreachable
}

define internal void @callee() alwaysinline personality ptr @__gxx_personality_v0 {
  invoke void @thrower() to label %ok unwind label %pad
ok:
  ret void
pad:
  %l = landingpad {ptr, i32} cleanup
  store volatile i32 1, ptr @sink
  resume {ptr, i32} %l
}

define i32 @main() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @thrower() to label %bad unwind label %pad
pad:
  %cur = phi i32 [ 0, %entry ], [ %next, %retry ]
  %prev = phi i32 [ -1, %entry ], [ %cur, %retry ]
  %l = landingpad {ptr, i32} catch ptr null
  %next = add i32 %cur, 1
  %c = icmp ult i32 %cur, 5
  br i1 %c, label %retry, label %done
retry:
  invoke void @callee() to label %bad unwind label %pad
done:
  %r = sub i32 %prev, 4
  ret i32 %r
bad:
  ret i32 99
}
