//! Edits of the control flow that keep phis right, and the cached analyses of it.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;
use std::sync::Arc;

use ir::flow::{Cfg, DomTree, LoopForest};
use ir::view::Phi;
use ir::{BlockId, Flags, InstId, MdKind, Op, OpClass, Type, Value};
use smallvec::SmallVec;

use super::Editor;

/// A phi with more operands than this is searched through the use lists.
const SCANNED_PHI_OPERANDS: usize = 16;

/// Each analysis needs the one before it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Known {
    #[default]
    Nothing,
    Cfg,
    Dominators,
    Loops,
    /// That each loop which can have a preheader has one.
    Preheaders,
}

#[derive(Default)]
pub(super) struct FlowCache {
    known: Known,
    cfg: Arc<Cfg>,
    dominators: Arc<DomTree>,
    loops: Arc<LoopForest>,
}

impl FlowCache {
    #[inline]
    pub fn invalidate(&mut self) {
        self.known = Known::Nothing;
    }
}

/// A dominator tree that is computed when it is first looked at.
pub struct LazyDominators {
    cfg: Arc<Cfg>,
    block_capacity: usize,
    /// An old tree, for its buffers.
    spare: Cell<Option<Arc<DomTree>>>,
    tree: OnceCell<Arc<DomTree>>,
}

impl Deref for LazyDominators {
    type Target = DomTree;

    #[inline]
    fn deref(&self) -> &DomTree {
        self.tree.get_or_init(|| {
            let mut tree = self.spare.take().unwrap_or_default();
            Arc::make_mut(&mut tree).compute(&self.cfg, self.block_capacity);
            tree
        })
    }
}

/// Analyses, computed again only after an edge has changed. Each is a snapshot that a pass may hold while it edits:
/// it knows nothing of newer blocks, but what it says of dominance stays true while edges are only removed.
impl Editor<'_> {
    #[inline]
    pub fn cfg(&mut self) -> Arc<Cfg> {
        self.analyse(Known::Cfg);
        self.state.flow.cfg.clone()
    }

    pub fn dominators(&mut self) -> Arc<DomTree> {
        self.analyse(Known::Dominators);
        self.state.flow.dominators.clone()
    }

    /// For a pass that seldom needs the tree. [`Self::keep_dominators`] takes it back.
    pub fn lazy_dominators(&mut self) -> LazyDominators {
        let (cfg, flow) = (self.cfg(), &mut self.state.flow);
        let (spare, tree) = if flow.known >= Known::Dominators {
            (None, OnceCell::from(flow.dominators.clone()))
        } else {
            (Some(std::mem::take(&mut flow.dominators)), OnceCell::new())
        };
        LazyDominators { cfg, block_capacity: self.f.block_capacity(), spare: Cell::new(spare), tree }
    }

    pub fn keep_dominators(&mut self, lazy: LazyDominators) {
        let flow = &mut self.state.flow;
        if flow.known >= Known::Dominators {
            return;
        }
        if let Some(tree) = lazy.tree.into_inner() {
            flow.dominators = tree;
            if flow.known == Known::Cfg && Arc::ptr_eq(&flow.cfg, &lazy.cfg) {
                flow.known = Known::Dominators;
            }
        } else if let Some(spare) = lazy.spare.take() {
            flow.dominators = spare;
        }
    }

    pub fn loops(&mut self) -> Arc<LoopForest> {
        self.analyse(Known::Loops);
        self.state.flow.loops.clone()
    }

    /// Whether no edge has changed since [`Self::note_preheaders`].
    pub(crate) fn has_preheaders(&self) -> bool {
        self.state.flow.known == Known::Preheaders
    }

    pub(crate) fn note_preheaders(&mut self) {
        self.analyse(Known::Preheaders);
    }

    #[inline]
    fn analyse(&mut self, wanted: Known) {
        if self.state.flow.known < wanted {
            self.analyse_afresh(wanted);
        }
    }

    fn analyse_afresh(&mut self, wanted: Known) {
        if self.state.flow.known == Known::Nothing {
            self.sweep_blocks();
            Arc::make_mut(&mut self.state.flow.cfg).compute(&self.f);
        }
        let FlowCache { known, cfg, dominators, loops } = &mut self.state.flow;
        if *known < Known::Dominators && wanted >= Known::Dominators {
            Arc::make_mut(dominators).compute(cfg, self.f.block_capacity());
        }
        if *known < Known::Loops && wanted >= Known::Loops {
            Arc::make_mut(loops).compute(cfg, dominators, self.f.block_capacity());
        }
        *known = wanted;
    }

    /// An erased block stays in the function's order, empty, until this.
    pub(super) fn sweep_blocks(&mut self) {
        let mut order = std::mem::take(&mut self.f.block_order);
        order.retain(|&block| self.f.first(block).is_some());
        self.f.block_order = order;
    }
}

