; opt: --passes=mergefunc
; The second call now goes to a function with debug info, and so needs a location.

target triple = "x86_64-unknown-linux-gnu"
@g = global i32 0

define internal void @a() noinline !dbg !4 {
  store volatile i32 1, ptr @g, !dbg !6
  ret void
}

define internal void @b() noinline {
  store volatile i32 1, ptr @g
  ret void
}

define i32 @main() !dbg !5 {
  call void @a(), !dbg !7
  call void @b()
  ret i32 0
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "a", file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "main", file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 1, scope: !4)
!7 = !DILocation(line: 2, scope: !5)
