//! Shortens chains of `memcpy`: a copy of a copy reads the original, a call whose result is only copied writes it where
//! it is to go, and a stack slot that takes over from another becomes that one.
//!
//! Needs the dominator tree to merge slots, and keeps it. The search back from each copy, and the uses of the slots
//! that are merged, are capped.

use ir::attribute::Access;
use ir::flow::Cfg;
use ir::view::Call;
use ir::{AttrKind, BlockId, Id, InstId, Intrinsic, MdKind, Op};
use smallvec::SmallVec;

use super::{Alias, Location, Transfer, Usage, extent, is_marker, slot_type};
use crate::Editor;
use crate::control::precedes;

/// How many instructions are looked at before a copy.
const MAX_SCAN: usize = 96;
const MAX_USES: usize = 48;
/// How many blocks are followed from a landing pad.
const MAX_CLEANUP: usize = 64;

#[derive(Default)]
pub struct MemCpyOpt {
    alias: Alias,
    /// What may touch memory between the copy and the write that filled its source, the latest first.
    between: Vec<InstId>,
    /// After `longjmp`, a slot may be read again although no edge leads there.
    has_second_returns: bool,
}

impl MemCpyOpt {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        self.alias.reset(ed);
        self.has_second_returns = ed.has_second_returns();
        let is_copy =
            |&id: &InstId| Transfer::of(ed, id).is_some_and(|it| it.kind == Intrinsic::Memcpy && it.len.is_some());
        for copy in ed.all_insts().filter(is_copy).collect::<Vec<_>>() {
            if !self.shorten(ed, copy) {
                self.merge_slots(ed, copy);
            }
        }
    }

    /// Goes past whatever filled the source of a copy, and tells whether the copy is gone.
    fn shorten(&mut self, ed: &mut Editor<'_>, copy: InstId) -> bool {
        let Some(transfer) = Transfer::of(ed, copy) else { return false };
        let source = Location::at(ed, transfer.source, transfer.len);
        let target = Location::at(ed, transfer.target, transfer.len);
        let Some(writer) = self.find_writer(ed, copy, &source) else { return false };
        if is_marker(ed, writer) {
            // The source holds nothing.
            if ed.marked_object(writer) != source.object || !ed.spend_fuel() {
                return false;
            }
            ed.erase(copy);
            return true;
        }
        let Some(first) = Transfer::of(ed, writer) else {
            return self.write_in_place(ed, writer, copy, &source, &target);
        };
        let Some(offset) = Location::at(ed, first.target, first.len).holds(&source) else { return false };
        if first.is_copy() {
            let whole = Location::at(ed, first.source, first.len);
            let original = Location { offset: whole.offset.wrapping_add(offset as i64), size: source.size, ..whole };
            let is_disturbed = self.between.iter().chain([&writer]).any(|&id| self.alias.may_write(ed, id, &original));
            if is_disturbed || self.alias.may_overlap(ed, &original, &target) {
                return false;
            }
        }
        if !ed.spend_fuel() {
            return false;
        }

        let (kind, from) = if first.is_copy() {
            (Intrinsic::Memcpy, ed.before(copy).offset_in_bounds(first.source, offset as i64))
        } else {
            (Intrinsic::Memset, first.source)
        };
        let shorter = ed.new_transfer(copy, kind, transfer.target, from, ed.arg(copy, Transfer::LEN));
        ed.erase(copy);
        if kind == Intrinsic::Memcpy {
            self.merge_slots(ed, shorter);
        }
        true
    }

    /// The last instruction before `copy` that may write to `location`, as far back as there is only one way.
    fn find_writer(&mut self, ed: &Editor<'_>, copy: InstId, location: &Location) -> Option<InstId> {
        self.between.clear();
        let before = |&id: &InstId| ed.prev(id).or_else(|| ed.last(ed.only_predecessor(ed.block(id))?));
        for id in std::iter::successors(Some(copy), before).skip(1).take(MAX_SCAN).filter(|&id| !ed[id].op.is_pure()) {
            if self.alias.may_write(ed, id, location) {
                return Some(id);
            }
            self.between.push(id);
        }
        None
    }

    /// Has a call fill the copy's target instead of a stack slot that serves nothing else, and tells whether it did.
    fn write_in_place(
        &mut self,
        ed: &mut Editor<'_>,
        call: InstId,
        copy: InstId,
        source: &Location,
        target: &Location,
    ) -> bool {
        let Some(slot) = source.base.as_local() else { return false };
        if source.offset != 0 || ed[call].op.call().is_none() || ed.intrinsic(call).is_some() {
            return false;
        }
        let Some((size, align)) = slot_extent(ed, slot) else { return false };
        if size != source.size || self.has_second_returns || (may_retype(ed, copy) && may_bring_tags(ed, call)) {
            return false;
        }
        let serves_only_them = ed.use_count(slot) <= MAX_USES
            && ed.users(slot).all(|user| user == call || user == copy || is_marker(ed, user));
        if !serves_only_them || Usage::of(ed, slot).is_none_or(|usage| usage.compared) {
            return false;
        }

        let (Some(object), Some((room, target_align))) = (target.base.as_local(), extent(ed, target.base)) else {
            return false;
        };
        let Ok(start) = u64::try_from(target.offset) else { return false };
        let fits = start.saturating_add(size) <= room
            && target_align.at_offset(start) >= align
            && ed[object].ty == ed[slot].ty;
        if !fits
            || !self.is_fresh_at(ed, call, source)
            || !self.may_write_early(ed, call, object, target)
            || !ed.spend_fuel()
        {
            return false;
        }

        if ed[object].op != Op::Param {
            ed.move_to_top(object);
        }
        let pointer = ed.before(call).offset_in_bounds(target.base, target.offset);
        for index in Call::arg_position(0)..ed.operands(call).len() {
            if ed.operand(call, index) == source.base {
                ed.set_operand(call, index, pointer);
            }
        }
        ed.forget_scopes(call);
        ed.erase(copy);
        true
    }

    /// Whether a slot holds nothing when a call starts.
    fn is_fresh_at(&mut self, ed: &Editor<'_>, call: InstId, slot: &Location) -> bool {
        let between = std::mem::take(&mut self.between);
        let writer = self.find_writer(ed, call, slot);
        self.between = between;
        writer.is_some_and(|writer| is_marker(ed, writer) && ed.marked_object(writer) == slot.base)
    }

    /// Whether nothing could see `call` write `target`: not the call, nor what follows, nor a path that leaves.
    fn may_write_early(&mut self, ed: &Editor<'_>, call: InstId, object: InstId, target: &Location) -> bool {
        let way = || self.between.iter().copied().chain([call]);
        let is_straight = way().all(|id| !ed[id].op.is_terminator());
        let is_unseen = if ed[object].op == Op::Param {
            let has = |kind| ed.module.attrs.param(ed.own_attrs(), object.index()).has(kind);
            let leaves_by_unwinding = |id: InstId| match ed.as_invoke(id) {
                Some(invoke) => never_returns_from(ed, invoke.unwind),
                None if matches!(ed[id].op, Op::LandingPad(_)) => false,
                None => ed[id].op == Op::Br || !ed[id].op.is_terminator(),
            };
            let may_be_jumped_over =
                ed.module.attrs.is_used(AttrKind::ReturnsTwice) && !way().all(|id| ed.will_return(id));
            has(AttrKind::DeadOnUnwind)
                && has(AttrKind::Writable)
                && has(AttrKind::NoAlias)
                && !may_be_jumped_over
                && (is_straight || (way().all(leaves_by_unwinding) && is_never_read(ed, object)))
        } else {
            is_straight && slot_type(ed, object).is_some()
        };
        is_unseen && !way().any(|id| self.alias.may_access(ed, id, target, Access::all()))
    }

    /// Makes one slot of two, if all uses of the first come before the copy and all uses of the second after it.
    fn merge_slots(&mut self, ed: &mut Editor<'_>, copy: InstId) {
        let Some(transfer) = Transfer::of(ed, copy) else { return };
        let (Some(first), Some(second)) = (transfer.source.as_local(), transfer.target.as_local()) else { return };
        let (Some((size, align)), Some((second_size, second_align))) =
            (slot_extent(ed, first), slot_extent(ed, second))
        else {
            return;
        };
        let is_whole = size > 0 && size == second_size && transfer.len == Some(size);
        if first == second || !is_whole || ed[first].ty != ed[second].ty {
            return;
        }
        let (Some(earlier), Some(later)) = (accesses(ed, first, copy), accesses(ed, second, copy)) else { return };
        let may_bring_tags = |accesses: &[InstId]| accesses.iter().any(|&id| may_bring_tags(ed, id));
        if self.has_second_returns || (may_retype(ed, copy) && may_bring_tags(&earlier) && may_bring_tags(&later)) {
            return;
        }
        let (Some(first_usage), Some(second_usage)) = (Usage::of(ed, first), Usage::of(ed, second)) else { return };
        // Their addresses differ now, and something might notice if they stopped.
        if first_usage.compared && second_usage.compared {
            return;
        }

        let (cfg, tree) = (ed.cfg(), ed.dominators());
        let block = ed.block(copy);
        let comes_first = |&id: &InstId| {
            if ed.block(id) == block {
                precedes(ed, &tree, id, copy)
            } else {
                cfg.rpo_index(ed.block(id)) < cfg.rpo_index(block)
            }
        };
        if !cfg.is_reachable(block)
            || !earlier.iter().all(comes_first)
            || !later.iter().all(|&id| precedes(ed, &tree, copy, id))
        {
            return;
        }
        // In a loop, the first slot must not count on keeping what it held.
        let starts: SmallVec<[_; 2]> =
            ed.users(first).filter(|&id| ed.intrinsic(id) == Some(Intrinsic::LifetimeStart)).collect();
        let [start] = starts[..] else { return };
        let starts_afresh = earlier.iter().chain([&copy]).all(|&id| precedes(ed, &tree, start, id))
            && is_entered_only_from_above(&cfg, ed.block(start), block);
        if !starts_afresh || !ed.spend_fuel() {
            return;
        }

        let ends_second = |id| {
            ed.marked_object(id) == second.into()
                && ed.intrinsic(id) == Some(Intrinsic::LifetimeEnd)
                && precedes(ed, &tree, copy, id)
        };
        let is_stale = |&id: &InstId| is_marker(ed, id) && id != start && !ends_second(id);
        for marker in ed.users(first).chain(ed.users(second)).filter(is_stale).collect::<Vec<_>>() {
            ed.erase(marker);
        }
        ed.erase(copy);
        for id in earlier.into_iter().chain(later) {
            ed.forget_type(id);
            ed.forget_scopes(id);
        }
        let Op::Alloca(ty, _, kind) = ed[first].op else { unreachable!("a slot is an alloca") };
        ed.set_op(first, Op::Alloca(ty, align.max(second_align), kind));
        ed.move_to_top(first);
        ed.replace(second, first.into());
    }
}

