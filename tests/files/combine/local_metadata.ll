; opt: -O2
; Metadata does not keep a value alive, and must not go on naming one that has gone.

declare void @llvm.remark(metadata)

define void @f() {
  %unused = alloca i32
  call void @llvm.remark(metadata ptr %unused)
  ret void
}
