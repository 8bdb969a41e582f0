//! The detail of terminators, and of the pads of exceptions.

use context::Context;
use ir::Op;
use ir::view::{Branch, Switch};

use super::instruction::expect;
use super::{not_a, nth};
use crate::prelude::*;

/// How many successors a terminator has.
fn successor_count(cx: &Context, id: InstId) -> Result<usize> {
    let (inst, all) = (&cx.insts[expect(cx, id, "a terminator", Op::is_terminator)?], cx.operands(id).len());
    Ok(match (inst.op, &inst.site) {
        (Op::Ret | Op::Resume | Op::Unreachable, _) => 0,
        (Op::Br, _) => 1,
        (Op::Switch, _) => all / 2,
        (_, Some(site)) => {
            all - 1 - site.arg_count as usize - site.bundles.iter().map(|bundle| bundle.len as usize).sum::<usize>()
        }
        _ => all - 1,
    })
}

/// Where a successor stands among the operands.
fn successor_position(cx: &Context, id: InstId, index: u32) -> Result<usize> {
    let (count, all) = (successor_count(cx, id)?, cx.operands(id).len());
    let index = nth(0..count, index)?;
    Ok(match cx.insts[id].op {
        Op::Switch => Switch::DEFAULT + 2 * index,
        Op::CatchSwitch(true) if index == 0 => all - 1,
        Op::CatchSwitch(true) => index,
        _ => all - count + index,
    })
}

fn successor(cx: &Context, id: InstId, index: u32) -> Result<Option<BlockId>> {
    Ok(cx.operand(id, successor_position(cx, id, index)?).as_block())
}

fn set_successor(cx: Cx, id: InstId, index: u32, block: BlockId) -> Result<()> {
    let position = successor_position(cx, id, index)?;
    cx.set_operand(id, position, block.into());
    Ok(())
}

/// Which successor an instruction unwinds to, unless that is its caller.
fn unwind_index(cx: &Context, id: InstId) -> Result<Option<u32>> {
    Ok(match cx.insts[id].op {
        Op::Invoke(_) => Some(1),
        Op::CatchSwitch(unwinds) => unwinds.then_some(0),
        Op::CleanupRet => (successor_count(cx, id)? > 0).then_some(0),
        _ => return Err(not_a(cx, id, "an instruction that unwinds")),
    })
}

/// The cases count from 1, as the successors do.
fn case_position(cx: &Context, switch: InstId, index: u32) -> Result<usize> {
    require!(index > 0, "the first successor is the default, which has no value");
    Ok(successor_position(cx, expect(cx, switch, "a `switch`", |op| op == Op::Switch)?, index)? - 1)
}

fn conditional(cx: &Context, id: InstId) -> Result<InstId> {
    expect(cx, id, "a conditional branch", |op| op == Op::CondBr)
}

fn landing_pad(cx: &Context, id: InstId) -> Result<InstId> {
    expect(cx, id, "a `landingpad`", |op| matches!(op, Op::LandingPad(_)))
}

/// Where the handlers of a `catchswitch` stand.
fn handlers(cx: &Context, id: InstId) -> Result<std::ops::Range<usize>> {
    let Op::CatchSwitch(unwinds) = cx.insts[id].op else { return Err(not_a(cx, id, "a `catchswitch`")) };
    Ok(1..cx.operands(id).len() - usize::from(unwinds))
}

