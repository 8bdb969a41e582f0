; opt: --passes=
; What LLVM 14 wrote. A call of `llvm.dbg.*` becomes a record, and a call may return a pointer to a function.
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>*, i32 immarg, <2 x i1>, <2 x i32>) argmemonly readonly
declare i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32>)

define i32 @f(<2 x i32>* nocapture %p, void ()* ()* %get) inaccessiblemem_or_argmemonly !dbg !2 {
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>* %p, i32 4, <2 x i1> <i1 true, i1 false>, <2 x i32> undef)
  call void @llvm.dbg.value(metadata <2 x i32> %v, metadata !3, metadata !DIExpression()), !dbg !4
  call void @llvm.dbg.value(metadata i32 %sum, metadata !3, metadata !DIExpression()), !dbg !4
  %sum = call i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32> %v)
  %whole = load <2 x i32>, <2 x i32>* %p
  %function = call void ()* %get()
  ret i32 %sum
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !DIFile(filename: "a.c", directory: "/"))
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DISubprogram(name: "f", unit: !0, isLocal: true, isDefinition: true)
!3 = !DILocalVariable(name: "v", scope: !2)
!4 = !DILocation(line: 1, scope: !2)
