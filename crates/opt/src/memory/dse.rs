//! Dead-store elimination: removes a write that is overwritten, or whose stack slot dies, before anything can read it.
//!
//! One walk backwards carries a few doomed locations up forward edges.
//!
//! Needs the order of the blocks, and keeps the control flow. Linear.

use std::ops::Range;

use ir::attribute::MemoryEffects;
use ir::{BlockId, IdVec, InstId, Intrinsic, Op, Value};

use super::{Alias, Location, Transfer, Usage, is_marker, slot_type};
use crate::Editor;

const MAX_DOOMED: usize = 16;

#[derive(Default)]
pub struct Dse {
    alias: Alias,
    /// The locations whose present contents nothing will read.
    doomed: Vec<Location>,
    /// The same at the start of each block that has had its turn.
    at_start: IdVec<BlockId, Range<usize>>,
    saved: Vec<Location>,
}

impl Dse {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let slots: Vec<_> = ed.insts(ed.entry()).filter(|&id| slot_type(ed, id).is_some()).collect();
        for &slot in slots.iter() {
            remove_if_unread(ed, slot);
        }
        self.alias.reset(ed);
        self.saved.clear();
        self.at_start.reset(ed.block_capacity(), 0..0);
        for &block in ed.cfg().rpo().iter().rev() {
            self.start_at_end(ed, block, &slots);
            let mut next = ed.last(block);
            while let Some(id) = next {
                next = ed.prev(id);
                if !ed[id].op.is_pure() {
                    self.visit(ed, id);
                }
            }
            // A location whose base this block computes has another address before it.
            let is_older =
                |location: &&Location| location.base.as_local().is_none_or(|id| ed.block_of(id) != Some(block));
            let start = self.saved.len();
            self.saved.extend(self.doomed.iter().filter(is_older));
            self.at_start[block] = start..self.saved.len();
        }
    }

    fn start_at_end(&mut self, ed: &Editor<'_>, block: BlockId, slots: &[InstId]) {
        self.doomed.clear();
        let mut successors = ed.successors(block).map(|successor| &self.saved[self.at_start[successor].clone()]);
        if let Some(first) = successors.next() {
            let is_doomed_on =
                |path: &[Location], location: &Location| path.iter().any(|other| other.holds(location).is_some());
            self.doomed
                .extend(first.iter().filter(|location| successors.clone().all(|path| is_doomed_on(path, location))));
            if let (Some(second), None) = (successors.next(), successors.next()) {
                let smaller =
                    second.iter().filter(|location| is_doomed_on(first, location) && !first.contains(location));
                self.doomed.extend(smaller.take(MAX_DOOMED - self.doomed.len()));
            }
        } else if ed[ed.terminator(block)].op == Op::Ret {
            self.doomed.extend(slots.iter().take(MAX_DOOMED / 2).filter_map(|&slot| whole_slot(ed, slot.into())));
        }
    }

    fn visit(&mut self, ed: &mut Editor<'_>, id: InstId) {
        let written = match ed[id].op {
            Op::Store(_) if ed.is_simple(id) => Some(Location { tag: None, ..Location::of(ed, id) }),
            Op::Call(_) if is_marker(ed, id) => {
                if ed.intrinsic(id) == Some(Intrinsic::LifetimeEnd)
                    && let Some(slot) = whole_slot(ed, ed.marked_object(id))
                {
                    self.doom(slot);
                }
                return;
            }
            _ => Transfer::of(ed, id).map(|transfer| Location::at(ed, transfer.target, transfer.len)),
        };
        if let Some(written) = written {
            if self.doomed.iter().any(|location| location.holds(&written).is_some()) && ed.spend_fuel() {
                return ed.erase(id);
            }
            self.doom(written);
        }
        if !self.doomed.is_empty() && !matches!(ed[id].op, Op::Store(_) if written.is_some()) {
            // Whoever gets control instead of the next instruction can see all but this frame.
            if !ed.always_continues(id) {
                self.doomed.retain(|location| matches!(ed.def(location.object), Some((_, Op::Alloca(..)))));
            }
            if ed.memory_effects(id) != MemoryEffects::NONE || ed[id].op.call().is_some() {
                self.doomed.retain(|location| !self.alias.may_read(ed, id, location));
            }
        }
    }

    fn doom(&mut self, location: Location) {
        if self.doomed.len() == MAX_DOOMED {
            self.doomed.remove(0);
        }
        if location.is_bounded() {
            self.doomed.push(location);
        }
    }
}

fn whole_slot(ed: &Editor<'_>, pointer: Value) -> Option<Location> {
    let ty = slot_type(ed, pointer.as_local()?)?;
    Some(Location::at(ed, pointer, Some(ed.module.types.layout(ty).filter(|layout| !layout.scalable)?.size)))
}

/// Removes a slot that is only written.
fn remove_if_unread(ed: &mut Editor<'_>, slot: InstId) {
    if Usage::of(ed, slot).is_none_or(|usage| usage.read || usage.compared) {
        return;
    }
    let (mut web, mut visited) = (vec![slot], 0);
    while let Some(&id) = web.get(visited) {
        visited += 1;
        web.extend(ed.users(id));
        let is_write = matches!(ed[id].op, Op::Store(_)) || Transfer::of(ed, id).is_some() || is_marker(ed, id);
        if !is_write && !matches!(ed[id].op, Op::Gep(_) | Op::Alloca(..)) {
            return;
        }
    }
    if ed.spend_fuel() {
        for id in web.into_iter().rev() {
            ed.erase(id);
        }
    }
}
