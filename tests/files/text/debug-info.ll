; opt: --passes=
; Debug info survives. A record may mention a value that is defined later, and nodes may form cycles.
@g = global i32 0, !dbg !8

define i32 @f(i32 %x) !dbg !4 {
    #dbg_value(!DIArgList(i32 %x, i32 %y), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !7)
  %slot = alloca i32, align 4, !DIAssignID !13
    #dbg_assign(i32 poison, !6, !DIExpression(), !13, ptr %slot, !DIExpression(), !7)
  %y = add i32 %x, 1, !dbg !7
    #dbg_label(!12, !7)
  ret i32 %y, !dbg !DILocation(line: 3, scope: !4)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!odd\20name = !{!14}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, enums: !{!10}, globals: !{!8})
!1 = !DIFile(filename: "a.c", directory: "", source: "")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(unit: !0, name: "f", file: !1, type: !DISubroutineType(types: !{!5, null}), flags: DIFlagPrototyped | DIFlagPublic, spFlags: DISPFlagDefinition)
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "x", arg: 1, scope: !4, type: !5)
!7 = !DILocation(line: 2, column: 5, scope: !4)
!8 = !DIGlobalVariableExpression(var: !9, expr: !DIExpression())
!9 = distinct !DIGlobalVariable(name: "g, expr: ", scope: !0, type: !5, isLocal: false, isDefinition: true)
!10 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "e", elements: !{!11, !DIEnumerator(name: "low", value: -5)})
!11 = !DIEnumerator(name: "high", value: 18446744073709551615, isUnsigned: true)
!12 = !DILabel(scope: !4, name: "out", file: !1, line: 3)
!13 = distinct !DIAssignID()
!14 = distinct !{!14, ptr @g, !"text"}
