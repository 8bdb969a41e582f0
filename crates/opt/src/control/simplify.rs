//! Control-flow clean-up: folds branches, removes blocks that are empty or cannot be reached, joins blocks that follow
//! each other, and turns small conditionals into selects.
//!
//! A round is a sweep forwards, in which constants and dead blocks propagate, and one backwards, in which nested
//! conditionals collapse from the inside.
//!
//! Needs the order of the blocks, and keeps no analysis. Each sweep is linear, and the rounds are capped.

use ir::flow::Cfg;
use ir::view::Call;
use ir::{BlockId, InstId, Intrinsic, Op, TailKind, Value};
use smallvec::SmallVec;

use super::{branch, jump_target, select, unwind};
use crate::Editor;

const MAX_ROUNDS: usize = 8;
/// Going backwards, a longer block is not moved into its predecessor, from where it would be moved again and again.
pub(super) const MAX_MOVED_BACKWARDS: usize = 16;
/// The most phi entries that bypassing one block may add.
const MAX_NEW_ENTRIES: usize = 2048;

#[derive(Default)]
pub struct SimplifyCfg;

impl SimplifyCfg {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        simplify(ed, Selects::Make);
    }
}

/// The same for code that has not been combined, in which it cannot be seen whether a conditional is better threaded.
#[derive(Default)]
pub struct FoldBranches;

