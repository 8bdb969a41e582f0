; compile: -O0
; Each kind of fault is named once, and the module is compiled all the same.

target triple = "x86_64-unknown-linux-gnu"

define i32 @sound(i32 %x) !dbg !4 {
    #dbg_value(i32 %x, !10, !DIExpression(), !DILocation(line: 1, scope: !4))
  ret i32 %x, !dbg !DILocation(line: 1, scope: !4)
}

define void @in_another_function() !dbg !5 {
  ret void, !dbg !DILocation(line: 2, scope: !4)
}

define void @scope_is_a_file() !dbg !6 {
  ret void, !dbg !DILocation(line: 3, scope: !2)
}

define void @unit_is_not_listed() !dbg !7 {
  ret void
}

define void @described_by_a_type() !dbg !3 {
  ret void
}

define void @variable_is_a_type(i32 %x) !dbg !8 {
    #dbg_value(i32 %x, !3, !DIExpression(), !DILocation(line: 5, scope: !8))
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug, globals: !{!3})
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "sound", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!5 = distinct !DISubprogram(name: "b", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!6 = distinct !DISubprogram(name: "c", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!7 = distinct !DISubprogram(name: "d", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !9)
!8 = distinct !DISubprogram(name: "e", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!9 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug)
!10 = !DILocalVariable(name: "x", scope: !4, type: !2)
