//! Building computations with no effect.

use context::{Builder, Context};
use ir::{Flags, FloatPredicate, IntPredicate, Op};

use super::{At, build};
use crate::boundary::Coded;
use crate::prelude::*;

const NONE: Flags = Flags::empty();

macro_rules! binary {
    ($($name:ident = $op:ident $flags:expr,)*) => {$(
        in_context!(
            fn $name(cx: Cx, at: At, left: Value, right: Value, name: Text) -> Value {
                build(cx, at, &name, |b| b.operation(Op::$op, $flags, &[left, right]))?
            }
        );
    )*};
}

binary! {
    LLVMBuildAdd = Add NONE,
    LLVMBuildNSWAdd = Add Flags::NSW,
    LLVMBuildNUWAdd = Add Flags::NUW,
    LLVMBuildSub = Sub NONE,
    LLVMBuildNSWSub = Sub Flags::NSW,
    LLVMBuildNUWSub = Sub Flags::NUW,
    LLVMBuildMul = Mul NONE,
    LLVMBuildNSWMul = Mul Flags::NSW,
    LLVMBuildNUWMul = Mul Flags::NUW,
    LLVMBuildUDiv = UDiv NONE,
    LLVMBuildExactUDiv = UDiv Flags::EXACT,
    LLVMBuildSDiv = SDiv NONE,
    LLVMBuildExactSDiv = SDiv Flags::EXACT,
    LLVMBuildURem = URem NONE,
    LLVMBuildSRem = SRem NONE,
    LLVMBuildShl = Shl NONE,
    LLVMBuildLShr = LShr NONE,
    LLVMBuildAShr = AShr NONE,
    LLVMBuildAnd = And NONE,
    LLVMBuildOr = Or NONE,
    LLVMBuildXor = Xor NONE,
    LLVMBuildFAdd = FAdd NONE,
    LLVMBuildFSub = FSub NONE,
    LLVMBuildFMul = FMul NONE,
    LLVMBuildFDiv = FDiv NONE,
    LLVMBuildFRem = FRem NONE,
    LLVMBuildExtractElement = ExtractElement NONE,
}

/// `cast` is given the builder, the value and the type.
macro_rules! casts {
    ($($name:ident = $cast:ident($op:ident),)*) => {$(
        in_context!(
            fn $name(cx: Cx, at: At, value: Value, ty: Type, name: Text) -> Value {
                build(cx, at, &name, |b| $cast(b, Op::$op, value, ty))?
            }
        );
    )*};
}

fn exactly(b: &mut Builder, op: Op, value: Value, ty: Type) -> Result<Value> {
    b.cast(op, value, ty)
}

fn or_bitcast(b: &mut Builder, op: Op, value: Value, ty: Type) -> Result<Value> {
    let types = &b.context.store.types;
    let keeps_width = types.scalar_bits(b.context.type_of(value)) == types.scalar_bits(ty);
    b.cast(if keeps_width { Op::Bitcast } else { op }, value, ty)
}

fn or_narrower(b: &mut Builder, widen: Op, value: Value, ty: Type) -> Result<Value> {
    b.resize(value, ty, widen)
}

casts! {
    LLVMBuildTrunc = exactly(Trunc),
    LLVMBuildZExt = exactly(ZExt),
    LLVMBuildSExt = exactly(SExt),
    LLVMBuildFPToUI = exactly(FpToUi),
    LLVMBuildFPToSI = exactly(FpToSi),
    LLVMBuildUIToFP = exactly(UiToFp),
    LLVMBuildSIToFP = exactly(SiToFp),
    LLVMBuildFPTrunc = exactly(FpTrunc),
    LLVMBuildFPExt = exactly(FpExt),
    LLVMBuildPtrToInt = exactly(PtrToInt),
    LLVMBuildIntToPtr = exactly(IntToPtr),
    LLVMBuildBitCast = exactly(Bitcast),
    LLVMBuildAddrSpaceCast = exactly(AddrSpaceCast),
    LLVMBuildZExtOrBitCast = or_bitcast(ZExt),
    LLVMBuildSExtOrBitCast = or_bitcast(SExt),
    LLVMBuildTruncOrBitCast = or_bitcast(Trunc),
    LLVMBuildIntCast = or_narrower(SExt),
    LLVMBuildFPCast = or_narrower(FpExt),
}

/// The cast of a pointer to an integer, or to another pointer.
pub fn pointer_cast(cx: &Context, pointer: Value, ty: Type) -> Op {
    let (from, to) = (cx.store.types.scalar(cx.type_of(pointer)), cx.store.types.scalar(ty));
    match to {
        _ if to.is_int() => Op::PtrToInt,
        _ if to == from => Op::Bitcast,
        _ => Op::AddrSpaceCast,
    }
}