/// Questions whose answers are always up to date.
impl Editor<'_> {
    /// The block of an instruction that is in one.
    #[inline]
    pub fn block(&self, id: InstId) -> BlockId {
        self.f.block_of(id).expect("the instruction is in a block")
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        self.f.last(block).expect("the block has a terminator")
    }

    /// The first instruction that is not a phi.
    pub fn first_non_phi(&self, block: BlockId) -> InstId {
        self.f.insts(block).find(|&id| !matches!(self.f[id].op, Op::Phi)).expect("the block has a terminator")
    }

    /// The first instruction before which an ordinary one may go. The block of a `catchswitch` has none.
    pub fn insertion_point(&self, block: BlockId) -> Option<InstId> {
        let first = self.first_non_phi(block);
        match self.f[first].op {
            Op::CatchSwitch(_) => None,
            op if op.class() == OpClass::Pad => self.f.next(first),
            _ => Some(first),
        }
    }

    /// Whether exceptions arrive at a block.
    pub fn is_pad(&self, block: BlockId) -> bool {
        let op = self.f[self.first_non_phi(block)].op;
        op.class() == OpClass::Pad || matches!(op, Op::CatchSwitch(_))
    }

    /// Whether a `blockaddress` names the block, which must then keep its identity.
    pub fn is_address_taken(&self, block: BlockId) -> bool {
        self.module.find_block_address(self.f.id, block).is_some()
    }

    /// Whether that is so of any block.
    pub fn has_taken_addresses(&self) -> bool {
        self.f.block_order.iter().any(|&block| self.is_address_taken(block))
    }

    /// Each edge into a block, as the operand of a terminator.
    #[inline]
    pub fn edges_into(&self, block: BlockId) -> impl Iterator<Item = super::Use> + Clone {
        self.state.uses.iter(self.state.uses.blocks[block].edges)
    }

    /// The source of each edge into a block, repeats included.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        self.edges_into(block).map(|edge| self.block(edge.user))
    }

    #[inline]
    pub fn predecessor_count(&self, block: BlockId) -> usize {
        self.state.uses.blocks[block].edges.len as usize
    }

    /// The one edge into a block that has exactly one.
    #[inline]
    pub fn only_edge_into(&self, block: BlockId) -> Option<super::Use> {
        if self.predecessor_count(block) == 1 { self.edges_into(block).next() } else { None }
    }

    /// The source of that edge.
    #[inline]
    pub fn only_predecessor(&self, block: BlockId) -> Option<BlockId> {
        self.only_edge_into(block).map(|edge| self.block(edge.user))
    }

    /// Whether a block has nothing but `unreachable` in it.
    #[inline]
    pub fn is_dead_end(&self, block: BlockId) -> bool {
        self.f.first(block).is_some_and(|first| matches!(self.f[first].op, Op::Unreachable))
    }

    /// The index of the operand that holds a phi's value for an edge from `source`.
    pub fn incoming_index(&self, phi: InstId, source: BlockId) -> Option<usize> {
        let operands = self.f.operands(phi);
        let entries = self.state.uses.blocks[source].phi_entries;
        let index = if operands.len() > SCANNED_PHI_OPERANDS.max(entries.len as usize) {
            self.state.uses.iter(entries).find(|at| at.user == phi)?.index
        } else {
            operands.iter().position(|&operand| operand == source.into())?
        };
        Some(Phi::value_position(Phi::entry_at(index)))
    }

    /// The same for all edges from `source`, of which a switch may have many.
    pub fn incoming_indices(&self, phi: InstId, source: BlockId) -> SmallVec<[usize; 4]> {
        let (operands, entries) = (self.f.operands(phi), self.state.uses.blocks[source].phi_entries);
        if operands.len() > entries.len as usize {
            let own = self.state.uses.iter(entries).filter(|at| at.user == phi);
            own.map(|at| Phi::value_position(Phi::entry_at(at.index))).collect()
        } else {
            let is_from_source = |&entry: &usize| operands[Phi::block_position(entry)] == source.into();
            (0..self.entry_count(phi)).filter(is_from_source).map(Phi::value_position).collect()
        }
    }

    /// What `value` is on the edge from `source` to `block`: itself, unless it is a phi of `block`.
    #[inline]
    pub fn value_from(&self, value: Value, block: BlockId, source: BlockId) -> Value {
        match self.def(value) {
            Some((phi, Op::Phi)) if self.f.block_of(phi) == Some(block) => self.incoming_value(phi, source),
            _ => value,
        }
    }

    /// A phi's value for an edge from `source`, which is a predecessor.
    pub fn incoming_value(&self, phi: InstId, source: BlockId) -> Value {
        self.f.operand(phi, self.incoming_index(phi, source).expect("a phi has an entry for each edge"))
    }
}