in_context!(
    fn LLVMGetNumSuccessors(cx: Cx, id: InstId) -> u32 {
        successor_count(cx, id)? as u32
    }

    fn LLVMGetSuccessor(cx: Cx, id: InstId, index: u32) -> Option<BlockId> {
        successor(cx, id, index)?
    }

    fn LLVMSetSuccessor(cx: Cx, id: InstId, index: u32, block: BlockId) {
        set_successor(cx, id, index, block)?;
    }

    fn LLVMIsConditional(cx: Cx, branch: InstId) -> bool {
        cx.insts[expect(cx, branch, "a branch", |op| matches!(op, Op::Br | Op::CondBr))?].op == Op::CondBr
    }

    fn LLVMGetCondition(cx: Cx, branch: InstId) -> Value {
        cx.operand(conditional(cx, branch)?, Branch::CONDITION)
    }

    fn LLVMSetCondition(cx: Cx, branch: InstId, condition: Value) {
        conditional(cx, branch)?;
        cx.set_operand(branch, Branch::CONDITION, condition);
    }

    fn LLVMAddCase(cx: Cx, switch: InstId, case: Value, target: BlockId) {
        cx.add_case(switch, case, target)?;
    }

    fn LLVMGetSwitchDefaultDest(cx: Cx, switch: InstId) -> Option<BlockId> {
        successor(cx, switch, 0)?
    }

    fn LLVMGetSwitchCaseValue(cx: Cx, switch: InstId, index: u32) -> Value {
        cx.operand(switch, case_position(cx, switch, index)?)
    }

    fn LLVMSetSwitchCaseValue(cx: Cx, switch: InstId, index: u32, case: Value) {
        let position = case_position(cx, switch, index)?;
        cx.set_operand(switch, position, case);
    }

    fn LLVMAddDestination(cx: Cx, branch: InstId, target: BlockId) {
        expect(cx, branch, "an `indirectbr`", |op| op == Op::IndirectBr)?;
        cx.push_operands(branch, &[target.into()]);
    }

    fn LLVMGetNormalDest(cx: Cx, invoke: InstId) -> Option<BlockId> {
        successor(cx, invoke, 0)?
    }

    fn LLVMSetNormalDest(cx: Cx, invoke: InstId, block: BlockId) {
        set_successor(cx, invoke, 0, block)?;
    }

    fn LLVMGetUnwindDest(cx: Cx, id: InstId) -> Option<BlockId> {
        unwind_index(cx, id)?.map_or(Ok(None), |index| successor(cx, id, index))?
    }

    fn LLVMSetUnwindDest(cx: Cx, id: InstId, block: BlockId) {
        let index = unwind_index(cx, id)?.ok_or_else(|| Misuse::new("it was made to unwind to its caller"))?;
        set_successor(cx, id, index, block)?;
    }

    fn LLVMGetCallBrDefaultDest(cx: Cx, call: InstId) -> Option<BlockId> {
        successor(cx, call, 0)?
    }

    fn LLVMGetCallBrNumIndirectDests(cx: Cx, call: InstId) -> u32 {
        successor_count(cx, expect(cx, call, "a `callbr`", |op| matches!(op, Op::CallBr(_)))?)? as u32 - 1
    }

    fn LLVMGetCallBrIndirectDest(cx: Cx, call: InstId, index: u32) -> Option<BlockId> {
        successor(cx, call, index.saturating_add(1))?
    }

    fn LLVMGetNumClauses(cx: Cx, pad: InstId) -> u32 {
        cx.operands(landing_pad(cx, pad)?).len() as u32
    }

    fn LLVMGetClause(cx: Cx, pad: InstId, index: u32) -> Value {
        nth(cx.operands(landing_pad(cx, pad)?), index)?
    }

    fn LLVMAddClause(cx: Cx, pad: InstId, clause: Value) {
        landing_pad(cx, pad)?;
        cx.expect_constants(&[clause])?;
        cx.push_operands(pad, &[clause]);
    }

    fn LLVMIsCleanup(cx: Cx, pad: InstId) -> bool {
        cx.insts[landing_pad(cx, pad)?].op == Op::LandingPad(true)
    }

    fn LLVMSetCleanup(cx: Cx, pad: InstId, is_cleanup: bool) {
        landing_pad(cx, pad)?;
        cx.insts[pad].op = Op::LandingPad(is_cleanup);
    }

    fn LLVMAddHandler(cx: Cx, switch: InstId, handler: BlockId) {
        let end = handlers(cx, switch)?.end;
        cx.insert_operand(switch, end, handler.into());
    }

    fn LLVMGetNumHandlers(cx: Cx, switch: InstId) -> u32 {
        handlers(cx, switch)?.len() as u32
    }

    fn LLVMGetHandlers(cx: Cx, switch: InstId, blocks: Out<Option<BlockId>>) {
        blocks.fill(handlers(cx, switch)?.map(|position| cx.operand(switch, position).as_block()));
    }

    fn LLVMGetParentCatchSwitch(cx: Cx, pad: InstId) -> Value {
        cx.operand(expect(cx, pad, "a `catchpad`", |op| op == Op::CatchPad)?, 0)
    }

    fn LLVMSetParentCatchSwitch(cx: Cx, pad: InstId, switch: Value) {
        expect(cx, pad, "a `catchpad`", |op| op == Op::CatchPad)?;
        cx.set_operand(pad, 0, switch);
    }
);
