//! Constant expressions.

use ir::{Constant, Flags, Op};

use super::not_a;
use super::numbers::{INBOUNDS, NO_WRAP, opcode};
use crate::builder::pointer_cast;
use crate::prelude::*;

const NONE: Flags = Flags::empty();

fn operation(cx: Cx, op: Op, flags: Flags, operands: &[Value]) -> Result<Value> {
    cx.constant_operation(op, flags, Type::VOID, operands)
}

fn cast(cx: Cx, op: Op, value: Value, ty: Type) -> Result<Value> {
    if cx.type_of(value) == ty { Ok(value) } else { cx.constant_operation(op, NONE, ty, &[value]) }
}

fn negation(cx: Cx, flags: Flags, value: Value) -> Result<Value> {
    let zero = cx.int_like(value, 0)?;
    operation(cx, Op::Sub, flags, &[zero, value])
}

fn address(cx: Cx, ty: Type, flags: Flags, base: Value, indices: &[Value]) -> Result<Value> {
    operation(cx, Op::Gep(ty), flags, &[&[base], indices].concat())
}

macro_rules! binary {
    ($($name:ident = $op:ident $flags:expr,)*) => {$(
        in_context!(
            fn $name(cx: Cx, left: Value, right: Value) -> Value {
                operation(cx, Op::$op, $flags, &[left, right])?
            }
        );
    )*};
}

binary! {
    LLVMConstAdd = Add NONE,
    LLVMConstNSWAdd = Add Flags::NSW,
    LLVMConstNUWAdd = Add Flags::NUW,
    LLVMConstSub = Sub NONE,
    LLVMConstNSWSub = Sub Flags::NSW,
    LLVMConstNUWSub = Sub Flags::NUW,
    LLVMConstXor = Xor NONE,
    LLVMConstExtractElement = ExtractElement NONE,
}

macro_rules! casts {
    ($($name:ident = $op:ident,)*) => {$(
        in_context!(
            fn $name(cx: Cx, value: Value, ty: Type) -> Value {
                cast(cx, Op::$op, value, ty)?
            }
        );
    )*};
}

casts! {
    LLVMConstTrunc = Trunc,
    LLVMConstPtrToInt = PtrToInt,
    LLVMConstIntToPtr = IntToPtr,
    LLVMConstBitCast = Bitcast,
    LLVMConstAddrSpaceCast = AddrSpaceCast,
}

in_context!(
    fn LLVMGetConstOpcode(cx: Cx, value: Value) -> u32 {
        let Some(Constant::Expr(expr)) = cx.store.constant(value) else {
            return Err(not_a(cx, value, "a constant expression"));
        };
        opcode(expr.op)
    }

    fn LLVMSizeOf(cx: Cx, ty: Type) -> Value {
        cx.size_of(ty)?
    }

    fn LLVMAlignOf(cx: Cx, ty: Type) -> Value {
        cx.align_of(ty)?
    }

    fn LLVMConstNeg(cx: Cx, value: Value) -> Value {
        negation(cx, NONE, value)?
    }

    fn LLVMConstNSWNeg(cx: Cx, value: Value) -> Value {
        negation(cx, Flags::NSW, value)?
    }

    fn LLVMConstNUWNeg(cx: Cx, value: Value) -> Value {
        negation(cx, Flags::NUW, value)?
    }

    fn LLVMConstNot(cx: Cx, value: Value) -> Value {
        let ones = cx.int_like(value, -1)?;
        operation(cx, Op::Xor, NONE, &[value, ones])?
    }

    fn LLVMConstGEP2(cx: Cx, ty: Type, base: Value, indices: Array<Value>, count: u32) -> Value {
        address(cx, ty, NONE, base, &indices.read(cx, count)?)?
    }

    fn LLVMConstInBoundsGEP2(cx: Cx, ty: Type, base: Value, indices: Array<Value>, count: u32) -> Value {
        address(cx, ty, INBOUNDS, base, &indices.read(cx, count)?)?
    }

    fn LLVMConstGEPWithNoWrapFlags(
        cx: Cx,
        ty: Type,
        base: Value,
        indices: Array<Value>,
        count: u32,
        flags: u32,
    ) -> Value {
        address(cx, ty, NO_WRAP.flags(flags), base, &indices.read(cx, count)?)?
    }

    fn LLVMConstTruncOrBitCast(cx: Cx, value: Value, ty: Type) -> Value {
        let keeps_width = cx.store.types.scalar_bits(cx.type_of(value)) == cx.store.types.scalar_bits(ty);
        cast(cx, if keeps_width { Op::Bitcast } else { Op::Trunc }, value, ty)?
    }

    fn LLVMConstPointerCast(cx: Cx, value: Value, ty: Type) -> Value {
        cast(cx, pointer_cast(cx, value, ty), value, ty)?
    }

    fn LLVMConstInsertElement(cx: Cx, vector: Value, lane: Value, index: Value) -> Value {
        operation(cx, Op::InsertElement, NONE, &[vector, lane, index])?
    }

    fn LLVMConstShuffleVector(cx: Cx, first: Value, second: Value, mask: Value) -> Value {
        operation(cx, Op::ShuffleVector, NONE, &[first, second, mask])?
    }
);
