; opt: --passes=sroa,inline,globaldce
; A promoted variable is described by its values, and inlined code by where it was called from.

define internal i32 @twice(i32 %x) !dbg !4 {
  %slot = alloca i32
  store i32 %x, ptr %slot
    #dbg_declare(ptr %slot, !6, !DIExpression(), !7)
  %v = load i32, ptr %slot, !dbg !7
  %r = add i32 %v, %v, !dbg !7
  ret i32 %r, !dbg !7
}

define i32 @caller(i32 %y) !dbg !5 {
  %r = call i32 @twice(i32 %y), !dbg !8
  ret i32 %r, !dbg !8
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "twice", file: !2, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!5 = distinct !DISubprogram(name: "caller", file: !2, line: 5, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!6 = !DILocalVariable(name: "x", scope: !4, file: !2, line: 1)
!7 = !DILocation(line: 2, scope: !4)
!8 = !DILocation(line: 6, scope: !5)
