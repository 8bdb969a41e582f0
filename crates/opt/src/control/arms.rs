//! Merging of arms: does once what every way out of a branch starts with, or what every way into a block ends with.
//!
//! Stores to one address, and calls that differ in one argument, become one with a phi if the arms are short. What is
//! left of them then becomes selects, if it can.
//!
//! Needs the order of the blocks, and keeps no analysis. Linear, as each search has a window.

use ir::attribute::AttrSlot;
use ir::view::{Call, Store};
use ir::{AttrKind, BlockId, DebugLoc, Flags, InstId, Op, Scopes, TailKind, Type, Value};
use smallvec::SmallVec;

use super::select;
use super::simplify::{MAX_MOVED_BACKWARDS, absorb_successor};
use crate::memory::object_of;
use crate::{Change, Editor};

/// How many instructions of an arm are looked at, beyond those that have been merged.
const WINDOW: usize = 6;
/// A block with more edges into it than this takes nothing from them.
const MAX_SOURCES: usize = 16;
/// How many steps of an address go down with the access that uses it.
const MAX_ADDRESS_STEPS: usize = 3;

/// One instruction of each arm.
type Twins = SmallVec<[InstId; 4]>;

#[derive(Default)]
pub struct MergeArms {
    /// The blocks that end in a branch whose arms have shrunk.
    heads: Vec<BlockId>,
}

impl MergeArms {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let cfg = ed.cfg();
        // Backwards, so that what an inner branch gives up can go on past an outer one.
        for &block in cfg.rpo().iter().rev() {
            let changes = ed.changes();
            hoist(ed, block);
            if ed.changes() != changes {
                self.heads.push(block);
            }
        }
        for &block in cfg.rpo() {
            let sources = cfg.predecessors(block);
            let jumps_forward = |&source: &BlockId| {
                ed[ed.terminator(source)].op == Op::Br && cfg.rpo_index(source) < cfg.rpo_index(block)
            };
            if (2..=MAX_SOURCES).contains(&sources.len()) && sources.iter().all(jumps_forward) {
                let changes = ed.changes();
                while sink(ed, block, sources) {}
                if ed.changes() != changes {
                    self.heads.extend(ed.only_predecessor(sources[0]));
                }
            }
        }
        for head in self.heads.drain(..) {
            if ed.first(head).is_some() && select::convert(ed, head) {
                absorb_successor(ed, head, MAX_MOVED_BACKWARDS);
            }
        }
    }
}

fn hoist(ed: &mut Editor<'_>, block: BlockId) {
    let end = ed.terminator(block);
    let Some(branch) = ed.as_branch(end) else { return };
    let arms = [branch.if_true, branch.if_false];
    // A way to a panic should not make the other wait, nor hold a register.
    let is_own = |&arm: &BlockId| ed.predecessor_count(arm) == 1 && ed[ed.terminator(arm)].op != Op::Unreachable;
    if !arms.iter().all(is_own) {
        return;
    }
    while let Some([kept, other]) = first_twins(ed, arms)
        && ed.spend_fuel()
    {
        let scopes = common_scopes(ed, &[kept, other]);
        ed.move_before(kept, end);
        stand_for(ed, kept, other);
        // It may have passed a call that does not return.
        if ed.is_speculatable(kept) {
            ed.weaken(kept, Change::Speculated);
        }
        ed.notes_mut().set_scopes(kept, scopes);
        ed.replace(other, kept.into());
    }
}

fn first_twins(ed: &Editor<'_>, [left, right]: [BlockId; 2]) -> Option<[InstId; 2]> {
    ed.insts(left).take(WINDOW).find_map(|id| {
        let is_twin = |&other: &InstId| ed.operands(id) == ed.operands(other) && are_alike(ed, id, other);
        let other = ed.insts(right).take(WINDOW).find(is_twin)?;
        (!ed[id].op.is_terminator() && is_mergeable(ed, id) && may_go_first(ed, id) && may_go_first(ed, other))
            .then_some([id, other])
    })
}

/// Whether an instruction may move above those that precede it in its block, and that it does not use.
fn may_go_first(ed: &Editor<'_>, id: InstId) -> bool {
    let may_pass = |earlier: InstId| match ed[id].op {
        _ if ed.is_speculatable(id) => true,
        Op::Load(_) => !ed.may_write(earlier) && ed.always_continues(earlier),
        op if op.is_pure() => ed.always_continues(earlier),
        _ => ed[earlier].op.is_pure(),
    };
    std::iter::successors(ed.prev(id), |&earlier| ed.prev(earlier)).all(may_pass)
}

