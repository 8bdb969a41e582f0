//! Gives some of the edges into a block a copy of it to themselves.
//!
//! A value and its copies are then one variable with several definitions. Until [`Duplicator::repair`] has added the
//! phis for all of them at once, the function is not in SSA form, and nothing may reason about its values.

use ir::{BlockId, Flags, Id, IdVec, InstId, Op, Value};
use smallvec::SmallVec;

use crate::ssa::SsaBuilder;
use crate::{Editor, Use, cost};

/// More phis than this make a block too dear to copy, though they make no code.
const MAX_FREE: usize = 48;

#[derive(Default)]
pub struct Duplicator {
    ssa: SsaBuilder,
    copy_of: IdVec<InstId, Option<InstId>>,
    /// Each instruction that is used outside its block, with one of its copies.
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
        let copy = ed.add_block();
        let last = ed.terminator(block);
        let mut operands = SmallVec::<[Value; 8]>::new();
        let mut next = ed.first(block);
        while let Some(id) = next {
            next = ed.next(id);
            let mut inst = ed[id];
            operands.clear();
            match target {
                Some(target) if id == last => {
                    (inst.op, inst.flags) = (Op::Br, Flags::empty());
                    operands.push(target.into());
                }
                _ if inst.op == Op::Phi => {
                    let sources = edges.iter().map(|edge| ed.block(edge.user));
                    operands.extend(sources.flat_map(|source| [ed.incoming_value(id, source), source.into()]));
                }
                _ => operands.extend(ed.operands(id).iter().map(|&operand| self.copied(ed, block, operand))),
            }
            let new = ed.append(copy, inst.op, inst.flags, inst.ty, &operands);
            if id == last && target.is_some() {
                ed.copy_location(id, new);
            } else {
                ed.copy_notes(id, new);
                ed.copy_scopes(id, new);
            }
            *self.copy_of.grow_to(id) = Some(new);
            if let Some(mut records) = ed.notes.debug_records.get(&id).cloned() {
                for value in records.iter_mut().flat_map(|record| record.values_mut()) {
                    *value = self.copied(ed, block, *value);
                }
                ed.notes_mut().debug_records.insert(new, records);
            }
            if ed.users(id).any(|user| ed.block(user) != block || ed[user].op == Op::Phi) {
                self.copies.push((id, new));
            }
        }

        for successor in ed.successors(copy).collect::<SmallVec<[_; 2]>>() {
            ed.for_each_phi(successor, |ed, phi| {
                let value = self.copied(ed, block, ed.incoming_value(phi, block));
                ed.push_operands(phi, &[value, copy.into()]);
            });
        }
        for edge in edges {
            ed.remove_incoming(block, ed.block(edge.user));
            ed.set_operand(edge.user, edge.index, copy.into());
        }
        copy
    }

    fn copied(&self, ed: &Editor<'_>, block: BlockId, value: Value) -> Value {
        let own = value.as_local().filter(|&id| ed.block_of(id) == Some(block));
        own.and_then(|id| *self.copy_of.at(id)?).map_or(value, Value::from)
    }

    pub fn repair(&mut self, ed: &mut Editor<'_>) {
        self.copy_of.clear();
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
        self.copies.clear();
    }
}
