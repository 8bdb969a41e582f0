//! Loop-invariant code motion: hoists what every iteration would compute alike, and keeps in a register what an
//! innermost loop loads and stores at one address.
//!
//! Only the few innermost levels of a nest are visited, and a loop's accesses are compared up to a cap, so it is linear.

use ir::flow::{DomTree, LoopId};
use ir::{BlockId, IdVec, InstId, MdKind, Op, Type, Value};
use smallvec::SmallVec;

use super::{Loop, has_cycle, is_movable};
use crate::memory::{Alias, Place, Promote, is_dereferenceable, is_immutable};
use crate::{Change, Editor, Use};

const MAX_HEIGHT: u8 = 4;
/// In a loop with more writes than this, only what nothing can change is loaded ahead.
const MAX_WRITES: usize = 48;
/// In a loop with more blocks than this, a block that not every iteration runs may well be rare.
const MAX_UNIFORM_BLOCKS: usize = 12;
const MAX_PROMOTED: usize = 6;

#[derive(Default)]
pub struct Licm {
    alias: Alias,
    promote: Promote,
    heights: IdVec<LoopId, u8>,
    /// Of the present loop.
    writes: Vec<InstId>,
    reads: Vec<InstId>,
    exits: Vec<Use>,
    latches: SmallVec<[BlockId; 2]>,
    /// Each instruction goes on to the next, and no inner loop may spin.
    runs_through: bool,
    slots: Vec<(InstId, Type)>,
}