/// Moves the last store or call of each source to the block that they jump to, and tells whether it did.
fn sink(ed: &mut Editor<'_>, block: BlockId, sources: &[BlockId]) -> bool {
    let Some(twins) = last_twins(ed, sources) else { return false };
    let kept = twins[0];
    let mut chosen = None;
    for position in 0..ed.operands(kept).len() {
        let operands: SmallVec<[Value; 4]> = twins.iter().map(|&id| ed.operand(id, position)).collect();
        if operands.iter().all(|&operand| is_same_value(ed, operands[0], operand, MAX_ADDRESS_STEPS)) {
            continue;
        }
        if chosen.is_some() || !may_choose(ed, kept, position, &operands) {
            return false;
        }
        chosen = Some(position);
    }
    // A phi costs a move on each edge, which only pays if the arms may then go.
    let is_short = |&source: &BlockId| ed.insts(source).nth(2 * WINDOW).is_none();
    let has_other_call = |&id: &InstId| {
        ed.insts(ed.block(id))
            .any(|other| other != id && ed[other].op.call().is_some() && ed.intrinsic(other).is_none())
    };
    if chosen.is_some() && (!sources.iter().all(is_short) || twins.iter().any(has_other_call)) {
        return false;
    }
    let result = ed.only_user(kept).filter(|&user| ed[user].op == Op::Phi && ed.block(user) == block);
    let is_used_alike =
        |&id: &InstId| if result.is_some() { ed.only_user(id) == result } else { ed.use_count(id) == 0 };
    if !twins.iter().all(is_used_alike) || !ed.spend_fuel() {
        return false;
    }

    let scopes = common_scopes(ed, &twins);
    ed.move_before(kept, ed.first_non_phi(block));
    for position in 0..ed.operands(kept).len() {
        let operands: SmallVec<[Value; 4]> = twins.iter().map(|&id| ed.operand(id, position)).collect();
        let merged = if chosen == Some(position) {
            let entries = operands.iter().zip(sources).flat_map(|(&value, &source)| [value, source.into()]);
            ed.insert_phi(block, ed.ty(operands[0]), &entries.collect::<SmallVec<[Value; 8]>>()).into()
        } else {
            recompute(ed, kept, &operands)
        };
        ed.set_operand(kept, position, merged);
    }
    if let Some(phi) = result {
        ed.replace(phi, kept.into());
    }
    for &other in &twins[1..] {
        stand_for(ed, kept, other);
        ed.erase(other);
    }
    ed.notes_mut().set_scopes(kept, scopes);
    true
}

/// The last instruction with an effect in each block, if they are all alike.
fn last_twins(ed: &Editor<'_>, blocks: &[BlockId]) -> Option<Twins> {
    let mut twins = Twins::new();
    for &block in blocks {
        let is_idle = |&id: &InstId| ed[id].op.is_pure() && ed.is_speculatable(id);
        let last = ed.insts_backward(block).skip(1).take(WINDOW).find(|id| !is_idle(id))?;
        let first = twins.first().copied().unwrap_or(last);
        if !matches!(ed[last].op, Op::Store(_) | Op::Call(_)) || !are_alike(ed, first, last) || !is_mergeable(ed, last)
        {
            return None;
        }
        twins.push(last);
    }
    Some(twins)
}

/// Whether two values are one, or addresses that are computed in the same way.
fn is_same_value(ed: &Editor<'_>, a: Value, b: Value, steps: usize) -> bool {
    if a == b {
        return true;
    }
    let (Some((a, Op::Gep(_))), Some((b, Op::Gep(_)))) = (ed.def(a), ed.def(b)) else { return false };
    steps > 0
        && are_alike(ed, a, b)
        && ed.gep_indices(a) == ed.gep_indices(b)
        && is_same_value(ed, ed.gep_base(a), ed.gep_base(b), steps - 1)
}