impl FoldBranches {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        simplify(ed, Selects::Wait);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Selects {
    Make,
    Wait,
}

fn simplify(ed: &mut Editor<'_>, selects: Selects) {
    for id in ed.find_all_where(|inst| match inst.op {
        Op::Store(_) => inst.few_operands().last().is_some_and(|pointer| pointer.is_constant()),
        op => matches!(op, Op::Call(_) | Op::Invoke(_)),
    }) {
        if !ed.is_erased(id) {
            cut_where_control_stops(ed, id);
        }
    }
    for round in 0..=MAX_ROUNDS {
        let cfg = ed.cfg();
        remove_unreachable(ed, &cfg);
        if round == MAX_ROUNDS {
            break;
        }
        // Only an edge that goes can leave work that the same round does not find.
        let mut lost_edges = false;
        for &block in cfg.rpo() {
            lost_edges |= visit_forwards(ed, block);
        }
        for &block in cfg.rpo().iter().rev() {
            lost_edges |= visit_backwards(ed, &cfg, block, selects);
        }
        if !lost_edges {
            break;
        }
    }
}

/// Removes unreachable blocks and the branches to dead ends, and makes no select.
pub fn tidy(ed: &mut Editor<'_>) {
    let cfg = ed.cfg();
    remove_unreachable(ed, &cfg);
    for &block in cfg.rpo().iter().rev() {
        if ed.is_dead_end(block) {
            avoid_dead_end(ed, block);
        }
    }
    for &block in cfg.rpo().iter() {
        visit_forwards(ed, block);
    }
}

fn remove_unreachable(ed: &mut Editor<'_>, cfg: &Cfg) {
    if cfg.rpo().len() == ed.block_order.len() {
        return;
    }
    // Of a block whose address is taken, this much has to stay.
    let is_emptied = |block| ed.is_dead_end(block) && ed.is_address_taken(block);
    let dead: Vec<_> =
        ed.block_order.iter().copied().filter(|&block| !cfg.is_reachable(block) && !is_emptied(block)).collect();
    if !dead.is_empty() && ed.spend_fuel() {
        for block in dead {
            ed.erase_block(block);
        }
    }
}

/// Ends a block at a call that never returns, or at what is sure to be undefined.
fn cut_where_control_stops(ed: &mut Editor<'_>, id: InstId) {
    let stop = match ed[id].op {
        Op::Store(_)
            if let pointer = ed.accessed_pointer(id)
                && pointer.is_constant()
                && ed.is_simple(id)
                && ed.is_invalid_address(pointer) =>
        {
            Some(id)
        }
        Op::Call(call) => match ed.intrinsic(id) {
            Some(Intrinsic::Assume) if ed.arg(id, 0) == Value::FALSE => Some(id),
            Some(_) => None,
            None if ed.call_site(call).tail == TailKind::MustTail => None,
            None if ed.is_invalid_address(ed.operand(id, Call::CALLEE)) => Some(id),
            None => ed.next(id).filter(|&next| ed[next].op != Op::Unreachable && ed.never_returns(id)),
        },
        Op::Invoke(_) => return unwind::simplify_invoke(ed, id),
        _ => None,
    };
    if let Some(stop) = stop
        && ed.spend_fuel()
    {
        ed.cut_at(stop);
    }
}

/// Tells whether an edge went.
fn visit_forwards(ed: &mut Editor<'_>, block: BlockId) -> bool {
    let Some(first) = ed.first(block) else { return false };
    if ed.predecessor_count(block) == 0 && block != ed.entry() {
        if !ed.spend_fuel() {
            return false;
        }
        ed.erase_block(block);
        return true;
    }
    if matches!(ed[first].op, Op::Phi) {
        ed.for_each_phi(block, remove_trivial_phi);
    }
    let mut lost_edges = false;
    loop {
        let changes = ed.changes();
        branch::simplify(ed, block);
        lost_edges |= ed.changes() != changes;
        let has_sole_successor = jump_target(ed, block).is_some_and(|next| ed.predecessor_count(next) == 1);
        if !has_sole_successor || !absorb_successor(ed, block, usize::MAX) {
            return lost_edges;
        }
    }
}

/// Tells whether an edge went, other than by moving.
fn visit_backwards(ed: &mut Editor<'_>, cfg: &Cfg, block: BlockId, selects: Selects) -> bool {
    let Some(last) = ed.last(block) else { return false };
    let changes = ed.changes();
    if matches!(ed[last].op, Op::CondBr | Op::Switch) {
        branch::simplify(ed, block);
        branch::merge_range_tests(ed, block);
        if selects == Selects::Make && select::convert(ed, block) {
            absorb_successor(ed, block, MAX_MOVED_BACKWARDS);
        }
    }
    let last = ed.terminator(block);
    let (end, is_alone) = (ed[last].op, ed.prev(last).is_none_or(|id| matches!(ed[id].op, Op::Phi)));
    if matches!(end, Op::Unreachable) {
        avoid_dead_end(ed, block);
    }
    if matches!(end, Op::Unreachable | Op::Resume | Op::Br) && !is_alone {
        unwind::remove_idle_pad(ed, block);
    } else if matches!(end, Op::CleanupRet) {
        unwind::remove_idle_cleanup(ed, block);
    }
    let lost_edges = ed.changes() != changes;
    if matches!(end, Op::Br) && is_alone {
        bypass(ed, cfg, block);
    }
    lost_edges
}

pub fn remove_trivial_phi(ed: &mut Editor<'_>, phi: InstId) {
    if let Some(only) = only_value(ed, phi)
        && ed.spend_fuel()
    {
        ed.replace(phi, only);
    }
}

/// The one value, other than itself, that a phi chooses.
fn only_value(ed: &Editor<'_>, phi: InstId) -> Option<Value> {
    let mut values = ed.as_phi(phi)?.values().filter(|&value| value != phi.into());
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

/// Appends the block that `block` jumps to, if nothing else leads there and it has at most `limit` instructions.
pub(super) fn absorb_successor(ed: &mut Editor<'_>, block: BlockId, limit: usize) -> bool {
    let Some(next) = jump_target(ed, block) else { return false };
    if next == block || ed.predecessor_count(next) != 1 {
        return false;
    }
    let fits = limit == usize::MAX || ed.insts(next).nth(limit).is_none();
    if !fits || ed.is_address_taken(next) || !ed.spend_fuel() {
        return false;
    }
    ed.merge_into(next, block);
    true
}

/// Removes what leads only to `unreachable`.
fn avoid_dead_end(ed: &mut Editor<'_>, block: BlockId) {
    let end = ed.terminator(block);
    while let Some(id) = ed.prev(end) {
        if !ed.is_doomed_by_next(id) || !ed.spend_fuel() {
            return;
        }
        ed.erase(id);
    }
    for terminator in ed.edges_into(block).map(|edge| edge.user).collect::<SmallVec<[_; 4]>>() {
        if !ed.is_erased(terminator) && matches!(ed[terminator].op, Op::Br | Op::CondBr) && ed.spend_fuel() {
            let other = ed.successors(ed.block(terminator)).find(|&target| target != block);
            match other {
                Some(other) => branch::fold(ed, terminator, other),
                None => ed.cut_at(terminator),
            }
        }
    }
}

/// Sends the edges into a block that only jumps straight to its target.
fn bypass(ed: &mut Editor<'_>, cfg: &Cfg, block: BlockId) {
    let Some(target) = jump_target(ed, block) else { return };
    if target == block || block == ed.entry() {
        return;
    }
    let sources = ed.predecessor_count(block);
    let only_passed_on =
        |phi| ed.uses(phi).all(|at| ed.incoming_block(at) == Some(block) && ed.block(at.user) == target);
    // A loop keeps a header of its own, and a single latch.
    let goes_back = |from, to| cfg.rpo_index(from) >= cfg.rpo_index(to);
    let shapes_loop =
        sources > 1 && (goes_back(block, target) || ed.predecessors(block).any(|from| goes_back(from, block)));
    let is_preheader =
        ed.has_begun_loops && !goes_back(block, target) && ed.predecessors(target).any(|from| goes_back(from, target));
    let too_many = sources > 1 && sources * ed.phis(target).take(MAX_NEW_ENTRIES).count() > MAX_NEW_ENTRIES;
    if shapes_loop || is_preheader || too_many || !ed.phis(block).all(only_passed_on) || ed.is_address_taken(block) {
        return;
    }

    for edge in ed.edges_into(block).collect::<SmallVec<[_; 4]>>() {
        let source = ed.block(edge.user);
        let arriving = |ed: &Editor<'_>, phi| ed.value_from(ed.incoming_value(phi, block), block, source);
        let agrees = |phi| ed.incoming_index(phi, source).is_none_or(|at| ed.operand(phi, at) == arriving(ed, phi));
        let may_move = matches!(ed[edge.user].op, Op::Br | Op::CondBr | Op::Switch | Op::Invoke(_));
        if may_move && ed.phis(target).all(agrees) && ed.spend_fuel() {
            ed.for_each_phi(target, |ed, phi| ed.push_operands(phi, &[arriving(ed, phi), source.into()]));
            ed.set_operand(edge.user, edge.index, target.into());
            ed.remove_incoming(block, source);
        }
    }
    if ed.predecessor_count(block) == 0 && ed.has_fuel() {
        ed.erase_block(block);
    }
}
