; opt: --passes=
; Every kind of type, constant, global and attribute survives, and a name may be used before it is defined.
source_filename = "a \22b\22.c"
target datalayout = "e-p1:32:32-i64:64"
target triple = "riscv64-unknown-linux-gnu"
module asm ".globl \22x\22"

%outer = type { %"in ner", <{ i8, i32 }>, [2 x <4 x float>], %0 }
%"in ner" = type { ptr addrspace(1), half }
%0 = type {}
%hidden = type opaque

$group = comdat largest
$own = comdat any

@early = global ptr addrspace(1) getelementptr inbounds nuw (i8, ptr addrspace(1) @far, i32 4)
@far = weak_odr hidden thread_local(initialexec) local_unnamed_addr addrspace(1) externally_initialized global i64 -1, section ".far", partition "p", code_model "large", no_sanitize_address, comdat($group), align 16, !type !0 #1
@own = linkonce_odr dso_local constant [4 x i8] c"a\5C\\\00", comdat
@0 = private unnamed_addr constant [3 x i16] [i16 -1, i16 65535, i16 u0x10]
@"gr\C3\B6\C3\9Fe" = external dllimport global %hidden
@wide = global { i1, i128, i200 } { i1 true, i128 -170141183460469231731687303715884105728, i200 s0xFF }
@floats = global { half, bfloat, float, float, double, x86_fp80, fp128, ppc_fp128 } { half 1.5, bfloat 0xR7FC1, float 0x7FF4000000000000, float -0.0, double 1.0e+100, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@nested = global %outer { %"in ner" { ptr addrspace(1) null, half undef }, <{ i8, i32 }> <{ i8 1, i32 poison }>, [2 x <4 x float>] [<4 x float> splat (float 2.0), <4 x float> zeroinitializer], %0 zeroinitializer }
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @jump to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@labels = constant [2 x ptr] [ptr blockaddress(@jump, %named), ptr blockaddress(@jump, %3)]
@table = constant ptr getelementptr inbounds inrange(-8, 8) ([2 x ptr], ptr @labels, i64 0, i64 1)
@plain = constant ptr no_cfi @jump

@other = weak alias i8, getelementptr (i8, ptr @own, i64 1)
@chosen = ifunc void (), ptr @resolver

declare x86_stdcallcc noundef range(i32 -1, 9) i32 @attributes(ptr noalias byref(%outer) align 8, ptr byval(i64) captures(address_is_null, ret: address, provenance), ptr dereferenceable(8) initializes((0, 4), (6, 8)), float nofpclass(nan ninf), i8 signext "key"="value", ...) #0
declare cc 200 noalias ptr @allocate(i64, i64) allockind("alloc,zeroed") allocsize(0, 1) memory(read, argmem: none, inaccessiblemem: readwrite)
declare <vscale x 2 x i1> @scalable(target("spirv.Image", i8, 1, 2)) vscale_range(1, 16)

define internal ptr @resolver() unnamed_addr section ".text.r" align 32 gc "shadow-stack" prefix { i32 } { i32 7 } prologue i8 -112 {
  ret ptr @jump
}

define void @jump(ptr %0) {
  indirectbr ptr %0, [label %named, label %3]
named:
  %2 = freeze ptr blockaddress(@jump, %named)
  br label %3
  ret void
}

attributes #0 = { nounwind alignstack=16 uwtable(sync) "frame-pointer"="all" }
attributes #1 = { "bss-section"="b" }

!0 = !{i64 0, !"id"}
