//! Operands, in LLVM's order, which for some instructions is not coldcast's.

use context::{Context, UseId};
use ir::{Constant, Op};

use super::classes::{Kind, kind};
use super::metadata::operands_of_metadata;
use super::{not_a, nth};
use crate::prelude::*;

/// How many of an instruction's operands LLVM counts. It keeps masks, paths, cases and the blocks of phis apart.
fn count(op: Op, all: usize) -> usize {
    match op {
        Op::Phi => all / 2,
        Op::Switch => 1 + all / 2,
        Op::ExtractValue => 1,
        Op::InsertValue | Op::ShuffleVector => 2,
        _ => all,
    }
}

/// Where an operand that LLVM has at `index` stands among `all`.
fn position(op: Op, all: usize, index: usize) -> usize {
    match op {
        Op::Phi => 2 * index,
        Op::Switch => (2 * index).saturating_sub(1),
        Op::CondBr => [0, 2, 1][index],
        // The callee or the parent comes last.
        Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) | Op::CatchPad | Op::CleanupPad => (index + 1) % all,
        // The block that it unwinds to comes before the handlers.
        Op::CatchSwitch(true) if index == 1 => all - 1,
        Op::CatchSwitch(true) => index.saturating_sub(1),
        _ => index,
    }
}

fn position_in(cx: &Context, id: InstId, index: u32) -> Result<usize> {
    let (op, all) = (cx.insts[id].op, cx.insts[id].operands().len());
    nth(0..count(op, all), index).map(|index| position(op, all, index))
}

fn operand_use(cx: &Context, user: Value, index: u32) -> Result<UseId> {
    match (user.as_local(), user.as_global()) {
        (Some(id), _) => Ok(cx.insts[id].operands()[position_in(cx, id, index)?]),
        (_, Some(id)) => nth(cx.symbols[id].operands().iter().copied(), index),
        _ => Err(not_a(cx, user, "an instruction or a global")),
    }
}

/// The number of operands of what is neither an instruction nor a global.
fn part_count(cx: &Context, value: Value) -> usize {
    match (kind(cx, value), cx.store.constant(value)) {
        (Kind::Array | Kind::Struct | Kind::Vector, _) => {
            cx.store.types.element_count(cx.type_of(value)).unwrap_or(0) as usize
        }
        (Kind::DataArray | Kind::DataVector | Kind::BlockAddress, _) => 0,
        (_, Some(&Constant::Metadata(id))) => operands_of_metadata(cx, id).count(),
        (_, Some(Constant::Expr(expr))) => count(expr.op, expr.operands.len()),
        _ => cx.store.constant_operands(value).count(),
    }
}

in_context!(
    fn LLVMGetNumOperands(cx: Cx, user: Value) -> i32 {
        let operands = match (user.as_local(), user.as_global()) {
            (Some(id), _) => count(cx.insts[id].op, cx.insts[id].operands().len()),
            (_, Some(id)) => cx.symbols[id].operands().len(),
            _ => part_count(cx, user),
        };
        operands as i32
    }

    fn LLVMGetOperand(cx: Cx, user: Value, index: u32) -> Option<Value> {
        match cx.store.constant(user) {
            None => Some(cx.uses[operand_use(cx, user, index)?].value),
            Some(&Constant::Metadata(id)) => nth(operands_of_metadata(cx, id), index)?,
            Some(&Constant::Splat(_, lane)) => nth(0..part_count(cx, user), index).map(|_| Some(lane))?,
            Some(Constant::Aggregate(_, parts)) => Some(*nth(parts.iter(), index)?),
            Some(_) => Some(nth(cx.store.constant_operands(user), index)?),
        }
    }

    fn LLVMGetOperandUse(cx: Cx, user: Value, index: u32) -> UseId {
        operand_use(cx, user, index)?
    }

    fn LLVMSetOperand(cx: Cx, user: Value, index: u32, value: Value) {
        operand_use(cx, user, index)?;
        if let Some(id) = user.as_local() {
            let position = position_in(cx, id, index)?;
            cx.set_operand(id, position, value);
        } else if let Some(id) = user.as_global() {
            cx.edit_operands(id, |kind| {
                kind.operands_mut().skip(index as usize).take(1).for_each(|operand| *operand = value)
            })?;
        }
    }
);
