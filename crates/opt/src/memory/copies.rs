//! Shortens chains of `memcpy`: a copy of a copy reads the original, a call whose result is only copied writes it where
//! it is to go, and a stack slot that takes over from another becomes that one.
//!
//! Keeps the control flow. The search back from each copy, and the uses of the slots that are merged, are capped.

use ir::attribute::Access;
use ir::flow::DomTree;
use ir::{AttrKind, BlockId, Id, InstId, Intrinsic, MdKind, Op};
use smallvec::SmallVec;

use super::{Alias, Place, Transfer, Usage, extent, is_marker, slot_type};
use crate::Editor;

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
            if self.shorten(ed, copy).is_none() {
                self.merge_slots(ed, copy);
            }
        }
    }

    fn shorten(&mut self, ed: &mut Editor<'_>, copy: InstId) -> Option<()> {
        let transfer = Transfer::of(ed, copy)?;
        let (source, target) =
            (Place::at(ed, transfer.source, transfer.len), Place::at(ed, transfer.target, transfer.len));
        let writer = self.find_writer(ed, copy, &source)?;
        if is_marker(ed, writer) {
            return (ed.operand(writer, 1) == source.object && ed.spend_fuel()).then(|| ed.erase(copy));
        }
        let Some(first) = Transfer::of(ed, writer) else {
            return self.write_in_place(ed, writer, copy, &source, &target);
        };
        let offset = Place::at(ed, first.target, first.len).holds(&source)?;
        let (kind, from) = if first.is_copy() {
            let whole = Place::at(ed, first.source, first.len);
            let original = Place { offset: whole.offset.wrapping_add(offset as i64), size: source.size, ..whole };
            let is_disturbed = self.between.iter().chain([&writer]).any(|&id| self.alias.may_write(ed, id, &original));
            (!is_disturbed && !self.alias.may_overlap(ed, &original, &target) && ed.spend_fuel()).then_some(())?;
            (Intrinsic::Memcpy, ed.new_offset(copy, first.source, offset as i64))
        } else {
            ed.spend_fuel().then_some((Intrinsic::Memset, first.source))?
        };
        let shorter = ed.new_transfer(copy, kind, transfer.target, from, ed.operand(copy, 3));
        ed.erase(copy);
        if kind == Intrinsic::Memcpy {
            self.merge_slots(ed, shorter);
        }
        Some(())
    }

    /// The last instruction before `copy` that may write to `place`, as far back as there is only one way.
    fn find_writer(&mut self, ed: &Editor<'_>, copy: InstId, place: &Place) -> Option<InstId> {
        self.between.clear();
        let before = |&id: &InstId| ed.prev(id).or_else(|| ed.last(ed.only_predecessor(ed.block(id))?));
        for id in std::iter::successors(Some(copy), before).skip(1).take(MAX_SCAN).filter(|&id| !ed[id].op.is_pure()) {
            if self.alias.may_write(ed, id, place) {
                return Some(id);
            }
            self.between.push(id);
        }
        None
    }

    /// Has a call fill the copy's target instead of a stack slot that serves nothing else.
    fn write_in_place(
        &mut self,
        ed: &mut Editor<'_>,
        call: InstId,
        copy: InstId,
        source: &Place,
        target: &Place,
    ) -> Option<()> {
        let slot = source.base.as_local().filter(|_| source.offset == 0 && ed[call].op.call().is_some())?;
        let (size, align) = extent(ed, source.base).filter(|_| slot_type(ed, slot).is_some())?;
        if self.has_second_returns || (may_retype(ed, copy) && may_bring_tags(ed, call)) {
            return None;
        }
        let serves_only_them = ed
            .users(slot)
            .take(MAX_USES + 1)
            .enumerate()
            .all(|(count, user)| count < MAX_USES && ([call, copy].contains(&user) || is_marker(ed, user)));
        (size == source.size
            && serves_only_them
            && ed.intrinsic(call).is_none()
            && Usage::of(ed, slot).is_some_and(|usage| !usage.compared))
        .then_some(())?;
        // The slot must hold nothing when the call starts.
        let between = std::mem::take(&mut self.between);
        let is_fresh = self
            .find_writer(ed, call, source)
            .is_some_and(|writer| is_marker(ed, writer) && ed.operand(writer, 1) == source.base);
        self.between = between;

        // Nothing may see the target written early: not the call, nor what follows it, nor any path that leaves.
        let (room, target_align) = extent(ed, target.base)?;
        let start = u64::try_from(target.offset).ok().filter(|start| start.saturating_add(size) <= room)?;
        let (object, op) = ed.def(target.base)?;
        let is_straight = self.between.iter().chain([&call]).all(|&id| !ed[id].op.is_terminator());
        let is_unseen = match op {
            Op::Param => {
                let has = |kind| ed.module.attrs.param(ed.own_attrs(), object.index()).has(kind);
                let leaves_by_unwinding = |&id: &InstId| match ed[id].op {
                    Op::Invoke(_) => ed.successors(ed.block(id)).nth(1).is_some_and(|pad| never_returns_from(ed, pad)),
                    Op::LandingPad(_) => false,
                    op => op == Op::Br || !op.is_terminator(),
                };
                let mut way = self.between.iter().chain([&call]);
                let may_be_jumped_over =
                    ed.module.attrs.is_used(AttrKind::ReturnsTwice) && !way.clone().all(|&id| ed.will_return(id));
                has(AttrKind::DeadOnUnwind)
                    && has(AttrKind::Writable)
                    && has(AttrKind::NoAlias)
                    && !may_be_jumped_over
                    && (is_straight || (way.all(leaves_by_unwinding) && self.is_never_read(ed, object)))
            }
            _ => is_straight && slot_type(ed, object).is_some(),
        };
        let is_touched =
            self.between.iter().chain([&call]).any(|&id| self.alias.may_access(ed, id, target, Access::all()));
        (is_fresh
            && is_unseen
            && !is_touched
            && target_align.at_offset(start) >= align
            && ed[object].ty == ed[slot].ty
            && ed.spend_fuel())
        .then_some(())?;

        if op != Op::Param {
            ed.move_to_top(object);
        }
        let pointer = ed.new_offset(call, target.base, target.offset);
        for index in 1..ed.operands(call).len() {
            if ed.operand(call, index) == source.base {
                ed.set_operand(call, index, pointer);
            }
        }
        ed.erase(copy);
        Some(())
    }

    /// Whether a parameter is only handed to calls as the place for their result, or written.
    fn is_never_read(&self, ed: &Editor<'_>, param: InstId) -> bool {
        ed.use_count(param) <= MAX_USES && Usage::of(ed, param).is_some_and(|usage| !usage.read)
    }

    /// Makes one slot of two, if all uses of the first come before the copy and all uses of the second after it.
    fn merge_slots(&mut self, ed: &mut Editor<'_>, copy: InstId) -> Option<()> {
        let transfer = Transfer::of(ed, copy)?;
        let [first, second] = [transfer.source.as_local()?, transfer.target.as_local()?];
        let [(size, align), (second_size, second_align)] =
            [first, second].map(|slot| slot_type(ed, slot).and(extent(ed, slot.into())).unwrap_or_default());
        (first != second
            && size > 0
            && [Some(size); 2] == [transfer.len, Some(second_size)]
            && ed[first].ty == ed[second].ty)
            .then_some(())?;
        let (earlier, later) = (accesses(ed, first, copy)?, accesses(ed, second, copy)?);
        let may_bring_tags = |accesses: &[InstId]| accesses.iter().any(|&id| may_bring_tags(ed, id));
        if self.has_second_returns || (may_retype(ed, copy) && may_bring_tags(&earlier) && may_bring_tags(&later)) {
            return None;
        }
        // Their addresses differ now, and something might notice if they stopped.
        (!(Usage::of(ed, first)?.compared & Usage::of(ed, second)?.compared)).then_some(())?;
        let (cfg, tree) = (ed.cfg(), ed.dominators());
        let block = ed.block(copy);
        let comes_first = |id| {
            if ed.block(id) == block {
                precedes(ed, &tree, id, copy)
            } else {
                cfg.rpo_index(ed.block(id)) < cfg.rpo_index(block)
            }
        };
        (cfg.is_reachable(block)
            && earlier.iter().all(|&id| comes_first(id))
            && later.iter().all(|&id| precedes(ed, &tree, copy, id)))
        .then_some(())?;

        // In a loop, the first slot must not count on keeping what it held.
        let is_start = |&id: &InstId| ed.intrinsic(id) == Some(Intrinsic::LifetimeStart);
        let starts: SmallVec<[_; 2]> = ed.users(first).filter(is_start).collect();
        let is_renewed = |start: InstId| {
            let from = cfg.rpo_index(ed.block(start));
            // No edge from after the copy may lead back to between the start and the copy.
            let span =
                cfg.rpo().get(from as usize + 1..=cfg.rpo_index(block) as usize).filter(|span| span.len() <= MAX_SCAN);
            let stays_before =
                |&to: &BlockId| cfg.predecessors(to).iter().all(|&source| cfg.rpo_index(source) < cfg.rpo_index(block));
            earlier.iter().chain([&copy]).all(|&id| precedes(ed, &tree, start, id))
                && span.is_some_and(|span| span.iter().all(stays_before))
        };
        (matches!(starts[..], [start] if is_renewed(start)) && ed.spend_fuel()).then_some(())?;

        let markers = ed.users(first).chain(ed.users(second)).filter(|&id| is_marker(ed, id) && id != starts[0]);
        let ends_second = |id| {
            ed.operand(id, 1) == second.into()
                && ed.intrinsic(id) == Some(Intrinsic::LifetimeEnd)
                && precedes(ed, &tree, copy, id)
        };
        markers
            .filter(|&id| !ends_second(id))
            .chain([copy])
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| ed.erase(id));
        for id in earlier.into_iter().chain(later) {
            ed.forget_type(id);
        }
        let Op::Alloca(ty, _, kind) = ed[first].op else { return None };
        ed.set_op(first, Op::Alloca(ty, align.max(second_align), kind));
        ed.move_to_top(first);
        ed.replace(second, first.into());
        Some(())
    }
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

/// Whether `a` is sure to have run before `b`. In one block, it looks only so far.
fn precedes(ed: &Editor<'_>, tree: &DomTree, a: InstId, b: InstId) -> bool {
    if ed.block(a) != ed.block(b) {
        return tree.dominates(ed.block(a), ed.block(b));
    }
    std::iter::successors(ed.next(a), |&id| ed.next(id)).take(2 * MAX_SCAN).any(|id| id == b)
}
