//! Loop-invariant code motion: hoists what every iteration would compute or read alike, and keeps in a register what an
//! innermost loop loads and stores at one address.
//!
//! Needs the loops and the dominator tree, and keeps neither: it adds preheaders and splits exits. Only the few
//! innermost levels of a nest are visited, and a loop's accesses are compared up to a cap, so it is linear.

use ir::attribute::{MemoryEffects, MemoryLocation};
use ir::flow::{DomTree, LoopId};
use ir::{Align, BlockId, Builder, IdVec, InstId, MdKind, ScopeSet, Type, Value};
use smallvec::SmallVec;

use super::{Loop, Loops, is_movable};
use crate::control::remove_trivial_phi;
use crate::memory::{Alias, Location, Promote, is_dereferenceable, is_immutable, split_offset};
use crate::{Change, Editor, Pass, Use};

/// How many levels of a nest are visited, from the innermost out.
const MAX_HEIGHT: u8 = 4;
/// In a loop with more writes than this, only what nothing can change is loaded ahead.
const MAX_WRITES: usize = 48;
/// In a loop with more blocks than this, a block that not every iteration runs may well be rare.
const MAX_UNIFORM_BLOCKS: usize = 12;
/// In a loop with more latches or more exits than this, no block but the header is taken to be sure to run.
const MAX_EDGES: usize = 16;
/// The most addresses that one loop keeps in registers.
const MAX_PROMOTED: usize = 6;
/// Each exit gets a store to each of those addresses, so a loop with more exits than this keeps none.
const MAX_STORING_EXITS: usize = 4;
/// Nor does one with more loads and stores than this.
const MAX_ACCESSES: usize = 2 * MAX_WRITES;
/// How far back a hoisted load looks for its like.
const MAX_LOOK_BACK: usize = 24;

/// An address whose contents a loop keeps in a stack slot, until that is promoted.
struct Promoted {
    pointer: Value,
    slot: InstId,
    ty: Type,
    align: Align,
}

#[derive(Default)]
pub struct Licm {
    alias: Alias,
    promote: Promote,
    heights: IdVec<LoopId, u8>,
    /// Of the present loop.
    writes: Vec<InstId>,
    reads: Vec<InstId>,
    exits: SmallVec<[Use; 4]>,
    latches: SmallVec<[BlockId; 2]>,
    /// Each instruction goes on to the next, and no inner loop may spin.
    runs_through: bool,
    /// The alias scopes that hold across its iterations.
    scopes: ScopeSet,
    slots: Vec<(InstId, Type)>,
}

