//! Which stack slots of a coroutine move to its frame, and which of those can share a place.
//!
//! A slot moves if it is alive at a suspension, and code that runs after one may use it.

use ir::view::Store;
use ir::{Align, AttrKind, BlockId, Id, InstId, Intrinsic, MdKind, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::resumed::Resumed;
use super::step::{self, Step};
use super::suspend::Coroutine;
use crate::Editor;
use crate::memory::is_marker;

/// How far all lifetimes together are followed to find what they overlap, for each instruction.
const STEPS_PER_INSTRUCTION: usize = 64;

pub struct Slot {
    /// An `alloca`, or a `byval` parameter.
    pub id: InstId,
    pub size: u64,
    pub align: Align,
    /// The slots whose lifetimes start within its own. `None` if it is to share with no other.
    pub overlaps: Option<Vec<InstId>>,
}

/// Everything that a coroutine has on the stack from its start.
pub fn all<'e>(ed: &'e Editor<'_>) -> impl Iterator<Item = InstId> + 'e {
    let by_value = ed.params().filter(|&param| passed_type(ed, param).is_some());
    by_value.chain(ed.insts(ed.entry()).filter(|&id| ed.is_static_alloca(id)))
}

fn passed_type(ed: &Editor<'_>, param: InstId) -> Option<Type> {
    ed.module.attrs.param(ed.own_attrs(), param.index()).ty(AttrKind::ByVal)
}

/// `spilled` are the values that live across a suspension, in order.
pub fn for_frame(ed: &Editor<'_>, coroutine: &Coroutine, resumed: &Resumed<'_>, spilled: &[InstId]) -> Vec<Slot> {
    let mut lifetimes = Lifetimes::new(ed, coroutine);
    let after_end = blocks_after_end(ed, coroutine);
    let mut slots = Vec::new();
    for &id in &coroutine.slots {
        let uses = Uses::of(ed, coroutine, id, resumed, spilled, &after_end);
        let is_fixed = Some(id) == coroutine.promise || id == coroutine.state.0;
        // The runtime finds a handler's variable on the stack.
        let stays = ed.notes.attachment(id, MdKind::CORO_OUTSIDE_FRAME).is_some()
            || ed.users(id).any(|user| ed[user].op == Op::CatchPad);
        // The caller's copy of an argument is only there to be moved from, and the ramp's result is read at its end.
        let is_for_ramp = ed[id].op == Op::Param || uses.are_after_end;
        let may_be_used = uses.are_resumed || uses.cross || (uses.escape && !is_for_ramp);
        if !is_fixed && (stays || !may_be_used) {
            continue;
        }
        let (is_alive, overlaps) = if is_fixed { (true, None) } else { lifetimes.follow(id) };
        if is_alive || uses.cross {
            let (size, align) = extent(ed, id);
            let overlaps = if uses.are_early { None } else { overlaps };
            slots.push(Slot { id, size, align, overlaps });
        }
    }
    slots
}

fn extent(ed: &Editor<'_>, slot: InstId) -> (u64, Align) {
    let types = &ed.module.types;
    if let Op::Alloca(ty, align, _) = ed[slot].op {
        return (types.size_of(ty) * ed.module.as_u64(ed.operand(slot, 0)).unwrap_or(1), align);
    }
    let ty = passed_type(ed, slot).expect("a slot is an `alloca` or a `byval` parameter");
    let stated = ed.module.attrs.param(ed.own_attrs(), slot.index()).int(AttrKind::Align).and_then(Align::from_bytes);
    (types.size_of(ty), stated.unwrap_or(types.align_of(ty)))
}

fn blocks_after_end(ed: &Editor<'_>, coroutine: &Coroutine) -> FxHashSet<BlockId> {
    let ends = coroutine.steps.iter().filter(|&&(id, step)| step == Step::End && !step::is_unwinding(ed, id));
    let mut pending = Vec::from_iter(ends.flat_map(|&(end, _)| ed.successors(ed.block(end))));
    let mut blocks = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if blocks.insert(block) {
            pending.extend(ed.successors(block));
        }
    }
    blocks
}

