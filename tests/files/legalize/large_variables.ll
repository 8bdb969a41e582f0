; run: O2
; A large array starts on a whole wide vector, whatever lies before it.

@before = global [16 x i8] zeroinitializer, align 32
@large = global [512 x i8] zeroinitializer, align 16
@place = global ptr @large

define i32 @main() {
  %pointer = load volatile ptr, ptr @place
  %address = ptrtoint ptr %pointer to i32
  %status = and i32 %address, 31
  ret i32 %status
}
