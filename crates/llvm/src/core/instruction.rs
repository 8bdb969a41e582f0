//! The detail of instructions that are neither calls nor terminators.

use context::Context;
use ir::{Access, Constant, Flags, Op, Ordering, RmwOp, SyncScope};

use super::numbers::{
    FAST_MATH, INBOUNDS, NO_WRAP, alignment, opcode, optional_alignment, scope_if, scope_number, scopes,
};
use super::{not_a, nth};
use crate::boundary::{Coded, IntoC};
use crate::prelude::*;

/// An instruction or a constant expression.
fn operator(cx: &Context, value: Value) -> Option<(Op, Flags)> {
    match (value.as_local(), cx.store.constant(value)) {
        (Some(id), _) => Some((cx.insts[id].op, cx.insts[id].flags)),
        (_, Some(Constant::Expr(expr))) => Some((expr.op, expr.flags)),
        _ => None,
    }
}

pub fn expect(cx: &Context, id: InstId, what: &str, fits: impl FnOnce(Op) -> bool) -> Result<InstId> {
    if fits(cx.insts[id].op) { Ok(id) } else { Err(not_a(cx, id, what)) }
}

fn as_gep(cx: &Context, value: Value) -> Result<(Type, Flags)> {
    let Some((Op::Gep(source), flags)) = operator(cx, value) else { return Err(not_a(cx, value, "a `getelementptr`")) };
    Ok((source, flags))
}

fn takes_fast_math(cx: &Context, value: Value) -> bool {
    match operator(cx, value) {
        Some((Op::Phi | Op::Select | Op::Call(_), _)) => ir::verify::holds_floats(&cx.store.types, cx.type_of(value)),
        Some((op, _)) => ir::spelling::flags_of(op) == ir::spelling::FAST_MATH_FLAGS,
        None => false,
    }
}

fn access<'c>(cx: Cx<'c>, id: InstId) -> Result<&'c mut Access> {
    expect(cx, id, "an access to memory", |op| {
        matches!(op, Op::Load(_) | Op::Store(_) | Op::CmpXchg(..) | Op::AtomicRmw(..))
    })?;
    let (Op::Load(access) | Op::Store(access) | Op::CmpXchg(access, _) | Op::AtomicRmw(access, _)) =
        &mut cx.insts[id].op
    else {
        unreachable!("it has just been seen to be one")
    };
    Ok(access)
}

/// Of a fence or an access.
fn synchronization<'c>(cx: Cx<'c>, id: InstId) -> Result<(&'c mut Ordering, &'c mut SyncScope)> {
    if !matches!(cx.insts[id].op, Op::Fence(..)) {
        return access(cx, id).map(|access| (&mut access.ordering, &mut access.scope));
    }
    let Op::Fence(ordering, scope) = &mut cx.insts[id].op else { unreachable!("it has just been seen to be one") };
    Ok((ordering, scope))
}

fn path(cx: &Context, id: InstId) -> Result<Vec<u32>> {
    let skipped = match cx.insts[id].op {
        Op::ExtractValue => 1,
        Op::InsertValue => 2,
        _ => return Err(not_a(cx, id, "an `extractvalue` or an `insertvalue`")),
    };
    Ok(cx.operands(id).skip(skipped).filter_map(|index| cx.store.as_u64(index)).map(|index| index as u32).collect())
}

fn mask(cx: &Context, id: InstId) -> Result<(Value, u32)> {
    let mask = cx.operand(expect(cx, id, "a `shufflevector`", |op| op == Op::ShuffleVector)?, 2);
    Ok((mask, cx.store.types.as_vector(cx.type_of(mask)).map_or(0, |vector| vector.lanes)))
}

/// The value and the block of one of a phi's entries.
fn entry(cx: &Context, phi: InstId, index: u32) -> Result<[Value; 2]> {
    let index = nth(0..cx.operands(expect(cx, phi, "a phi", |op| op == Op::Phi)?).len() / 2, index)?;
    Ok([ir::view::Phi::value_position(index), ir::view::Phi::block_position(index)]
        .map(|position| cx.operand(phi, position)))
}

/// Each flag may be asked of any instruction that can have it.
macro_rules! flags {
    ($($flag:ident $word:literal: $get:ident $set:ident,)*) => {$(
        in_context!(
            fn $get(cx: Cx, value: Value) -> bool {
                operator(cx, value).ok_or_else(|| not_a(cx, value, "an instruction"))?.1.contains(Flags::$flag)
            }

            fn $set(cx: Cx, id: InstId, is_set: bool) {
                let has_it = |op| ir::spelling::meaning(ir::spelling::flags_of(op), $word.as_bytes()).is_some();
                expect(cx, id, concat!("an instruction that can be `", $word, "`"), has_it)?;
                cx.insts[id].flags.set(Flags::$flag, is_set);
            }
        );
    )*};
}

