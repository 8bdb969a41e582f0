; opt: --passes=dce
; A record of an erased value says how to compute it from what is left.

define void @f(ptr %p, i32 %x, i32 %y) !dbg !3 {
  ; Two steps from one value need no list.
  %next = add i32 %x, 1
  %twice = shl i32 %next, 1
    #dbg_value(i32 %twice, !4, !DIExpression(), !5)
  ; An index is extended by its sign.
  %element = getelementptr [2 x i32], ptr %p, i32 %y, i32 1
    #dbg_value(ptr %element, !4, !DIExpression(), !5)
  ; An address stays one, and a fragment stays last.
  %field = getelementptr i8, ptr %p, i64 8
    #dbg_declare(ptr %field, !4, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !5)
  ; An address cannot come from two values, and memory may have changed.
    #dbg_declare(ptr %element, !4, !DIExpression(), !5)
  %loaded = load i32, ptr %p
  %more = add i32 %loaded, 1
    #dbg_value(i32 %more, !4, !DIExpression(), !5)
  ret void
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocalVariable(name: "v", scope: !3, type: !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed))
!5 = !DILocation(line: 1, scope: !3)