impl Licm {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        if !has_cycle(ed) || !ed.has_fuel() {
            return;
        }
        let forest = ed.loops();
        Loop::all(ed, &forest).for_each(|this| this.add_preheader(ed));
        drop(forest);
        let (forest, tree) = (ed.loops(), ed.dominators());
        self.alias.reset(ed);
        self.heights.reset(forest.loops.len(), 0);
        let all = Loop::all(ed, &forest);
        let mut innermost = Vec::new();
        for this in all {
            let height = self.heights[this.id];
            if let Some(parent) = forest.loops[this.id].parent {
                self.heights[parent] = self.heights[parent].max(height.saturating_add(1));
            }
            if let Some(jump) = this.entering_jump(ed).filter(|_| height < MAX_HEIGHT) {
                self.survey(ed, this);
                self.hoist(ed, &tree, this, jump);
                innermost.extend((height == 0 && self.runs_through).then_some(this));
            }
        }
        // This splits edges, so it comes last.
        for this in innermost {
            self.survey(ed, this);
            self.keep_in_registers(ed, &tree, this);
        }
        drop((forest, tree));
        self.promote.promote(ed, &self.slots);
        self.slots.clear();
    }

    fn survey(&mut self, ed: &Editor<'_>, this: Loop<'_>) {
        self.writes.clear();
        self.reads.clear();
        self.exits.clear();
        self.latches = this.latches(ed);
        self.runs_through = self.heights[this.id] == 0;
        for &block in this.blocks() {
            for id in ed.insts(block).filter(|&id| !ed[id].op.is_pure()) {
                let effects = ed.memory_effects(id);
                if effects.may_write() {
                    self.writes.push(id);
                } else if effects.may_read() {
                    self.reads.push(id);
                }
                self.runs_through = self.runs_through && ed.always_continues(id);
            }
            let user = ed.terminator(block);
            let leaves = |&index: &usize| ed.operand(user, index).as_block().is_some_and(|to| !this.contains(to));
            self.exits.extend((0..ed.operands(user).len()).filter(leaves).map(|index| Use { user, index }));
        }
    }

    fn is_in_every_iteration(&self, tree: &DomTree, block: BlockId) -> bool {
        self.latches.len() <= 16 && self.latches.iter().all(|&latch| tree.dominates(block, latch))
    }

    /// Whether a block runs whenever the loop is entered.
    fn is_sure_to_run(&self, ed: &Editor<'_>, tree: &DomTree, block: BlockId) -> bool {
        self.runs_through
            && self.exits.len() <= 16
            && self.is_in_every_iteration(tree, block)
            && self.exits.iter().all(|exit| tree.dominates(block, ed.block(exit.user)))
    }

    fn hoist(&mut self, ed: &mut Editor<'_>, tree: &DomTree, this: Loop<'_>, jump: InstId) {
        for &block in this.blocks().iter().filter(|&&block| this.forest.innermost(block) == Some(this.id)) {
            if this.blocks().len() > MAX_UNIFORM_BLOCKS && !self.is_in_every_iteration(tree, block) {
                continue;
            }
            let mut is_sure = block == this.header || self.is_sure_to_run(ed, tree, block);
            ed.for_each_in(block, |ed, id| {
                if ed.operands(id).iter().all(|&operand| this.is_invariant(ed, operand))
                    && self.may_hoist(ed, id, is_sure)
                    && ed.spend_fuel()
                {
                    ed.move_before(id, jump);
                    if !is_sure {
                        ed.weaken(id, Change::Speculated);
                    }
                } else {
                    is_sure = is_sure && ed.always_continues(id);
                }
            });
        }
    }

    fn may_hoist(&mut self, ed: &Editor<'_>, id: InstId, is_sure: bool) -> bool {
        let Op::Load(access) = ed[id].op else { return ed.is_speculatable(id) || (is_sure && ed[id].op.is_pure()) };
        let place = Place::of(ed, id);
        let is_safe = is_sure || is_dereferenceable(ed, ed.operand(id, 0), place.size, access.align);
        let is_fixed = is_immutable(ed, place.object) || ed.notes.attachment(id, MdKind::INVARIANT_LOAD).is_some();
        let is_left_alone = |own: &mut Self| {
            own.writes.len() <= MAX_WRITES && !own.writes.iter().any(|&write| own.alias.may_write(ed, write, &place))
        };
        ed.is_simple(id) && is_safe && (is_fixed || is_left_alone(self))
    }

    /// Moves each address that the loop is sure to store to into a stack slot, which is promoted afterwards.
    fn keep_in_registers(&mut self, ed: &mut Editor<'_>, tree: &DomTree, this: Loop<'_>) {
        let may_store_on_exit = self.exits.len() <= 4 && self.exits.iter().all(|&exit| is_movable(ed, exit));
        let Some(jump) = this
            .entering_jump(ed)
            .filter(|_| may_store_on_exit && self.writes.len() + self.reads.len() <= 2 * MAX_WRITES)
        else {
            return;
        };
        let mut kept = SmallVec::<[(InstId, Value, ir::Align); MAX_PROMOTED]>::new();
        for index in 0..self.writes.len() {
            let store = self.writes[index];
            let (Op::Store(access), &[value, pointer]) = (ed[store].op, ed.operands(store)) else { continue };
            let ty = ed.ty(value);
            let is_done = kept.iter().any(|kept| pointer == kept.0.into());
            if is_done
                || kept.len() == MAX_PROMOTED
                || !ty.is_scalar()
                || !this.is_invariant(ed, pointer)
                || !self.is_sure_to_run(ed, tree, ed.block(store))
            {
                continue;
            }
            let Some(accesses) = self.sole_accesses(ed, store, ty).filter(|_| ed.spend_fuel()) else { continue };
            let slot = ed.new_slot(ty, access.align);
            let first = ed.new_load(jump, ty, pointer, access.align);
            ed.set_flags(first, ir::Flags::BYTEWISE);
            ed.new_store(jump, first.into(), slot.into(), access.align);
            accesses.into_iter().for_each(|id| ed.set_operand(id, ed.operands(id).len() - 1, slot.into()));
            kept.push((slot, pointer, access.align));
            self.slots.push((slot, ty));
        }
        for exit in self.exits.iter().filter(|_| !kept.is_empty()) {
            let landing = ed.split_edge(exit.user, exit.index);
            let next = ed.terminator(landing);
            for (&(slot, pointer, align), &(_, ty)) in kept.iter().zip(&self.slots[self.slots.len() - kept.len()..]) {
                let last = ed.new_load(next, ty, slot.into(), align);
                ed.new_store(next, last.into(), pointer, align);
            }
        }
    }

    /// The loop's plain accesses to just what a store writes, if nothing else in it may touch that.
    fn sole_accesses(&mut self, ed: &Editor<'_>, store: InstId, ty: Type) -> Option<SmallVec<[InstId; 4]>> {
        let place = Place::of(ed, store);
        // A store of another type may well be to the same bytes, which it retypes.
        let bytes = Place { tag: None, ..place };
        let mut accesses = SmallVec::new();
        for &id in self.writes.iter().chain(&self.reads) {
            let has_type = || ty == if ed[id].ty == Type::VOID { ed.ty(ed.operand(id, 0)) } else { ed[id].ty };
            if ed.is_simple(id) && Place::of(ed, id) == place && has_type() {
                accesses.push(id);
            } else if self.alias.may_write(ed, id, &bytes) || self.alias.may_read(ed, id, &place) {
                return None;
            }
        }
        Some(accesses)
    }
}
