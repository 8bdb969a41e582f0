//! The loops of a function, and the canonical form in which the model takes them.

use std::ops::Deref;
use std::sync::Arc;

use ir::flow::{DomTree, LoopForest, LoopId};
use ir::{BlockId, Flags, InstId, Op, Value};
use smallvec::SmallVec;

use crate::{Editor, Use, cost};

/// Whether a function has a cycle. It costs less than finding the loops.
pub fn has_cycle(ed: &mut Editor<'_>) -> bool {
    let cfg = ed.cfg();
    cfg.rpo()
        .iter()
        .any(|&block| cfg.predecessors(block).iter().any(|&from| cfg.rpo_index(from) >= cfg.rpo_index(block)))
}

/// The loops and the dominator tree, which a pass finds once and holds while it edits.
///
/// They survive its edits because of the order of the visit: a loop comes before those that enclose or precede it. All
/// that is known of a loop comes from its own blocks and from those that dominate it, and none of them has changed yet.
/// What comes round an enclosing loop is [unrepaired](Editor::is_unrepaired) if it has. A new block is in no loop, and neither dominates nor is dominated.
pub struct Loops {
    forest: Arc<LoopForest>,
    tree: Arc<DomTree>,
}

impl Loops {
    pub fn find(ed: &mut Editor<'_>) -> Self {
        Self { forest: ed.loops(), tree: ed.dominators() }
    }

    /// The same, once each loop has a preheader. Gives nothing if there is no loop, or no fuel.
    pub fn with_preheaders(ed: &mut Editor<'_>) -> Option<Self> {
        if !ed.has_fuel() {
            return None;
        }
        if !ed.has_preheaders() {
            if !has_cycle(ed) {
                return None;
            }
            for this in Self::find(ed).all() {
                this.add_preheader(ed);
            }
            ed.note_preheaders();
        }
        Some(Self::find(ed))
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop<'_>> + ExactSizeIterator {
        let (forest, tree) = (&*self.forest, &*self.tree);
        forest.loops.ids().map(move |id| Loop { forest, tree, id, header: forest.loops[id].header })
    }
}

#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub forest: &'a LoopForest,
    pub tree: &'a DomTree,
    pub id: LoopId,
    pub header: BlockId,
}

impl<'a> Loop<'a> {
    /// In reverse post-order, with those of the loops inside.
    pub fn blocks(self) -> &'a [BlockId] {
        self.forest.blocks(self.id)
    }

    /// The blocks that are in no inner loop.
    pub fn own_blocks(self) -> impl Iterator<Item = BlockId> + use<'a> {
        self.forest.own_blocks(self.id)
    }

    pub fn insts<'e>(self, ed: &'e Editor<'_>) -> impl Iterator<Item = InstId> + use<'a, 'e> {
        let f: &ir::Function = ed;
        self.blocks().iter().flat_map(move |&block| f.insts(block))
    }

    pub fn is_innermost(self) -> bool {
        self.blocks().iter().all(|&block| self.forest.innermost(block) == Some(self.id))
    }

    #[inline]
    pub fn contains(self, block: BlockId) -> bool {
        self.forest.contains(self.id, block)
    }

    #[inline]
    pub fn is_invariant(self, ed: &Editor<'_>, value: Value) -> bool {
        value.as_local().and_then(|id| ed.block_of(id)).is_none_or(|block| !self.contains(block))
    }

    pub fn is_used_after(self, ed: &Editor<'_>, id: InstId) -> bool {
        ed.users(id).any(|user| !self.contains(ed.block(user)))
    }

    /// The edges into the loop, if each can be sent elsewhere.
    pub fn entries(self, ed: &Editor<'_>) -> Option<SmallVec<[Use; 2]>> {
        let entries: SmallVec<_> =
            ed.edges_into(self.header).filter(|edge| !self.contains(ed.block(edge.user))).collect();
        (entries.iter().all(|&edge| is_movable(ed, edge)) && !entries.is_empty()).then_some(entries)
    }

    pub fn latches(self, ed: &Editor<'_>) -> SmallVec<[BlockId; 2]> {
        ed.predecessors(self.header).filter(|&source| self.contains(source)).collect()
    }

    /// The edges that leave the loop, in the order of its blocks.
    pub fn exits(self, ed: &Editor<'_>) -> SmallVec<[Use; 4]> {
        let mut exits = SmallVec::new();
        for &block in self.blocks() {
            let user = ed.terminator(block);
            for (index, operand) in ed.operands(user).iter().enumerate() {
                if operand.as_block().is_some_and(|to| !self.contains(to)) {
                    exits.push(Use { user, index });
                }
            }
        }
        exits
    }

    /// Whether the only cycles in the loop pass its header.
    pub fn has_no_inner_cycle(self, ed: &Editor<'_>) -> bool {
        self.blocks().iter().all(|&block| {
            let goes_on = |to| to == self.header || !self.contains(to) || self.forest.precedes(block, to);
            ed.successors(block).all(goes_on)
        })
    }

    /// The size of the loop by [`cost::size`], if it may be copied and that is at most `limit`.
    pub fn copy_size(self, ed: &Editor<'_>, limit: u32) -> Option<u32> {
        // So many instructions that make no code are too dear as well.
        let most_insts = 4 * limit as usize;
        if self.blocks().len() > most_insts || self.blocks().iter().any(|&block| ed.is_address_taken(block)) {
            return None;
        }
        let mut total = 0;
        for (position, id) in self.insts(ed).enumerate() {
            total += cost::size(ed.module, ed, id);
            let has_fixed_targets = !matches!(ed[id].op, Op::IndirectBr | Op::CallBr(_));
            if total > limit || position > most_insts || !has_fixed_targets || !ed.is_duplicable(id) {
                return None;
            }
        }
        Some(total)
    }

    /// The jump that ends the loop's preheader: the one block outside that leads to it, and nowhere else.
    pub fn entering_jump(self, ed: &Editor<'_>) -> Option<InstId> {
        match self.entries(ed)?[..] {
            [only] if ed[only.user].op == Op::Br => Some(only.user),
            _ => None,
        }
    }

    fn add_preheader(self, ed: &mut Editor<'_>) {
        let Some(entries) = self.entries(ed) else { return };
        if let [only] = entries[..] {
            if ed[only.user].op != Op::Br {
                ed.split_edge(only.user, only.index);
            }
            return;
        }
        let preheader = ed.add_block();
        ed.append_jump(preheader, self.header);
        let sources: SmallVec<[_; 4]> = entries.iter().map(|edge| ed.block(edge.user)).collect();
        ed.for_each_phi(self.header, |ed, phi| {
            let operands: SmallVec<[_; 8]> =
                sources.iter().flat_map(|&from| [ed.incoming_value(phi, from), from.into()]).collect();
            let is_same = operands.iter().step_by(2).all(|&value| value == operands[0]);
            let joined = if is_same { operands[0] } else { ed.insert_phi(preheader, ed[phi].ty, &operands).into() };
            ed.push_operands(phi, &[joined, preheader.into()]);
        });
        for (edge, source) in entries.into_iter().zip(sources) {
            ed.remove_incoming(self.header, source);
            ed.set_operand(edge.user, edge.index, preheader.into());
        }
    }

    pub fn canonical_if_due(self, ed: &mut Editor<'_>) -> Option<Canonical<'a>> {
        if self.is_due(ed) { self.canonical(ed) } else { None }
    }

    pub fn canonical(self, ed: &Editor<'_>) -> Option<Canonical<'a>> {
        if ed.predecessor_count(self.header) != 2 {
            return None;
        }
        let entering = self.entering_jump(ed)?;
        let back_edge = ed.edges_into(self.header).find(|edge| edge.user != entering)?;
        if !matches!(ed[back_edge.user].op, Op::Br | Op::CondBr) {
            return None;
        }
        Some(Canonical { shape: self, preheader: ed.block(entering), latch: ed.block(back_edge.user), back_edge })
    }
}

/// A loop with a preheader and one latch, which ends in a jump or a branch. Each phi of its header has two entries.
#[derive(Clone, Copy)]
pub struct Canonical<'a> {
    shape: Loop<'a>,
    pub preheader: BlockId,
    pub latch: BlockId,
    pub back_edge: Use,
}