/// The size and the alignment of a stack slot.
fn slot_extent(ed: &Editor<'_>, id: InstId) -> Option<(u64, ir::Align)> {
    slot_type(ed, id)?;
    extent(ed, id.into())
}

/// Whether a parameter is only handed to calls as the address for their result, or written.
fn is_never_read(ed: &Editor<'_>, param: InstId) -> bool {
    ed.use_count(param) <= MAX_USES && Usage::of(ed, param).is_some_and(|usage| !usage.read)
}

/// Whether no edge from `last` or after it leads back to a block that is after `first`, up to `last` itself.
fn is_entered_only_from_above(cfg: &Cfg, first: BlockId, last: BlockId) -> bool {
    let end = cfg.rpo_index(last);
    let Some(span) = cfg.rpo().get(cfg.rpo_index(first) as usize + 1..=end as usize) else { return false };
    span.len() <= MAX_SCAN
        && span.iter().flat_map(|&block| cfg.predecessors(block)).all(|&from| cfg.rpo_index(from) < end)
}

/// Whether what a copy writes may be read as another type than its source was written as. The copy of a struct says not.
fn may_retype(ed: &Editor<'_>, copy: InstId) -> bool {
    ed.writes_may_retype() && ed.notes.attachment(copy, MdKind::TBAA_STRUCT).is_none()
}