/// The value, just before `next`, that all of these are by [`is_same_value`].
fn recompute(ed: &mut Editor<'_>, next: InstId, values: &[Value]) -> Value {
    if values.iter().all(|&value| value == values[0]) {
        return values[0];
    }
    let steps: Twins = values.iter().filter_map(|value| value.as_local()).collect();
    let bases: SmallVec<[Value; 4]> = steps.iter().map(|&step| ed.gep_base(step)).collect();
    let base = recompute(ed, next, &bases);
    let operands: SmallVec<[Value; 4]> =
        std::iter::once(base).chain(ed.gep_indices(steps[0]).iter().copied()).collect();
    let flags = steps.iter().fold(Flags::all(), |flags, &step| flags & ed[step].flags);
    ed.insert_before(next, ed[steps[0]].op, flags, ed[steps[0]].ty, &operands).into()
}

/// Whether a phi of these values may be an operand of a store or a call.
fn may_choose(ed: &Editor<'_>, id: InstId, position: usize, values: &[Value]) -> bool {
    let ty = ed.ty(values[0]);
    // A slot whose address goes through a phi is lost to alias analysis.
    let is_plain =
        |&value: &Value| ed.ty(value) == ty && !matches!(ed.def(object_of(ed, value)), Some((_, Op::Alloca(..))));
    let is_open = match ed[id].op {
        Op::Store(_) => position == Store::VALUE,
        // What has to be inlined may need its argument to be a constant.
        _ if ed.call_has(id, AttrSlot::Function, AttrKind::AlwaysInline) => false,
        _ => position != Call::CALLEE && ed.intrinsic(id).is_none(),
    };
    is_open && (ty.is_scalar() || ty.is_vector()) && values.iter().all(is_plain)
}

/// Whether two instructions differ at most in their operands, their flags and their attachments.
pub(super) fn are_alike(ed: &Editor<'_>, a: InstId, b: InstId) -> bool {
    let is_same_operation = match (ed[a].op, ed[b].op) {
        (Op::Call(own), Op::Call(other)) | (Op::Invoke(own), Op::Invoke(other)) => {
            ed.call_site(own) == ed.call_site(other)
        }
        (own, other) => own == other,
    };
    is_same_operation
        && ed[a].ty == ed[b].ty
        && ed.operands(a).len() == ed.operands(b).len()
        && (ed[a].flags & Flags::VOLATILE) == (ed[b].flags & Flags::VOLATILE)
}

pub(super) fn is_mergeable(ed: &Editor<'_>, id: InstId) -> bool {
    use AttrKind::*;
    const UNIQUE: u128 = AttrKind::mask(&[Convergent, NoMerge, ReturnsTwice]);
    const OWNED_ARGUMENTS: u128 = AttrKind::mask(&[InAlloca, Preallocated, SwiftError]);
    let (Op::Call(site) | Op::Invoke(site)) = ed[id].op else { return ed[id].op.is_pure() || ed.is_simple(id) };
    let site = ed.call_site(site);
    let lacks = |slot, kinds| ed.call_attrs(id, slot).iter().all(|set| set.kinds() & kinds == 0);
    let is_assembly = matches!(ed.module.constant(ed.operand(id, Call::CALLEE)), Some(ir::Constant::InlineAsm(_)));
    site.tail != TailKind::MustTail
        && site.bundles.is_empty()
        && ed[id].ty != Type::TOKEN
        && !is_assembly
        && ed.scopes_started_by(id) == 0
        && lacks(AttrSlot::Function, UNIQUE)
        && (0..ed.args(id).len()).all(|index| lacks(AttrSlot::Param(index), OWNED_ARGUMENTS))
}

fn common_scopes(ed: &Editor<'_>, twins: &[InstId]) -> Scopes {
    twins.iter().map(|&id| ed.notes.scopes(id)).reduce(Scopes::shared_with).unwrap_or_default()
}

/// Leaves `kept` with the promises that `other` makes too, as it now runs in the place of each.
pub(super) fn stand_for(ed: &mut Editor<'_>, kept: InstId, other: InstId) {
    let (own, others) = (ed[kept].flags, ed[other].flags);
    let is_load = matches!(ed[kept].op, Op::Load(_));
    ed.set_flags(kept, (own & others) | if is_load { (own | others) & Flags::BYTEWISE } else { Flags::empty() });
    let shared: SmallVec<[_; 4]> = ed.notes.attachments(other).collect();
    ed.notes_mut().retain_attachments(kept, |kind, node| shared.contains(&(kind, node)));
    if let Some(location) = ed.notes.debug_loc(kept)
        && ed.notes.debug_loc(other) != Some(location)
    {
        ed.notes_mut().set_debug_loc(kept, Some(DebugLoc { line: 0, column: 0, ..location }));
    }
    ed.touch(kept);
}
