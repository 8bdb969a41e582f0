; opt: --passes=
; What LLVM 2.x wrote. The callee of `call i32 (...)* @f` returns an `i32`, where LLVM 22 would take it for a pointer.
target datalayout = "e-p:64:64:64-i64:64:64"
deplibs = ["m"]
	%node = type { i32, %node*, \2* }
	%handler = type void (i8 signext)*
	type { i32, float }
internal global i32 7
@flag = common global i8 0
@second = alias weak i32* @0
@folded = global i64 zext (i8 mul (i8 20, i8 10) to i64)

declare i32 @unprototyped(...)
declare i8 @narrow(%node* byval) zeroext nounwind readonly
declare i8 @llvm.atomic.load.nand.i8.p0i8(i8*, i8)
declare i8 @llvm.atomic.cmp.swap.i8.p0i8(i8*, i8, i8)
declare void @llvm.memory.barrier(i1, i1, i1, i1, i1)
declare void @llvm.memcpy.i32(i8*, i8*, i32, i32)
declare i32 @llvm.ctlz.i32(i32)
declare i8* @llvm.init.trampoline(i8*, i8*, i8*)

define %0 @old(i32 %n, %handler %callback, float %x) {
entry:
	"alloca point" = bitcast i32 0 to i32
	malloc %node, i32 %n
	getelementptr %node* %0, i32 0, i32 1
	volatile load %node** %1
	volatile store %node* %2, %node** %1, align 0
	call i8 @narrow(%node* byval %2) zeroext
	call %handler %callback(i8 %3 signext)
	call i32 (...)* @unprototyped(i32 %n)
	call i32 @llvm.ctlz.i32(i32 %4)
	call i8 @llvm.atomic.load.nand.i8.p0i8(i8* @flag, i8 1)
	call i8 @llvm.atomic.cmp.swap.i8.p0i8(i8* bitcast (i32* @0 to i8*), i8 %6, i8 1)
	call void @llvm.memory.barrier(i1 true, i1 true, i1 true, i1 true, i1 false)
	call void @llvm.memcpy.i32(i8* @flag, i8* null, i32 1, i32 4)
	call i8* @llvm.init.trampoline(i8* @flag, i8* bitcast (i32 (...)* @unprototyped to i8*), i8* null)
	free %node* %0
	br i1 icmp ult (i8* @flag, i8* bitcast (i32* @0 to i8*)), label %9, label %9
	%low = phi i32 [ and (i32 ptrtoint (i8* @flag to i32), i32 3), %entry ], [ and (i32 ptrtoint (i8* @flag to i32), i32 3), %entry ]
	%twice = add float %x, %x
	ret i32 %low, float %twice
}

define <2 x i32> @vectors(<2 x float> %v, x86_mmx %m, { i32, float } %pair) {
	%first = getresult { i32, float } %pair, 0
	%mask = vfcmp olt <2 x float> %v, zeroinitializer
	ret <2 x i32> %mask
}
