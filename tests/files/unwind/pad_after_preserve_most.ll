; run: O0 O2
; link: -lstdc++
; linux: it throws as libstdc++ does
; The unwinder restores only what C preserves, whatever the callee promises.

@_ZTIi = external constant ptr
@v = global i32 5
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)

define preserve_mostcc void @throw() noinline uwtable {
  %thrown = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %thrown, ptr @_ZTIi, ptr null)
  ret void
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  %a = load volatile i32, ptr @v
  %b = load volatile i32, ptr @v
  invoke preserve_mostcc void @throw() to label %returned unwind label %pad
returned:
  ret i32 1
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  %product = mul i32 %a, %b
  %r = sub i32 %product, 25
  ret i32 %r
}
