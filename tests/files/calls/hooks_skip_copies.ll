; run: O0 O2
; linux: the hooks are glibc's
; A hook would be given the address of a function that no object defines.

define available_externally i32 @zero() alwaysinline "instrument-function-entry"="__cyg_profile_func_enter" {
  ret i32 0
}

define i32 @main() {
  %r = call i32 @zero()
  ret i32 %r
}
