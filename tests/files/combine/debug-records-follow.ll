; opt: --passes=combine
; A record names whatever replaces its value, and a new instruction has the location of the one that it replaces.

define i32 @f(i32 %x) !dbg !3 {
  %same = add i32 %x, 0, !dbg !7
    #dbg_value(i32 %same, !5, !DIExpression(), !7)
  %eight = mul i32 %same, 8, !dbg !8
    #dbg_value(i32 %eight, !5, !DIExpression(), !8)
  ret i32 %eight, !dbg !8
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, file: !1, line: 2, type: !6)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocation(line: 2, scope: !3)
!8 = !DILocation(line: 3, scope: !3)
