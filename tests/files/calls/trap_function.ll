; run: O0 O2
; status: 42
; A trap calls the function that it names.
declare void @_exit(i32)

define void @handler(i8 %kind) {
  %status = zext i8 %kind to i32
  call void @_exit(i32 %status)
  unreachable
}

define i32 @main() {
  call void @llvm.ubsantrap(i8 42) "trap-func-name"="handler"
  unreachable
}
