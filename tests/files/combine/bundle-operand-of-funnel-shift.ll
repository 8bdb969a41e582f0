; opt: --passes=combine
define i32 @f(i32 %a, i32 %b, i32 %c) {
  %r = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %c) [ "deopt"(ptr poison) ]
  ret i32 %r
}