fn negation(b: &mut Builder, flags: Flags, value: Value) -> Result<Value> {
    b.operation(Op::Sub, flags, &[b.context.int_like(value, 0)?, value])
}

fn comparison_with_zero(b: &mut Builder, predicate: IntPredicate, value: Value) -> Result<Value> {
    let ty = b.context.type_of(value);
    b.context.expect_value_type(ty)?;
    b.operation(Op::ICmp(predicate), NONE, &[value, b.context.store.zero(ty)])
}

in_context!(
    fn LLVMBuildBinOp(cx: Cx, at: At, op: Coded<Op>, left: Value, right: Value, name: Text) -> Value {
        require!(op.0.is_binary(), "`{}` is no binary operator", op.0.keyword());
        build(cx, at, &name, |b| b.operation(op.0, NONE, &[left, right]))?
    }

    fn LLVMBuildNeg(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| negation(b, NONE, value))?
    }

    fn LLVMBuildNSWNeg(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| negation(b, Flags::NSW, value))?
    }

    fn LLVMBuildNUWNeg(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| negation(b, Flags::NUW, value))?
    }

    fn LLVMBuildFNeg(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::FNeg, NONE, &[value]))?
    }

    fn LLVMBuildNot(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::Xor, NONE, &[value, b.context.int_like(value, -1)?]))?
    }

    fn LLVMBuildFreeze(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::Freeze, NONE, &[value]))?
    }

    fn LLVMBuildCast(cx: Cx, at: At, op: Coded<Op>, value: Value, ty: Type, name: Text) -> Value {
        require!(op.0.is_cast(), "`{}` is no cast", op.0.keyword());
        build(cx, at, &name, |b| b.cast(op.0, value, ty))?
    }

    fn LLVMBuildPointerCast(cx: Cx, at: At, pointer: Value, ty: Type, name: Text) -> Value {
        build(cx, at, &name, |b| b.cast(pointer_cast(b.context, pointer, ty), pointer, ty))?
    }

    fn LLVMBuildIntCast2(cx: Cx, at: At, value: Value, ty: Type, is_signed: bool, name: Text) -> Value {
        build(cx, at, &name, |b| b.resize(value, ty, if is_signed { Op::SExt } else { Op::ZExt }))?
    }

    fn LLVMGetCastOpcode(cx: Cx, value: Value, is_from_signed: bool, ty: Type, is_to_signed: bool) -> Coded<Op> {
        Coded(cx.cast_between(cx.type_of(value), is_from_signed, ty, is_to_signed))
    }

    fn LLVMBuildICmp(cx: Cx, at: At, predicate: Coded<IntPredicate>, left: Value, right: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::ICmp(predicate.0), NONE, &[left, right]))?
    }

    fn LLVMBuildFCmp(cx: Cx, at: At, predicate: Coded<FloatPredicate>, left: Value, right: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::FCmp(predicate.0), NONE, &[left, right]))?
    }

    fn LLVMBuildIsNull(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| comparison_with_zero(b, IntPredicate::Eq, value))?
    }

    fn LLVMBuildIsNotNull(cx: Cx, at: At, value: Value, name: Text) -> Value {
        build(cx, at, &name, |b| comparison_with_zero(b, IntPredicate::Ne, value))?
    }

    fn LLVMBuildSelect(cx: Cx, at: At, condition: Value, if_true: Value, if_false: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::Select, NONE, &[condition, if_true, if_false]))?
    }

    fn LLVMBuildInsertElement(cx: Cx, at: At, vector: Value, lane: Value, index: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::InsertElement, NONE, &[vector, lane, index]))?
    }

    fn LLVMBuildShuffleVector(cx: Cx, at: At, first: Value, second: Value, mask: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.operation(Op::ShuffleVector, NONE, &[first, second, mask]))?
    }

    fn LLVMBuildExtractValue(cx: Cx, at: At, aggregate: Value, index: u32, name: Text) -> Value {
        build(cx, at, &name, |b| b.extract_value(aggregate, index))?
    }

    fn LLVMBuildInsertValue(cx: Cx, at: At, aggregate: Value, part: Value, index: u32, name: Text) -> Value {
        build(cx, at, &name, |b| b.insert_value(aggregate, part, index))?
    }

    fn LLVMBuildPtrDiff2(cx: Cx, at: At, element: Type, left: Value, right: Value, name: Text) -> Value {
        build(cx, at, &name, |b| {
            let addresses = [b.cast(Op::PtrToInt, left, Type::I64)?, b.cast(Op::PtrToInt, right, Type::I64)?];
            let (bytes, size) = (b.operation(Op::Sub, NONE, &addresses)?, b.context.size_of(element)?);
            b.operation(Op::SDiv, Flags::EXACT, &[bytes, size])
        })?
    }
);