impl Editor<'_> {
    /// A new empty block at the end of the function. Fill it before asking for an analysis.
    pub fn add_block(&mut self) -> BlockId {
        self.state.uses.blocks.push(Default::default());
        self.state.flow.invalidate();
        self.f.append_block()
    }

    /// Ends a block that has no terminator with a jump.
    pub fn append_jump(&mut self, block: BlockId, target: BlockId) -> InstId {
        self.append(block, Op::Br, Flags::empty(), Type::VOID, &[target.into()])
    }

    /// Calls `edit` for each instruction, in order. It may erase that one, or the rest of its block.
    #[inline]
    pub fn for_each_inst(&mut self, mut edit: impl FnMut(&mut Self, InstId)) {
        for position in 0..self.f.block_order.len() {
            self.for_each_in(self.f.block_order[position], &mut edit);
        }
    }

    /// Like [`Self::for_each_inst`], in one block.
    #[inline]
    pub fn for_each_in(&mut self, block: BlockId, mut edit: impl FnMut(&mut Self, InstId)) {
        let mut next = self.f.first(block);
        while let Some(id) = next.filter(|&id| self.f.block_of(id).is_some()) {
            next = self.f.next(id);
            edit(self, id);
        }
    }

    /// Makes a branch go the other way, on another condition. The analyses still hold, since no edge changes.
    pub fn invert_branch(&mut self, id: InstId, condition: Value) {
        let (known, branch) = (self.state.flow.known, self.f.as_branch(id).expect("the terminator is a branch"));
        self.set_operands(id, &[condition, branch.if_false.into(), branch.if_true.into()]);
        self.state.flow.known = known;
    }

    /// Makes an `invoke` into a call and a jump.
    pub fn invoke_to_call(&mut self, id: InstId) {
        let (Op::Invoke(call), Some(edges)) = (self.f[id].op, self.f.as_invoke(id)) else { return };
        let block = self.block(id);
        self.remove_incoming(edges.unwind, block);
        self.truncate_operands(id, self.normal_position(id));
        self.set_op(id, Op::Call(call));
        self.drop_attachment(id, MdKind::PROF);
        let jump = self.append_jump(block, edges.normal);
        self.copy_location(id, jump);
    }

    /// Calls `edit` for each phi of a block. It may erase that phi.
    pub fn for_each_phi(&mut self, block: BlockId, mut edit: impl FnMut(&mut Self, InstId)) {
        let mut next = self.f.first(block);
        while let Some(phi) = next.filter(|&id| matches!(self.f[id].op, Op::Phi)) {
            next = self.f.next(phi);
            edit(self, phi);
        }
    }

    /// Removes the pair of operands at `index` from a phi or a switch. The last pair takes its place.
    pub fn remove_pair(&mut self, id: InstId, index: usize) {
        let last = self.f.operands(id).len() - 2;
        if index != last {
            self.set_operand(id, index, self.f.operand(id, last));
            self.set_operand(id, index + 1, self.f.operand(id, last + 1));
        }
        self.truncate_operands(id, last);
        self.touch(id);
    }

    /// Tells the phis of `block` that one edge from `source` is gone. A phi with no entry left is erased.
    pub fn remove_incoming(&mut self, block: BlockId, source: BlockId) {
        self.for_each_phi(block, |ed, phi| {
            if let Some(index) = ed.incoming_index(phi, source) {
                ed.remove_pair(phi, index);
            }
            if ed.operands(phi).is_empty() {
                ed.erase(phi);
            }
        });
    }

    /// Tells the phis of `block` of a new edge from `source`, which brings what the edge from `like` does.
    pub fn copy_incoming(&mut self, block: BlockId, like: BlockId, source: BlockId) {
        self.for_each_phi(block, |ed, phi| ed.push_operands(phi, &[ed.incoming_value(phi, like), source.into()]));
    }

    /// Tells the phis of `block` that one edge from `old` now comes from `new`.
    pub fn rename_incoming(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        self.for_each_phi(block, |ed, phi| {
            if let Some(index) = ed.incoming_index(phi, old) {
                ed.set_operand(phi, Phi::block_position(Phi::entry_at(index)), new.into());
            }
        });
    }

    /// Replaces a branch or a switch by a jump to one of its successors.
    pub fn fold_to_jump(&mut self, terminator: InstId, target: BlockId) {
        self.drop_edges(self.block(terminator), Some(target));
        self.rewrite(terminator, Op::Br, Flags::empty(), &[target.into()]);
        self.f.notes.retain_attachments(terminator, |kind, _| kind == MdKind::LOOP);
    }

    /// Replaces an instruction that is not a phi, and all that follow it in its block, by `unreachable`.
    pub fn cut_at(&mut self, id: InstId) {
        let block = self.block(id);
        self.drop_edges(block, None);
        let end = self.insert_before(id, Op::Unreachable, Flags::empty(), Type::VOID, &[]);
        while let Some(last) = self.f.last(block).filter(|&last| last != end) {
            self.erase(last);
        }
    }

    /// Removes the phi entries of every edge that leaves a block, except one edge to `kept`.
    fn drop_edges(&mut self, block: BlockId, mut kept: Option<BlockId>) {
        if self.state.uses.blocks[block].phi_entries.len > 0 {
            for successor in self.f.successors(block).collect::<SmallVec<[BlockId; 4]>>() {
                if kept.take_if(|kept| *kept == successor).is_none() {
                    self.remove_incoming(successor, block);
                }
            }
        }
    }

    /// Erases a block that cannot be reached. The caller also erases any block that still leads to it.
    /// One whose address is taken stays, with nothing but `unreachable` in it.
    pub fn erase_block(&mut self, block: BlockId) {
        self.drop_edges(block, None);
        while let Some(last) = self.f.last(block) {
            self.erase(last);
        }
        if self.is_address_taken(block) {
            self.append(block, Op::Unreachable, Flags::empty(), Type::VOID, &[]);
        }
        self.state.flow.invalidate();
    }

    /// Moves `first` and all that follow it to a new block. The old block is left without a terminator.
    ///
    /// Static slots stay in the entry. In any other block, `stackrestore` would release them.
    pub fn split_before(&mut self, mut first: InstId) -> BlockId {
        let (block, rest) = (self.block(first), self.add_block());
        if block == self.f.entry() {
            let tail = std::iter::successors(Some(first), |&id| self.f.next(id));
            let slots = Vec::from_iter(tail.clone().filter(|&id| self.is_static_alloca(id)));
            first = { tail }.find(|&id| !self.is_static_alloca(id)).expect("more than slots is split off");
            for slot in slots {
                self.move_to_top(slot);
            }
        }
        self.move_tail(first, rest);
        self.rename_source(block, rest);
        rest
    }

    /// Puts a new block on the edge that is operand `index` of a terminator. Its target is not a pad.
    pub fn split_edge(&mut self, terminator: InstId, index: usize) -> BlockId {
        let target = self.f.operand(terminator, index).as_block().expect("the operand is a block");
        let middle = self.add_block();
        self.append_jump(middle, target);
        self.set_operand(terminator, index, middle.into());
        self.rename_incoming(target, self.block(terminator), middle);
        middle
    }

    /// Joins `block`, whose one edge is the jump that ends `source`, to the end of `source`.
    pub fn merge_into(&mut self, block: BlockId, source: BlockId) {
        self.for_each_phi(block, |ed, phi| match ed.operand(phi, Phi::value_position(0)) {
            value if value == phi.into() => ed.erase(phi),
            value => ed.replace(phi, value),
        });
        let jump = self.terminator(source);
        self.move_tail(self.first_non_phi(block), source);
        self.erase(jump);
        self.rename_source(block, source);
    }

    fn move_tail(&mut self, first: InstId, to: BlockId) {
        let mut next = Some(first);
        while let Some(id) = next {
            next = self.f.next(id);
            self.f.remove(id);
            self.f.insert(id, to, None);
        }
    }

    /// Makes every phi entry that names `old` name `new`.
    fn rename_source(&mut self, old: BlockId, new: BlockId) {
        while let Some(at) = { self.state.uses.iter(self.state.uses.blocks[old].phi_entries).next() } {
            self.set_operand(at.user, at.index, new.into());
        }
    }
}
