; opt: --passes=
; llvmlite quotes every name, and writes typed pointers and the intrinsic names that go with them.
; ModuleID = "toy"
target triple = "unknown-unknown-unknown"
target datalayout = ""

%"Pair" = type {i64, double}
declare i32 @"printf"(i8* %".1", ...)

declare i64 @"labs"(i64 %".1")

@"fmt" = internal constant [8 x i8] c"%ld %f\0a\00"
define fastcc i64 @"fib<int>"(i64 %".1")
{
entry:
  %".3" = icmp slt i64 %".1", 2
  br i1 %".3", label %"entry.if", label %"entry.endif", !prof !0
entry.if:
  ret i64 %".1"
entry.endif:
  %".6" = sub i64 %".1", 1
  %".7" = call fastcc i64 @"fib<int>"(i64 %".6")
  %".8" = sub i64 %".1", 2
  %".9" = call fastcc i64 @"fib<int>"(i64 %".8")
  %".10" = call {i64, i1} @"llvm.sadd.with.overflow.i64"(i64 %".7", i64 %".9")
  %".11" = extractvalue {i64, i1} %".10", 0
  ret i64 %".11"
}

declare {i64, i1} @"llvm.sadd.with.overflow.i64"(i64 %".1", i64 %".2")

define %"Pair" @"mk"(i64 %".1")
{
.3:
  %".4" = insertvalue %"Pair" undef, i64 %".1", 0
  %".5" = sitofp i64 %".1" to double
  %".6" = call double @"llvm.sqrt.f64"(double %".5")
  %".7" = insertvalue %"Pair" %".4", double %".6", 1
  ret %"Pair" %".7"
}

declare double @"llvm.sqrt.f64"(double %".1")

define i32 @"main"()
{
entry:
  %".2" = alloca %"Pair"
  %".3" = bitcast %"Pair"* %".2" to i8*
  call void @"llvm.memset.p0i8.i64"(i8* %".3", i8 0, i64 16, i1 0)
  %".5" = call fastcc i64 @"fib<int>"(i64 20)
  %".6" = call i64 @"labs"(i64 %".5")
  %".7" = call %"Pair" @"mk"(i64 %".6")
  store %"Pair" %".7", %"Pair"* %".2"
  %".9" = getelementptr %"Pair", %"Pair"* %".2", i32 0, i32 0
  %".10" = load i64, i64* %".9"
  %".11" = getelementptr %"Pair", %"Pair"* %".2", i32 0, i32 1
  %".12" = load double, double* %".11"
  %".13" = fmul double %".12", 0x3fb999999999999a
  %".14" = call i32 (i8*, ...) @"printf"(i8* bitcast ([8 x i8]* @"fmt" to i8*), i64 %".10", double %".13")
  ret i32 0
}

declare void @"llvm.memset.p0i8.i64"(i8* %".1", i8 %".2", i64 %".3", i1 %".4")

!0 = !{ !"branch_weights", i32 1, i32 99 }
