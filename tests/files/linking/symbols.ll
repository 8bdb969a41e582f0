; run: O0 O2
; linux: it has an ifunc and comdats
; flags: --function-sections --data-sections
; link: -Wl,--gc-sections
; stdout: 123 20 5 30 0 77
; Constructors by priority, an alias into an array, an ifunc, a relative pointer, a weak null, and a retained section.
$shared = comdat any
@format = private constant [19 x i8] c"%d %d %d %d %d %d\0A\00"
@order = common global i32 0
@array = linkonce_odr global [3 x i32] [i32 10, i32 20, i32 30], comdat($shared)
@second = alias i32, getelementptr (i32, ptr @array, i64 1)
@target = internal constant i32 30
@relative = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @target to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@absent = extern_weak global i32
@entry = internal global i32 77, section "registry"
@__start_registry = external global i32
@llvm.used = appending global [1 x ptr] [ptr @entry], section "llvm.metadata"
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @three, ptr @array },
  { i32, ptr, ptr } { i32 2000, ptr @two, ptr null },
  { i32, ptr, ptr } { i32 300, ptr @one, ptr null }
]
@chosen = ifunc i32 (), ptr @choose
declare i32 @printf(ptr, ...)

define internal void @append(i32 %digit) {
  %old = load i32, ptr @order
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, %digit
  store i32 %new, ptr @order
  ret void
}
define internal void @one() {
  call void @append(i32 1)
  ret void
}
define internal void @two() {
  call void @append(i32 2)
  ret void
}
define internal void @three() comdat($shared) {
  call void @append(i32 3)
  ret void
}
define private i32 @five() {
  ret i32 5
}
define internal ptr @choose() {
  ret ptr @five
}

define i32 @main() {
  %order = load i32, ptr @order
  %second = load i32, ptr @second
  %five = call i32 @chosen()
  %distance = load volatile i32, ptr @relative
  %place = getelementptr i8, ptr @relative, i32 %distance
  %thirty = load volatile i32, ptr %place
  %present = icmp ne ptr @absent, null
  %flag = zext i1 %present to i32
  %registered = load i32, ptr @__start_registry
  call i32 (ptr, ...) @printf(ptr @format, i32 %order, i32 %second, i32 %five, i32 %thirty, i32 %flag, i32 %registered)
  ret i32 0
}
