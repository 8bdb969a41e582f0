//! Passes that change the control flow of one function.

mod branch;
mod duplicate;
mod prepare;
mod select;
mod simplify;
mod table;
mod tail;
mod thread;
mod unwind;

use ir::{BlockId, Function, InstId, Op, Value};

pub use self::duplicate::{Duplicator, duplication_cost};
pub use self::prepare::PrepareForSelection;
pub use self::simplify::SimplifyCfg;
pub use self::tail::TailCalls;
pub use self::thread::JumpThreading;
use crate::Editor;

/// The operand that holds the block where a branch or a switch goes when its condition is this integer.
pub fn taken_edge(f: &Function, terminator: InstId, condition: Value) -> Option<usize> {
    match (f[terminator].op, condition) {
        (Op::CondBr, Value::TRUE) => Some(1),
        (Op::CondBr, Value::FALSE) => Some(2),
        (Op::Switch, _) => Some(f.cases(terminator).position(|case| case.0 == condition).map_or(1, |at| 3 + 2 * at)),
        _ => None,
    }
}

/// Where a branch or a switch goes, if `condition` is a constant that settles it.
#[inline]
pub fn taken_target(module: &ir::Module, f: &Function, terminator: InstId, condition: Value) -> Option<BlockId> {
    let is_integer = condition.as_small_int().is_some() || module.as_int(condition).is_some();
    f.operand(terminator, taken_edge(f, terminator, Some(condition).filter(|_| is_integer)?)?).as_block()
}

/// The condition and the targets of a conditional branch.
#[inline]
pub fn as_branch(f: &Function, terminator: InstId) -> Option<(Value, [BlockId; 2])> {
    match (f[terminator].op, f.operands(terminator)) {
        (Op::CondBr, &[condition, yes, no]) => Some((condition, [yes.as_block()?, no.as_block()?])),
        _ => None,
    }
}

/// Where a block goes, if it ends in a plain jump.
#[inline]
pub fn jump_target(f: &Function, block: BlockId) -> Option<BlockId> {
    f.last(block).filter(|&last| f[last].op == Op::Br).and_then(|last| f.operand(last, 0).as_block())
}

/// Whether a branch says that it nearly always goes one way.
pub fn is_predictable(ed: &Editor<'_>, terminator: InstId) -> bool {
    ed.edge_weights(terminator).is_some_and(|weights| {
        let total: u64 = weights.iter().map(|&weight| u64::from(weight)).sum();
        weights.iter().any(|&weight| 100 * u64::from(weight) > 99 * total)
    })
}