/// The uses of a slot's address, and of all that is computed from it.
#[derive(Default)]
struct Uses {
    /// Some go where they cannot be followed.
    escape: bool,
    /// Some such address lives across a suspension.
    cross: bool,
    are_early: bool,
    are_resumed: bool,
    are_after_end: bool,
}

impl Uses {
    fn of(
        ed: &Editor<'_>,
        coroutine: &Coroutine,
        slot: InstId,
        resumed: &Resumed<'_>,
        spilled: &[InstId],
        after_end: &FxHashSet<BlockId>,
    ) -> Self {
        let (mut uses, mut pending, mut seen) = (Self::default(), vec![slot], FxHashSet::default());
        while let Some(address) = pending.pop() {
            uses.cross |= spilled.binary_search_by_key(&address.index(), |id| id.index()).is_ok();
            for at in ed.uses(address).filter(|at| !is_marker(ed, at.user)) {
                let block = ed.incoming_block(at).unwrap_or(ed.block(at.user));
                uses.are_early |= coroutine.is_before_frame(block);
                uses.are_resumed |= resumed.reaches(block);
                uses.are_after_end |= after_end.contains(&block);
                match ed[at.user].op {
                    Op::Gep(_) | Op::Bitcast | Op::Freeze | Op::Phi | Op::Select => {
                        if seen.insert(at.user) {
                            pending.push(at.user);
                        }
                    }
                    Op::Load(_) | Op::ICmp(_) => {}
                    Op::Store(_) => uses.escape |= at.index != Store::POINTER,
                    _ => {
                        uses.escape |= !matches!(
                            ed.intrinsic(at.user),
                            Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset)
                        );
                    }
                }
            }
        }
        uses
    }
}

struct Lifetimes<'e, 'm> {
    ed: &'e Editor<'m>,
    /// The markers of each block, in order.
    markers: FxHashMap<BlockId, Vec<InstId>>,
    /// The blocks that a suspension ends.
    suspending: FxHashSet<BlockId>,
    budget: usize,
}

impl<'e, 'm> Lifetimes<'e, 'm> {
    fn new(ed: &'e Editor<'m>, coroutine: &Coroutine) -> Self {
        let mut markers = FxHashMap::<_, Vec<_>>::default();
        for id in ed.all_insts().filter(|&id| is_marker(ed, id)) {
            markers.entry(ed.block(id)).or_default().push(id);
        }
        let suspending = coroutine.suspensions.iter().map(|suspension| ed.block(suspension.id)).collect();
        Self { ed, markers, suspending, budget: STEPS_PER_INSTRUCTION * ed.inst_capacity() }
    }

    /// Whether a slot is alive at some suspension, and the slots that start while it is alive.
    fn follow(&mut self, slot: InstId) -> (bool, Option<Vec<InstId>>) {
        let ed = self.ed;
        let is_start = |marker| ed.intrinsic(marker) == Some(Intrinsic::LifetimeStart);
        let mut pending =
            Vec::from_iter(ed.users(slot).filter(|&user| is_start(user)).map(|start| (ed.block(start), Some(start))));
        if pending.is_empty() {
            return (true, None);
        }
        let (mut is_alive, mut overlaps, mut seen) = (false, Vec::new(), FxHashSet::default());
        'paths: while let Some((block, start)) = pending.pop() {
            let markers = self.markers.get(&block).map_or(&[][..], Vec::as_slice);
            let Some(left) = self.budget.checked_sub(1 + markers.len()) else { return (true, None) };
            self.budget = left;
            for &marker in markers.iter().skip_while(|&&marker| start.is_some_and(|start| start != marker)) {
                match ed.marked_object(marker).as_local() {
                    Some(marked) if marked == slot && !is_start(marker) => continue 'paths,
                    Some(marked) if marked != slot && is_start(marker) => overlaps.push(marked),
                    _ => {}
                }
            }
            is_alive |= self.suspending.contains(&block);
            pending.extend(ed.successors(block).filter(|&next| seen.insert(next)).map(|next| (next, None)));
        }
        (is_alive, Some(overlaps))
    }
}