flags! {
    NUW "nuw": LLVMGetNUW LLVMSetNUW,
    NSW "nsw": LLVMGetNSW LLVMSetNSW,
    EXACT "exact": LLVMGetExact LLVMSetExact,
    NNEG "nneg": LLVMGetNNeg LLVMSetNNeg,
    DISJOINT "disjoint": LLVMGetIsDisjoint LLVMSetIsDisjoint,
    SAMESIGN "samesign": LLVMGetICmpSameSign LLVMSetICmpSameSign,
    VOLATILE "volatile": LLVMGetVolatile LLVMSetVolatile,
    WEAK "weak": LLVMGetWeak LLVMSetWeak,
}

in_context!(
    fn LLVMGetInstructionOpcode(cx: Cx, value: Value) -> u32 {
        value.as_local().map_or(0, |id| opcode(cx.insts[id].op))
    }

    fn LLVMGetICmpPredicate(cx: Cx, value: Value) -> u32 {
        if let Some((Op::ICmp(predicate), _)) = operator(cx, value) { Coded(predicate).into_c(cx.number) } else { 0 }
    }

    fn LLVMGetFCmpPredicate(cx: Cx, value: Value) -> u32 {
        if let Some((Op::FCmp(predicate), _)) = operator(cx, value) { Coded(predicate).into_c(cx.number) } else { 0 }
    }

    fn LLVMCanValueUseFastMathFlags(cx: Cx, value: Value) -> bool {
        takes_fast_math(cx, value)
    }

    fn LLVMGetFastMathFlags(cx: Cx, id: InstId) -> u32 {
        FAST_MATH.bits(cx.insts[id].flags)
    }

    /// As in LLVM, it adds to those that are there.
    fn LLVMSetFastMathFlags(cx: Cx, id: InstId, bits: u32) {
        expect(cx, id, "an instruction on floats", |_| takes_fast_math(cx, id.into()))?;
        cx.insts[id].flags |= FAST_MATH.flags(bits);
    }

    fn LLVMGetAlignment(cx: Cx, value: Value) -> u32 {
        let align = match (value.as_global(), value.as_local()) {
            (Some(id), _) => cx.store.global(id).align,
            (_, Some(id)) if let Op::Alloca(_, align, _) = cx.insts[id].op => Some(align),
            (_, Some(id)) => Some(access(cx, id)?.align),
            _ => return Err(not_a(cx, value, "a global or an instruction")),
        };
        align.map_or(0, |align| align.bytes() as u32)
    }

    fn LLVMSetAlignment(cx: Cx, value: Value, bytes: u32) {
        match (value.as_global(), value.as_local()) {
            (Some(id), _) => cx.store.global_mut(id).align = optional_alignment(bytes)?,
            (_, Some(id)) if let Op::Alloca(ty, _, kind) = cx.insts[id].op => {
                cx.insts[id].op = Op::Alloca(ty, alignment(bytes)?, kind)
            }
            (_, Some(id)) => access(cx, id)?.align = alignment(bytes)?,
            _ => return Err(not_a(cx, value, "a global or an instruction")),
        }
    }

    fn LLVMGetAllocatedType(cx: Cx, id: InstId) -> Type {
        let Op::Alloca(ty, ..) = cx.insts[id].op else { return Err(not_a(cx, id, "an `alloca`")) };
        ty
    }

    fn LLVMGetGEPSourceElementType(cx: Cx, address: Value) -> Type {
        as_gep(cx, address)?.0
    }

    fn LLVMIsInBounds(cx: Cx, address: Value) -> bool {
        as_gep(cx, address)?.1.contains(Flags::INBOUNDS)
    }

    fn LLVMSetIsInBounds(cx: Cx, address: InstId, is_in_bounds: bool) {
        let (_, flags) = as_gep(cx, address.into())?;
        cx.insts[address].flags = if is_in_bounds { flags | INBOUNDS } else { flags - Flags::INBOUNDS };
    }

    fn LLVMGEPGetNoWrapFlags(cx: Cx, address: Value) -> u32 {
        NO_WRAP.bits(as_gep(cx, address)?.1)
    }

    fn LLVMGEPSetNoWrapFlags(cx: Cx, address: InstId, bits: u32) {
        as_gep(cx, address.into())?;
        cx.insts[address].flags = NO_WRAP.flags(bits);
    }

    fn LLVMGetNumIndices(cx: Cx, value: Value) -> u32 {
        let count = match (value.as_local(), operator(cx, value)) {
            (Some(id), Some((Op::Gep(_), _))) => cx.operands(id).len() - 1,
            (Some(id), _) => path(cx, id)?.len(),
            _ => as_gep(cx, value).map(|_| cx.parts(value).len() - 1)?,
        };
        count as u32
    }

    fn LLVMGetIndices(cx: Cx, id: InstId) -> *const u32 {
        let path = path(cx, id)?;
        cx.lend_numbers(id, path)
    }

    fn LLVMGetNumMaskElements(cx: Cx, shuffle: InstId) -> u32 {
        mask(cx, shuffle)?.1
    }

    fn LLVMGetMaskValue(cx: Cx, shuffle: InstId, index: u32) -> i32 {
        let (mask, lanes) = mask(cx, shuffle)?;
        let lane = cx.store.element(mask, nth(0..lanes, index)?.into());
        lane.and_then(|lane| cx.store.as_i64(lane)).map_or(NO_LANE, |lane| lane as i32)
    }

    fn LLVMAddIncoming(cx: Cx, phi: InstId, values: Array<Value>, blocks: Array<BlockId>, count: u32) {
        for (value, block) in values.read(cx, count)?.into_iter().zip(blocks.read(cx, count)?) {
            cx.add_incoming(phi, value, block)?;
        }
    }

    fn LLVMCountIncoming(cx: Cx, phi: InstId) -> u32 {
        cx.operands(expect(cx, phi, "a phi", |op| op == Op::Phi)?).len() as u32 / 2
    }

    fn LLVMGetIncomingValue(cx: Cx, phi: InstId, index: u32) -> Value {
        entry(cx, phi, index)?[0]
    }

    fn LLVMGetIncomingBlock(cx: Cx, phi: InstId, index: u32) -> Option<BlockId> {
        entry(cx, phi, index)?[1].as_block()
    }

    fn LLVMIsAtomic(cx: Cx, id: InstId) -> bool {
        synchronization(cx, id).is_ok_and(|(ordering, _)| *ordering != Ordering::NotAtomic)
    }

    fn LLVMGetOrdering(cx: Cx, id: InstId) -> Coded<Ordering> {
        Coded(*synchronization(cx, id)?.0)
    }

    fn LLVMSetOrdering(cx: Cx, id: InstId, ordering: Coded<Ordering>) {
        *synchronization(cx, id)?.0 = ordering.0;
    }

    fn LLVMGetCmpXchgSuccessOrdering(cx: Cx, id: InstId) -> Coded<Ordering> {
        Coded(access(cx, id)?.ordering)
    }

    fn LLVMSetCmpXchgSuccessOrdering(cx: Cx, id: InstId, ordering: Coded<Ordering>) {
        access(cx, id)?.ordering = ordering.0;
    }

    fn LLVMGetCmpXchgFailureOrdering(cx: Cx, id: InstId) -> Coded<Ordering> {
        let Op::CmpXchg(_, failure) = cx.insts[id].op else { return Err(not_a(cx, id, "a `cmpxchg`")) };
        Coded(failure)
    }

    fn LLVMSetCmpXchgFailureOrdering(cx: Cx, id: InstId, failure: Coded<Ordering>) {
        let Op::CmpXchg(access, _) = cx.insts[id].op else { return Err(not_a(cx, id, "a `cmpxchg`")) };
        cx.insts[id].op = Op::CmpXchg(access, failure.0);
    }

    fn LLVMGetAtomicRMWBinOp(cx: Cx, id: InstId) -> Coded<RmwOp> {
        let Op::AtomicRmw(_, operator) = cx.insts[id].op else { return Err(not_a(cx, id, "an `atomicrmw`")) };
        Coded(operator)
    }

    fn LLVMSetAtomicRMWBinOp(cx: Cx, id: InstId, operator: Coded<RmwOp>) {
        let Op::AtomicRmw(access, _) = cx.insts[id].op else { return Err(not_a(cx, id, "an `atomicrmw`")) };
        cx.insts[id].op = Op::AtomicRmw(access, operator.0);
    }

    fn LLVMIsAtomicSingleThread(cx: Cx, id: InstId) -> bool {
        synchronization(cx, id).is_ok_and(|(_, scope)| *scope == SyncScope::SINGLE_THREAD)
    }

    fn LLVMSetAtomicSingleThread(cx: Cx, id: InstId, is_single_thread: bool) {
        *synchronization(cx, id)?.1 = scope_if(is_single_thread);
    }

    fn LLVMGetAtomicSyncScopeID(cx: Cx, id: InstId) -> u32 {
        let scope = *synchronization(cx, id)?.1;
        scope_number(cx, scope)
    }

    fn LLVMSetAtomicSyncScopeID(cx: Cx, id: InstId, number: u32) {
        *synchronization(cx, id)?.1 = nth(scopes(cx), number)?;
    }
);

/// What a mask has for a lane that is poison.
const NO_LANE: i32 = -1;

standalone!(
    fn LLVMGetUndefMaskElem() -> i32 {
        NO_LANE
    }
);
