; run: O0 O2
; linux: it throws with libstdc++
; link: -lstdc++
; status: 117
; An exception passes a cleanup and a handler for another type. Values that were live at the call survive it.
@_ZTIi = external constant ptr
@_ZTId = external constant ptr
@cleaned = global i32 0
@input = global i32 100
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)

define i32 @throw_unless_zero(i32 %value) noinline {
  %zero = icmp eq i32 %value, 0
  br i1 %zero, label %return, label %throw
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  store i32 %value, ptr %exception
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
return:
  ret i32 7
}

define void @clean_up() noinline personality ptr @__gxx_personality_v0 {
entry:
  %seven = invoke i32 @throw_unless_zero(i32 0) to label %second unwind label %pad
second:
  invoke i32 @throw_unless_zero(i32 %seven) to label %done unwind label %pad
done:
  ret void
pad:
  %stage = phi i32 [ 1, %entry ], [ 10, %second ]
  %exception = landingpad { ptr, i32 } cleanup catch ptr @_ZTId filter [1 x ptr] [ptr @_ZTIi]
  store i32 %stage, ptr @cleaned
  resume { ptr, i32 } %exception
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  %kept = load volatile i32, ptr @input
  invoke void @clean_up() to label %wrong unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTId catch ptr @_ZTIi catch ptr null
  %selector = extractvalue { ptr, i32 } %exception, 1
  %int = call i32 @llvm.eh.typeid.for(ptr @_ZTIi)
  %is_int = icmp eq i32 %selector, %int
  br i1 %is_int, label %caught, label %wrong
caught:
  %pointer = extractvalue { ptr, i32 } %exception, 0
  %object = call ptr @__cxa_begin_catch(ptr %pointer)
  %thrown = load i32, ptr %object
  call void @__cxa_end_catch()
  %stage = load i32, ptr @cleaned
  %sum = add i32 %thrown, %stage
  %all = add i32 %sum, %kept
  ret i32 %all
wrong:
  ret i32 1
}
