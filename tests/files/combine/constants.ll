; opt: --passes=combine
; Constants of every kind fold, and a broken promise gives poison.
target datalayout = "e-n8:16:32:64"

@record = constant { i16, [3 x i8], float } { i16 -2, [3 x i8] c"abc", float 1.5 }
@variable = global [4 x i32] zeroinitializer
@weak = extern_weak global i32

define void @integers() {
  %wide = mul i200 340282366920938463463374607431768211457, 3
  %wraps = add nsw i8 127, 1
  %inexact = lshr exact i8 5, 1
  %too_far = shl i32 1, 32
  %lanes = sdiv <2 x i8> <i8 -7, i8 7>, <i8 2, i8 -2>
  %count = call i33 @llvm.ctlz.i33(i33 1, i1 false)
  %masked = and i8 undef, 3
  call void (...) @use(i200 %wide, i8 %wraps, i8 %inexact, i32 %too_far, <2 x i8> %lanes, i33 %count, i8 %masked)
  ret void
}

define void @floats() {
  %ties_to_even = uitofp i32 16777217 to float
  %out_of_range = fptoui float -1.0 to i8
  %saturated = call i8 @llvm.fptosi.sat.i8.f32(float 300.0)
  %half = fptrunc double 65520.0 to half
  %third = fdiv fp128 0xL00000000000000003FFF000000000000, 0xL00000000000000004000800000000000
  %unordered = fcmp une double 0x7FF8000000000000, 0.0
  call void (...) @use(float %ties_to_even, i8 %out_of_range, i8 %saturated, half %half, fp128 %third, i1 %unordered)
  ret void
}

define void @memory_and_addresses() {
  %across_fields = load i32, ptr @record
  %field = load float, ptr getelementptr (i8, ptr @record, i64 8)
  %changes = load i32, ptr @variable
  %distinct = icmp eq ptr @record, @variable
  %may_touch = icmp eq ptr @record, getelementptr (i8, ptr @variable, i64 16)
  %may_be_null = icmp eq ptr @weak, null
  call void (...) @use(i32 %across_fields, float %field, i32 %changes, i1 %distinct, i1 %may_touch, i1 %may_be_null)
  ret void
}

declare void @use(...)
declare i33 @llvm.ctlz.i33(i33, i1)
declare i8 @llvm.fptosi.sat.i8.f32(float)
