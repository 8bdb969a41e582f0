; opt: --passes=inline,globaldce
; An inlined loop keeps its hints and loses their locations, so debug info does not change the code.
define internal void @spin(ptr %flag) alwaysinline !dbg !3 {
entry:
  br label %loop
loop:
  %is_set = load volatile i1, ptr %flag, !dbg !5
  br i1 %is_set, label %exit, label %loop, !dbg !5, !llvm.loop !7
exit:
  ret void, !dbg !5
}

define void @wait(ptr %flag) !dbg !4 {
  call void @spin(ptr %flag), !dbg !6
  ret void, !dbg !6
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "wait.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "spin", file: !1, line: 1, type: !8, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "wait", file: !1, line: 5, type: !8, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 6, scope: !4)
!7 = distinct !{!7, !5, !{!"llvm.loop.unroll.disable"}}
!8 = !DISubroutineType(types: !{})
