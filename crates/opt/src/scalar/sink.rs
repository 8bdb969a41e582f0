//! Sinking: moves a computation down to the branch that needs it, or out of the loop after which it is needed. Moves
//! the step of a counter past the uses of its old value, so that the two can share a register.
//!
//! Needs the dominator tree and the loops, and keeps both. Linear, as an instruction with many uses stays and the climb
//! from its uses is capped.

use ir::flow::{DomTree, LoopForest};
use ir::{BlockId, InstId, Op, Value};
use smallvec::SmallVec;

use crate::{Editor, Use};

const MAX_USES: usize = 8;
const MAX_CLIMB: usize = 32;
/// How many instructions of a latch a step may move past.
const MAX_DELAY: usize = 256;

#[derive(Default)]
pub struct Sink;

impl Sink {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let (cfg, tree, forest) = (ed.cfg(), ed.dominators(), ed.loops());
        for &block in cfg.rpo().iter().rev().filter(|&&block| tree.subtree(block).len() > 1) {
            let mut is_written_later = false;
            let mut next = ed.last(block);
            while let Some(id) = next {
                next = ed.prev(id);
                let is_load = matches!(ed[id].op, Op::Load(_)) && ed.is_simple(id);
                if !ed[id].op.is_pure() && !is_load {
                    is_written_later = is_written_later || ed.may_write(id);
                } else if !(is_load && is_written_later)
                    // In a cycle that is no loop, it could choose anew on each trip.
                    && ed[id].op != Op::Freeze
                    && let Some(target) = target(ed, &tree, &forest, id, is_load)
                    && let Some(top) = ed.insertion_point(target)
                    && ed.spend_fuel()
                {
                    ed.move_before(id, top);
                }
            }
        }
        for id in forest.loops.ids() {
            let phis = ed.phis(forest.loops[id].header);
            let mut steps: SmallVec<[_; 4]> = phis.filter_map(|phi| Some((phi, only_step(ed, &tree, phi)?))).collect();
            // The counter that is tested goes last, so that its addition can set the flags for the branch.
            steps.sort_by_key(|&(_, (step, _))| {
                ed.users(step).take(MAX_USES).any(|it| matches!(ed[it].op, Op::ICmp(_)))
            });
            for (phi, (step, latch)) in steps {
                delay_step(ed, &tree, &forest, phi, step, latch);
            }
        }
    }
}

/// Moves the next value of a counter to the latch, just before the first instruction that needs it.
fn delay_step(ed: &mut Editor<'_>, tree: &DomTree, forest: &LoopForest, phi: InstId, step: InstId, latch: BlockId) {
    let header = ed.block(phi);
    let is_late = |at: Use| tree.dominates(latch, ed.incoming_block(at).unwrap_or_else(|| ed.block(at.user)));
    if forest.innermost(latch) != forest.innermost(header)
        || ed.use_count(step) > MAX_USES
        || !ed.uses(step).all(is_late)
    {
        return;
    }
    // Not between a test and its branch.
    let mut next = ed.terminator(latch);
    if let Some(test) = ed.prev(next).filter(|&test| test != step && ed.tested_value(next) == Some(test.into())) {
        next = test;
    }
    let needs_step = |&id: &InstId| id == next || (ed[id].op != Op::Phi && ed.operands(id).contains(&step.into()));
    let start = if ed.block(step) == latch { ed.next(step) } else { ed.insertion_point(latch) };
    let first = std::iter::successors(start, |&id| ed.next(id)).take(MAX_DELAY).find(needs_step);
    if let Some(first) = first
        && ed[first].op != Op::Phi
        && ed.next(step) != Some(first)
        && ed.spend_fuel()
    {
        ed.move_before(step, first);
    }
}

/// The instruction that adds an invariant to a phi for its one back edge, and the source of that edge.
fn only_step(ed: &Editor<'_>, tree: &DomTree, phi: InstId) -> Option<(InstId, BlockId)> {
    let is_invariant = |value: Value| {
        value.as_local().and_then(|id| ed.block_of(id)).is_none_or(|block| !tree.dominates(ed.block(phi), block))
    };
    let mut steps = ed.incoming(phi).filter_map(|(value, source)| match ed.def(value)? {
        (id, Op::Add | Op::Gep(_)) if matches!(ed.operands(id), &[old, by] if old == phi.into() && is_invariant(by)) => {
            Some((id, source))
        }
        _ => None,
    });
    let first = steps.next()?;
    if steps.next().is_some() { None } else { Some(first) }
}

/// The lowest block that dominates all uses, runs only on some condition, and is in no further loop.
fn target(ed: &Editor<'_>, tree: &DomTree, forest: &LoopForest, id: InstId, is_load: bool) -> Option<BlockId> {
    if ed.use_count(id) > MAX_USES {
        return None;
    }
    let home = ed.block(id);
    let mut climbs_left = MAX_CLIMB;
    let mut lowest = None;
    for at in ed.uses(id) {
        let block = ed.incoming_block(at).unwrap_or_else(|| ed.block(at.user));
        let lowest = lowest.get_or_insert(block);
        while *lowest != home && !tree.dominates(*lowest, block) {
            climbs_left = climbs_left.checked_sub(1)?;
            *lowest = tree.idom(*lowest)?;
        }
        if *lowest == home {
            return None;
        }
    }
    let is_outside_more_loops = |block| forest.innermost(block).is_none_or(|inner| forest.contains(inner, home));
    let is_conditional = |block| ed.only_predecessor(block).is_some_and(|source| !is_load || source == home);
    let above = std::iter::successors(lowest, |&block| tree.idom(block)).take(MAX_CLIMB);
    above
        .take_while(|&block| block != home)
        .find(|&block| is_conditional(block) && is_outside_more_loops(block) && !ed.is_pad(block))
}