/// Whether an instruction is a call that may yet be inlined, and then access memory with `!tbaa` tags of its own.
fn may_bring_tags(ed: &Editor<'_>, id: InstId) -> bool {
    ed[id].op.call().is_some() && ed.callee(id).is_none_or(|callee| !ed.module.global(callee).is_declaration())
}

/// Whether every path from a landing pad unwinds further, or stops.
fn never_returns_from(ed: &Editor<'_>, pad: BlockId) -> bool {
    let (mut reached, mut visited) = (SmallVec::<[BlockId; 16]>::from_slice(&[pad]), 0);
    while let Some(&block) = reached.get(visited) {
        visited += 1;
        if ed[ed.terminator(block)].op == Op::Ret {
            return false;
        }
        for successor in ed.successors(block) {
            if !reached.contains(&successor) {
                reached.push(successor);
            }
            if reached.len() > MAX_CLEANUP {
                return false;
            }
        }
    }
    true
}

/// What uses a slot's memory, besides `copy` and the markers, if those are few and each has a plain address.
fn accesses(ed: &Editor<'_>, slot: InstId, copy: InstId) -> Option<SmallVec<[InstId; 8]>> {
    let (mut found, mut pointers) = (SmallVec::new(), SmallVec::<[InstId; 8]>::from_slice(&[slot]));
    let mut allowance = MAX_USES;
    while let Some(pointer) = pointers.pop() {
        allowance = allowance.checked_sub(ed.use_count(pointer))?;
        for user in ed.users(pointer).filter(|&user| user != copy && !is_marker(ed, user)) {
            match ed[user].op {
                Op::Gep(_) => pointers.push(user),
                Op::Phi | Op::Select | Op::ICmp(_) => return None,
                _ => found.push(user),
            }
        }
    }
    Some(found)
}
