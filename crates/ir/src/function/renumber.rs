//! Copies a body under new ids, into no more memory than it needs.

use super::{Block, Function, Inst, Node, POOLED, Place};
use crate::{BlockId, Id, IdVec, InstId, Op, Value};

/// The new id of each block and instruction of a body that has holes.
#[derive(Default)]
pub struct Numbering {
    /// The blocks in their new order, by their old ids.
    pub order: Vec<BlockId>,
    /// If not, a block's new id is its place in that order.
    pub keeps_block_ids: bool,
    pub(crate) blocks: IdVec<BlockId, BlockId>,
    pub(crate) insts: IdVec<InstId, InstId>,
    /// The old id of each instruction.
    pub(crate) originals: IdVec<InstId, InstId>,
    /// Where each block's instructions end.
    ends: Vec<usize>,
}

impl Numbering {
    #[inline]
    pub(crate) fn rename(&self, value: Value) -> Value {
        if let Some(id) = value.as_local() {
            return self.insts[id].into();
        }
        value.as_block().map_or(value, |block| self.blocks[block].into())
    }

    /// Gives how many operands are in the pool, and how many calls there are.
    fn assign(&mut self, f: &Function) -> (usize, usize) {
        let (mut pooled, mut calls) = (0, 0);
        self.insts.reset(f.inst_capacity(), InstId::new(0));
        self.blocks.reset(f.block_capacity(), f.entry());
        self.originals.clear();
        self.ends.clear();
        for param in f.params() {
            self.insts[param] = self.originals.add(param);
        }
        for (position, &block) in self.order.iter().enumerate() {
            self.blocks[block] = if self.keeps_block_ids { block } else { BlockId::new(position) };
            for id in f.insts(block) {
                self.insts[id] = self.originals.add(id);
                let inst = &f[id];
                pooled += if inst.inline_len == POOLED { inst.pool_range().len() } else { 0 };
                calls += usize::from(inst.op.call().is_some());
            }
            self.ends.push(self.originals.len());
        }
        (pooled, calls)
    }
}

impl Function {
    /// A copy with the blocks of `numbering.order`, whose instructions are numbered in that order. None of them is empty.
    pub fn renumbered(&self, numbering: &mut Numbering) -> Self {
        let (pooled, calls) = numbering.assign(self);
        let numbering = &*numbering;
        let mut copy = Self {
            id: self.id,
            block_order: numbering.order.iter().map(|&block| numbering.blocks[block]).collect(),
            notes: self.notes.renumbered(numbering),
            param_count: self.param_count,
            pool: Vec::with_capacity(pooled),
            ..Self::default()
        };
        copy.calls.reserve_exact(calls);
        let block_count = if numbering.keeps_block_ids { self.block_capacity() } else { numbering.order.len() };
        copy.blocks.reset(block_count, Block::default());
        let mut nodes = Vec::with_capacity(numbering.originals.len());
        nodes.extend_from_slice(&self.nodes.as_slice()[..self.param_count]);
        for (position, &end) in numbering.ends.iter().enumerate() {
            let (block, start) = (copy.block_order[position], nodes.len());
            nodes.extend((start..end).zip(&numbering.originals.as_slice()[start..end]).map(|(index, &id)| {
                let prev = (index > start).then(|| InstId::new(index - 1));
                let next = (index + 1 < end).then(|| InstId::new(index + 1));
                Node { inst: copy.import(self, id, numbering), place: Place { block: Some(block), prev, next } }
            }));
            copy.blocks[block] = Block { first: Some(InstId::new(start)), last: Some(InstId::new(end - 1)) };
        }
        *copy.nodes = nodes;
        copy
    }

    /// An instruction of another body, whose pooled operands and call site are added to this one.
    #[inline]
    fn import(&mut self, other: &Self, id: InstId, numbering: &Numbering) -> Inst {
        let mut inst = other[id];
        if let Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) = &mut inst.op {
            *call = self.calls.add(other.calls[*call].clone());
        }
        match *other.operands(id) {
            [] => inst.inline_len = 0,
            [only] => (inst.inline_len, inst.slots) = (1, [numbering.rename(only); 2]),
            [first, second] => (inst.inline_len, inst.slots) = (2, [numbering.rename(first), numbering.rename(second)]),
            ref operands => {
                inst.slots[0] = Value::from_bits(self.pool.len() as u32);
                self.pool.extend(operands.iter().map(|&operand| numbering.rename(operand)));
            }
        }
        inst
    }
}
