; opt: --passes=combine
; AltiVec and QPX accesses are plain only where the address is aligned. VSX accesses always are.
target datalayout = "E-n32:64"

define void @altivec(ptr align 16 %aligned, ptr %any) {
  %v = call <4 x i32> @llvm.ppc.altivec.lvx(ptr %aligned)
  call void @llvm.ppc.altivec.stvx(<4 x i32> %v, ptr %any)
  %slot = alloca <4 x i32>, align 4
  call void @llvm.ppc.altivec.stvx(<4 x i32> %v, ptr %slot)
  call void @use(ptr %slot)
  ret void
}

define void @vsx(ptr %from, ptr %to) {
  %v = call <2 x double> @llvm.ppc.vsx.lxvd2x(ptr %from)
  call void @llvm.ppc.vsx.stxvd2x(<2 x double> %v, ptr %to)
  ret void
}

define void @qpx(ptr align 16 %floats, ptr align 32 %doubles, <4 x double> %x) {
  %v = call <4 x double> @llvm.ppc.qpx.qvlfs(ptr %floats)
  call void @llvm.ppc.qpx.qvstfd(<4 x double> %v, ptr %doubles)
  call void @llvm.ppc.qpx.qvstfs(<4 x double> %x, ptr %floats)
  call void @llvm.ppc.qpx.qvstfd(<4 x double> %x, ptr %floats)
  ret void
}

declare void @use(ptr)
declare <4 x i32> @llvm.ppc.altivec.lvx(ptr)
declare void @llvm.ppc.altivec.stvx(<4 x i32>, ptr)
declare <2 x double> @llvm.ppc.vsx.lxvd2x(ptr)
declare void @llvm.ppc.vsx.stxvd2x(<2 x double>, ptr)
declare <4 x double> @llvm.ppc.qpx.qvlfs(ptr)
declare void @llvm.ppc.qpx.qvstfs(<4 x double>, ptr)
declare void @llvm.ppc.qpx.qvstfd(<4 x double>, ptr)