impl<'a> Deref for Canonical<'a> {
    type Target = Loop<'a>;

    fn deref(&self) -> &Loop<'a> {
        &self.shape
    }
}

impl Canonical<'_> {
    /// The instruction before which invariants are computed.
    pub fn entering(&self, ed: &Editor<'_>) -> InstId {
        ed.terminator(self.preheader)
    }

    pub fn entry_edge(&self, ed: &Editor<'_>) -> Use {
        Use { user: self.entering(ed), index: 0 }
    }

    /// What a phi of the header is in the first iteration.
    pub fn start(&self, ed: &Editor<'_>, phi: InstId) -> Value {
        ed.incoming_value(phi, self.preheader)
    }

    /// What a phi of the header is going to be in the next iteration.
    pub fn next(&self, ed: &Editor<'_>, phi: InstId) -> Value {
        ed.incoming_value(phi, self.latch)
    }

    /// The one addition of an invariant that makes the next value of a phi.
    pub fn increment(&self, ed: &Editor<'_>, phi: InstId) -> Option<InstId> {
        let (next, Op::Add) = ed.def(self.next(ed, phi))? else { return None };
        (ed.lhs(next) == phi.into() && self.is_invariant(ed, ed.rhs(next))).then_some(next)
    }

    /// Starts in the preheader each alias scope that the loop starts, for a path that is going to do without the loop.
    pub fn start_scopes_ahead(&self, ed: &mut Editor<'_>) {
        let started = ed.notes.used_scopes() & !ed.scopes_throughout(self.blocks());
        if started != 0 {
            ed.start_scopes(self.entering(ed), started);
        }
    }

    /// Whether a block runs in each iteration that comes round again.
    pub fn always_runs(&self, block: BlockId) -> bool {
        self.tree.dominates(block, self.latch)
    }
}

/// Whether a block may be put on an edge.
pub fn is_movable(ed: &Editor<'_>, edge: Use) -> bool {
    match ed[edge.user].op {
        Op::Invoke(_) => edge.index == ed.normal_position(edge.user),
        op => matches!(op, Op::Br | Op::CondBr | Op::Switch),
    }
}

/// Makes a jump into a branch, both of whose edges lead where it did, and gives the one that is taken on `condition`.
pub fn fork(ed: &mut Editor<'_>, jump: Use, condition: Value) -> Use {
    let (source, target) = (ed.block(jump.user), ed.operand(jump.user, jump.index));
    ed.rewrite(jump.user, Op::CondBr, Flags::empty(), &[condition, target, target]);
    ed.copy_incoming(target.as_block().expect("a jump leads to a block"), source, source);
    Use { user: jump.user, index: ir::view::Branch::IF_TRUE }
}
