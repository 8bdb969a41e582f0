//! The one cloner: gives some of the edges into a block a copy of it, or of a region that starts there, to themselves.
//!
//! A value and its copies are then one variable with several definitions. Until [`Duplicator::repair`] has added the
//! phis for all of them at once, the function is not in SSA form, and nothing may reason about what follows a copy.
//! The editor's analyses, which may reach such a value round a loop, know nothing of it meanwhile.

use ir::{BlockId, Id, IdVec, InstId, Op, Value};
use smallvec::{SmallVec, smallvec};

use crate::ssa::SsaBuilder;
use crate::{Editor, Use, cost};

/// More phis than this make a block too dear to copy, though they make no code.
const MAX_FREE: usize = 48;

#[derive(Default)]
pub struct Duplicator {
    ssa: SsaBuilder,
    /// What was copied last.
    region: Vec<BlockId>,
    block_copies: IdVec<BlockId, Option<BlockId>>,
    inst_copies: IdVec<InstId, Option<InstId>>,
    /// Each instruction that is used outside its region, with one of its copies.
    copies: Vec<(InstId, InstId)>,
}

/// The size of a block without its terminator, if it may be copied and that is at most `limit`.
pub fn duplication_cost(ed: &Editor<'_>, block: BlockId, limit: u32) -> Option<u32> {
    let mut total = 0;
    for (position, id) in ed.insts(block).enumerate().take_while(|&(_, id)| !ed[id].op.is_terminator()) {
        total += cost::size(ed.module, ed, id);
        if !ed.is_duplicable(id) || total > limit || position > MAX_FREE + limit as usize {
            return None;
        }
    }
    Some(total)
}

impl Duplicator {
    /// Moves `edges`, which are not all that lead to `block`, to a copy of it. That ends in a jump to `target`, if one
    /// is given.
    pub fn duplicate(
        &mut self,
        ed: &mut Editor<'_>,
        block: BlockId,
        edges: &[Use],
        target: Option<BlockId>,
    ) -> BlockId {
        self.duplicate_region(ed, &[block], edges, target.map(|target| (block, target)).as_slice())
    }

    /// Moves `edges`, which are not all that lead to the first block of `region`, to a copy of the region, and gives the
    /// copy of that block. Each other block follows those that dominate it, and is reached within the copy.
    ///
    /// An edge back to the first block leads to the original, so the copy of a loop is one iteration of it. `settled` has
    /// the blocks whose copies end in a plain jump, each with its target.
    pub fn duplicate_region(
        &mut self,
        ed: &mut Editor<'_>,
        region: &[BlockId],
        edges: &[Use],
        settled: &[(BlockId, BlockId)],
    ) -> BlockId {
        for block in self.region.drain(..) {
            self.block_copies[block] = None;
        }
        self.region.extend_from_slice(region);
        for &block in region {
            *self.block_copies.grow_to(block) = Some(ed.add_block());
        }
        for &block in region {
            let target = settled.iter().find(|known| known.0 == block).map(|known| known.1);
            self.copy_block(ed, block, target);
        }
        for &block in region {
            self.fill_phis(ed, block, settled.iter().find(|known| known.0 == block).map(|known| known.1));
        }
        let copy = self.copy_of_block(region[0]);
        for &edge in edges {
            move_to_copy(ed, edge, copy);
        }
        copy
    }

    /// What stands for a block in the latest copy.
    pub fn copy_of_block(&self, block: BlockId) -> BlockId {
        self.block_copies.at(block).copied().flatten().unwrap_or(block)
    }

    /// What stands for a value in the latest copy.
    #[inline]
    pub fn copy_of(&self, ed: &Editor<'_>, value: Value) -> Value {
        let own = value.as_local().filter(|&id| ed.block_of(id).is_some_and(|block| self.is_in_region(block)));
        own.and_then(|id| *self.inst_copies.at(id)?).map_or(value, Value::from)
    }

    #[inline]
    fn is_in_region(&self, block: BlockId) -> bool {
        self.block_copies.at(block).is_some_and(Option::is_some)
    }

    /// Where the copy of an edge to `target` leads.
    fn copy_of_target(&self, target: BlockId) -> BlockId {
        if target == self.region[0] { target } else { self.copy_of_block(target) }
    }

