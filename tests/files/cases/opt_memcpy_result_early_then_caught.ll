; run: O0 O2
; linux: it throws with libstdc++
; link: -lstdc++
; Fault: a call's result goes straight into the function's own result slot, so the fallback kept there is spoilt when the call throws and the function catches and returns
; main returns 0 when right, else the number of the first failing case.

@must_fail = global i1 true
define void @parse(ptr dead_on_unwind noalias writable sret([64 x i8]) align 8 %out) noinline {
  call void @llvm.memset.p0.i64(ptr %out, i8 9, i64 64, i1 false)
  %f = load volatile i1, ptr @must_fail
  br i1 %f, label %bail, label %done
bail:
  %e = call ptr @__cxa_allocate_exception(i64 4)
  store i32 1, ptr %e
  call void @__cxa_throw(ptr %e, ptr @_ZTIi, ptr null)
  unreachable
done:
  ret void
}
define void @parse_or_default(ptr dead_on_unwind noalias writable sret([64 x i8]) align 8 %result) noinline personality ptr @__gxx_personality_v0 {
  %tmp = alloca [64 x i8], align 8
  call void @llvm.memset.p0.i64(ptr %result, i8 5, i64 64, i1 false)
  call void @llvm.lifetime.start.p0(ptr %tmp)
  invoke void @parse(ptr dead_on_unwind writable sret([64 x i8]) align 8 %tmp) to label %parsed unwind label %caught
parsed:
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %result, ptr align 8 %tmp, i64 64, i1 false)
  call void @llvm.lifetime.end.p0(ptr %tmp)
  ret void
caught:
  %lp = landingpad { ptr, i32 } catch ptr null
  call void @llvm.lifetime.end.p0(ptr %tmp)
  %e = extractvalue { ptr, i32 } %lp, 0
  call ptr @__cxa_begin_catch(ptr %e)
  call void @__cxa_end_catch()
  ret void
}
define i32 @main() {
  %got = alloca [64 x i8], align 8
  call void @parse_or_default(ptr sret([64 x i8]) align 8 %got)
  %v = load i8, ptr %got
  %bad = icmp ne i8 %v, 5
  %code = zext i1 %bad to i32
  ret i32 %code
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
@_ZTIi = external constant ptr
