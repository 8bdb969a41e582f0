; opt: --passes=combine
define i32 @f(i1 %c, i32 %x) {
  %s = select i1 %c, i32 %x, i32 7
  %r = musttail call i32 @llvm.ctpop.i32(i32 %s)
  ret i32 %r
}