impl Licm {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Some(loops) = Loops::with_preheaders(ed) else { return };
        self.alias.reset(ed);
        self.heights.reset(loops.all().len(), 0);
        let mut innermost = Vec::new();
        for this in loops.all() {
            let height = self.heights[this.id];
            if let Some(parent) = this.forest.loops[this.id].parent {
                self.heights[parent] = self.heights[parent].max(height.saturating_add(1));
            }
            if height < MAX_HEIGHT
                && this.is_due(ed)
                && let Some(jump) = this.entering_jump(ed)
            {
                self.survey(ed, this);
                self.hoist(ed, this.tree, this, jump);
                if height == 0 && self.runs_through {
                    innermost.push(this);
                }
            }
        }
        // This splits edges, so it comes last.
        for this in innermost {
            self.survey(ed, this);
            self.keep_in_registers(ed, this.tree, this);
        }
        drop(loops);
        self.promote.promote(ed, &self.slots);
        self.slots.clear();
    }

    fn survey(&mut self, ed: &Editor<'_>, this: Loop<'_>) {
        self.writes.clear();
        self.reads.clear();
        self.exits = this.exits(ed);
        self.latches = this.latches(ed);
        self.scopes = ed.scopes_throughout(this.blocks());
        self.runs_through = self.heights[this.id] == 0 && this.has_no_inner_cycle(ed);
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
        }
    }

    fn is_in_every_iteration(&self, tree: &DomTree, block: BlockId) -> bool {
        self.latches.len() <= MAX_EDGES && self.latches.iter().all(|&latch| tree.dominates(block, latch))
    }

    /// Whether a block runs whenever the loop is entered.
    fn is_sure_to_run(&self, ed: &Editor<'_>, tree: &DomTree, block: BlockId) -> bool {
        self.runs_through
            && self.exits.len() <= MAX_EDGES
            && self.is_in_every_iteration(tree, block)
            && self.exits.iter().all(|exit| tree.dominates(block, ed.block(exit.user)))
    }

    fn hoist(&mut self, ed: &mut Editor<'_>, tree: &DomTree, this: Loop<'_>, jump: InstId) {
        for block in this.own_blocks() {
            if this.blocks().len() > MAX_UNIFORM_BLOCKS && !self.is_in_every_iteration(tree, block) {
                continue;
            }
            let mut is_sure = block == this.header || self.is_sure_to_run(ed, tree, block);
            ed.for_each_in(block, |ed, id| {
                if ed.operands(id).iter().all(|&operand| this.is_invariant(ed, operand))
                    && self.may_hoist(ed, id, is_sure)
                    && ed.spend_fuel()
                {
                    if ed[id].op.call().is_some() && ed.may_read(id) {
                        this.explain(ed, Pass::Licm, || "hoisted a call that only reads".to_owned());
                    }
                    ed.move_keeping_scopes(id, jump, self.scopes);
                    if !is_sure {
                        ed.weaken(id, Change::Speculated);
                    }
                    // Rotation has copied the test of a loop to its guard, with the load of the bound.
                    if let Some(earlier) = same_load_before(ed, id) {
                        ed.merge(earlier, id);
                        ed.replace(id, earlier.into());
                    }
                } else {
                    is_sure = is_sure && ed.always_continues(id);
                }
            });
        }
        ed.for_each_phi(this.header, remove_trivial_phi);
    }

    fn may_hoist(&mut self, ed: &Editor<'_>, id: InstId, is_sure: bool) -> bool {
        let Some(load) = ed.as_load(id) else {
            return ed.is_speculatable(id) || (is_sure && (ed[id].op.is_pure() || self.gives_one_answer(ed, id)));
        };
        let location = Location::of(ed, id);
        let is_safe = is_sure || is_dereferenceable(ed, load.pointer, location.size, load.access.align);
        let is_fixed = is_immutable(ed, location.object) || ed.notes.attachment(id, MdKind::INVARIANT_LOAD).is_some();
        let is_left_alone = |own: &mut Self| {
            let may_change =
                |&write: &InstId| !ed.are_apart(write, id, own.scopes) && own.alias.may_write(ed, write, &location);
            own.writes.len() <= MAX_WRITES && !own.writes.iter().any(may_change)
        };
        ed.is_simple(id) && is_safe && (is_fixed || is_left_alone(self))
    }

    /// Whether an instruction is a call that only reads, and what the loop leaves alone.
    fn gives_one_answer(&mut self, ed: &Editor<'_>, call: InstId) -> bool {
        // If it never returns, it may as well do so a little sooner, as long as nothing before it could have been seen.
        let may_go_first = ed.will_return(call) || self.writes.is_empty();
        if !ed.is_repeatable_call(call) || ed.may_write(call) || ed.may_unwind(call) || !may_go_first {
            return false;
        }
        let effects = ed.memory_effects(call);
        if effects & MemoryEffects::only(MemoryLocation::Argument) != effects || self.writes.len() > MAX_WRITES {
            return self.writes.is_empty() || !effects.may_read();
        }
        ed.args(call).iter().all(|&argument| match ed.ty(argument) {
            ty if ty.is_ptr() => {
                let object = Location::at(ed, argument, None).whole_object();
                !self.writes.iter().any(|&write| self.alias.may_write(ed, write, &object))
            }
            ty => ty.is_scalar(),
        })
    }

    /// Moves each address that the loop is sure to store to into a stack slot, which is promoted afterwards.
    fn keep_in_registers(&mut self, ed: &mut Editor<'_>, tree: &DomTree, this: Loop<'_>) {
        let may_store_on_exit =
            self.exits.len() <= MAX_STORING_EXITS && self.exits.iter().all(|&exit| is_movable(ed, exit));
        if !may_store_on_exit || self.writes.len() + self.reads.len() > MAX_ACCESSES {
            return;
        }
        let Some(jump) = this.entering_jump(ed) else { return };
        let mut promoted = SmallVec::<[Promoted; MAX_PROMOTED]>::new();
        for index in 0..self.writes.len() {
            let id = self.writes[index];
            let Some(store) = ed.as_store(id) else { continue };
            let (pointer, ty, align) = (store.pointer, ed.ty(store.value), store.access.align);
            let is_done = promoted.iter().any(|earlier| pointer == earlier.slot.into());
            if is_done
                || promoted.len() == MAX_PROMOTED
                || !ty.is_scalar()
                || !this.is_invariant(ed, pointer)
                || !self.is_sure_to_run(ed, tree, ed.block(id))
            {
                continue;
            }
            let Some(accesses) = self.sole_accesses(ed, id, ty) else { continue };
            if !ed.spend_fuel() {
                continue;
            }
            let slot = ed.new_slot(ty, align);
            // A function that only writes may have promised so.
            if accesses.iter().any(|&access| ed.as_load(access).is_some()) {
                let b = ed.before(jump);
                b.store(b.load_bytewise(ty, pointer, align), slot.into(), align);
            }
            for access in accesses {
                ed.set_operand(access, ed.pointer_position(access), slot.into());
                ed.forget_scopes(access);
            }
            promoted.push(Promoted { pointer, slot, ty, align });
            self.slots.push((slot, ty));
        }
        if promoted.is_empty() {
            return;
        }
        for exit in &self.exits {
            let landing = ed.split_edge(exit.user, exit.index);
            let b = ed.before(ed.terminator(landing));
            for &Promoted { pointer, slot, ty, align } in &promoted {
                b.store(b.load(ty, slot.into(), align), pointer, align);
            }
        }
    }

    /// The loop's plain accesses to just what a store writes, if nothing else in it may touch that.
    fn sole_accesses(&mut self, ed: &Editor<'_>, store: InstId, ty: Type) -> Option<SmallVec<[InstId; 4]>> {
        let location = Location::of(ed, store);
        // A store of another type may well be to the same bytes, which it retypes.
        let bytes = Location { tag: None, ..location };
        let mut accesses = SmallVec::new();
        for &id in self.writes.iter().chain(&self.reads) {
            if ed.is_simple(id) && Location::of(ed, id) == location && ed.accessed_type(id) == ty {
                accesses.push(id);
            } else if !ed.are_apart(id, store, self.scopes)
                && (self.alias.may_write(ed, id, &bytes) || self.alias.may_read(ed, id, &location))
            {
                return None;
            }
        }
        Some(accesses)
    }
}

/// A load of the same, shortly before this one on the only way to it, with no write between the two.
fn same_load_before(ed: &Editor<'_>, load: InstId) -> Option<InstId> {
    ed.as_load(load)?;
    let previous = |&id: &InstId| ed.prev(id).or_else(|| ed.last(ed.only_predecessor(ed.block(id))?));
    let address = split_offset(ed, ed.accessed_pointer(load));
    let is_same = |&id: &InstId| {
        ed.as_load(id).is_some_and(|other| ed[id].ty == ed[load].ty && split_offset(ed, other.pointer) == address)
    };
    let earlier = std::iter::successors(previous(&load), previous).take(MAX_LOOK_BACK);
    earlier.take_while(|&id| id != load && !ed.may_write(id)).find(is_same).filter(|&id| ed.is_simple(id))
}
