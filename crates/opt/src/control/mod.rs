//! Passes that change the control flow of one function.

mod accumulate;
mod arms;
mod branch;
mod cold;
mod duplicate;
mod prepare;
mod select;
mod simplify;
mod table;
mod tail;
mod thread;
mod unwind;

use ir::flow::{Cfg, DomTree};
use ir::view::{Branch, Switch};
use ir::{BlockId, Function, InstId, Op, Value};

pub use self::arms::MergeArms;
pub use self::cold::MergeColdBlocks;
pub use self::duplicate::{Duplicator, duplication_cost, move_to_copy};
pub use self::prepare::PrepareForSelection;
pub use self::simplify::{FoldBranches, SimplifyCfg, remove_trivial_phi};
pub use self::tail::{TailCalls, TailRecursion};
pub use self::thread::JumpThreading;
use crate::Editor;
use crate::editor::case_target_position;

/// A branch that goes one way more often than this is predicted well.
const PREDICTABLE_PERCENT: u64 = 99;
/// How far [`precedes`] looks within a block.
const MAX_DISTANCE: usize = 192;

/// The operand that holds the block where a branch or a switch goes when its condition is this integer.
pub fn taken_edge(f: &Function, terminator: InstId, condition: Value) -> Option<usize> {
    match (f[terminator].op, condition) {
        (Op::CondBr, Value::TRUE) => Some(Branch::IF_TRUE),
        (Op::CondBr, Value::FALSE) => Some(Branch::IF_FALSE),
        (Op::Switch, _) => {
            let case = f.cases(terminator).position(|(constant, _)| constant == condition);
            Some(case.map_or(Switch::DEFAULT, case_target_position))
        }
        _ => None,
    }
}

/// Where a branch or a switch goes, if `condition` is a constant that settles it.
#[inline]
pub fn taken_target(module: &ir::Module, f: &Function, terminator: InstId, condition: Value) -> Option<BlockId> {
    if condition.as_small_int().is_none() && module.as_int(condition).is_none() {
        return None;
    }
    f.operand(terminator, taken_edge(f, terminator, condition)?).as_block()
}

/// Where a block goes, if it ends in a plain jump.
#[inline]
pub fn jump_target(f: &Function, block: BlockId) -> Option<BlockId> {
    f.as_jump(f.last(block)?)
}

/// Calls `visit` with each block that may be in a cycle, in order: those between the two ends of an edge that goes back.
pub fn for_each_cyclic_block(cfg: &Cfg, mut visit: impl FnMut(BlockId)) {
    let mut cycle_end = None;
    for &block in cfg.rpo() {
        cycle_end = cycle_end.max(cfg.last_source(block));
        if cycle_end >= Some(cfg.rpo_index(block)) {
            visit(block);
        }
    }
}

/// Whether a branch says that it nearly always goes one way.
pub fn is_predictable(ed: &Editor<'_>, terminator: InstId) -> bool {
    ed.edge_weights(terminator).is_some_and(|weights| {
        let total: u64 = weights.iter().map(|&weight| u64::from(weight)).sum();
        weights.iter().any(|&weight| 100 * u64::from(weight) > PREDICTABLE_PERCENT * total)
    })
}

/// Whether `a` is sure to have run before `b`. In one block, it looks only so far.
pub fn precedes(ed: &Editor<'_>, tree: &DomTree, a: InstId, b: InstId) -> bool {
    if ed.block(a) != ed.block(b) {
        return tree.dominates(ed.block(a), ed.block(b));
    }
    std::iter::successors(ed.next(a), |&id| ed.next(id)).take(MAX_DISTANCE).any(|id| id == b)
}