    /// The phis are left without entries.
    fn copy_block(&mut self, ed: &mut Editor<'_>, block: BlockId, target: Option<BlockId>) {
        let (copy, last) = (self.copy_of_block(block), ed.terminator(block));
        let mut operands = SmallVec::<[Value; 8]>::new();
        let mut next = ed.first(block);
        while let Some(id) = next {
            next = ed.next(id);
            let new = if let Some(target) = target.filter(|_| id == last) {
                let jump = ed.append_jump(copy, self.copy_of_target(target));
                ed.copy_location(id, jump);
                jump
            } else {
                let inst = ed[id];
                operands.clear();
                if inst.op != Op::Phi {
                    operands.extend(ed.operands(id).iter().map(|&operand| match operand.as_block() {
                        Some(target) => self.copy_of_target(target).into(),
                        None => self.copy_of(ed, operand),
                    }));
                }
                let new = ed.append(copy, inst.op, inst.flags, inst.ty, &operands);
                ed.copy_notes(id, new);
                ed.copy_scopes(id, new);
                new
            };
            *self.inst_copies.grow_to(id) = Some(new);
            if let Some(mut records) = ed.notes.debug_records.get(&id).cloned() {
                for record in &mut records {
                    ed.bring_up_to_date(record);
                    for value in record.values_mut() {
                        *value = self.copy_of(ed, *value);
                    }
                }
                ed.notes_mut().debug_records.insert(new, records);
            }
            if ed.uses(id).any(|at| !self.is_in_region(ed.incoming_block(at).unwrap_or_else(|| ed.block(at.user)))) {
                self.add_definition(ed, id, new);
            }
        }
    }

    /// Tells phis of the edges that leave the copy of a block.
    fn fill_phis(&mut self, ed: &mut Editor<'_>, block: BlockId, target: Option<BlockId>) {
        let copy = self.copy_of_block(block);
        let targets: SmallVec<[_; 2]> = target.map_or_else(|| ed.successors(block).collect(), |only| smallvec![only]);
        for target in targets {
            let is_copied = self.copy_of_target(target) != target;
            ed.for_each_phi(target, |ed, phi| {
                let value = self.copy_of(ed, ed.incoming_value(phi, block));
                let receiver = self.inst_copies.at(phi).copied().flatten().filter(|_| is_copied).unwrap_or(phi);
                ed.push_operands(receiver, &[value, copy.into()]);
            });
        }
    }

    /// Notes that `other` stands for `original` on the paths that pass it.
    pub fn add_definition(&mut self, ed: &mut Editor<'_>, original: InstId, other: InstId) {
        ed.mark_unrepaired(original);
        self.copies.push((original, other));
    }

    pub fn repair(&mut self, ed: &mut Editor<'_>) {
        self.inst_copies.clear();
        if self.copies.is_empty() {
            return;
        }
        self.copies.sort_by_key(|pair| pair.0.index());
        self.ssa.open(ed);
        for group in self.copies.chunk_by(|a, b| a.0 == b.0) {
            let original = group[0].0;
            let uses: SmallVec<[Use; 8]> = ed.uses(original).collect();
            self.ssa.start(ed[original].ty);
            for id in group.iter().map(|pair| pair.1).chain([original]) {
                self.ssa.define(ed.block(id), id.into());
            }
            for at in uses {
                let value = match ed.incoming_block(at) {
                    Some(source) => self.ssa.value_at_end(ed, source),
                    None if ed.block(at.user) == ed.block(original) => continue,
                    None => self.ssa.value_at_start(ed, ed.block(at.user)),
                };
                if value != original.into() {
                    ed.set_operand(at.user, at.index, value);
                }
            }
        }
        self.ssa.close();
        ed.mark_all_repaired();
        self.copies.clear();
    }
}

/// Sends an edge to the copy of its target, whose phis are in the same order, with all that the edge brings.
pub fn move_to_copy(ed: &mut Editor<'_>, edge: Use, copy: BlockId) {
    let (source, target) = (ed.block(edge.user), ed.operand(edge.user, edge.index));
    let target = target.as_block().expect("the operand is a block");
    for (phi, copy) in ed.phis(target).zip(ed.phis(copy)).collect::<SmallVec<[_; 8]>>() {
        ed.push_operands(copy, &[ed.incoming_value(phi, source), source.into()]);
    }
    ed.remove_incoming(target, source);
    ed.set_operand(edge.user, edge.index, copy.into());
}
