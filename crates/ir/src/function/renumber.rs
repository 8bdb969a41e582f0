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
    #[inline(always)]
    pub(crate) fn rename(&self, value: Value) -> Value {
        if let Some(&id) = self.insts.get(value.local_index()) {
            return id.into();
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
            for index in start..end {
                let prev = if index > start { Some(InstId::new(index - 1)) } else { None };
                let place = Place { block: Some(block), prev, next: Some(InstId::new(index + 1)) };
                nodes.push(Node { inst: self[numbering.originals[InstId::new(index)]], place });
                if let Some(node) = nodes.last_mut() {
                    copy.import(self, &mut node.inst, numbering);
                }
            }
            nodes[end - 1].place.next = None;
            copy.blocks[block] = Block { first: Some(InstId::new(start)), last: Some(InstId::new(end - 1)) };
        }
        *copy.nodes = nodes;
        copy
    }

    /// Makes a copy of an instruction of another body fit this one, which gets its pooled operands and its call site.
    #[inline(always)]
    fn import(&mut self, other: &Self, inst: &mut Inst, numbering: &Numbering) {
        if let Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) = &mut inst.op {
            *call = self.calls.add(other.calls[*call].clone());
        }
        if inst.inline_len == POOLED {
            match other.pool[inst.pool_range()] {
                [] => inst.inline_len = 0,
                [only] => (inst.inline_len, inst.slots[0]) = (1, only),
                [first, second] => (inst.inline_len, inst.slots) = (2, [first, second]),
                ref operands => {
                    inst.slots[0] = Value::from_bits(self.pool.len() as u32);
                    return self.pool.extend(operands.iter().map(|&operand| numbering.rename(operand)));
                }
            }
        }
        if inst.inline_len > 0 {
            inst.slots[0] = numbering.rename(inst.slots[0]);
        }
        if inst.inline_len > 1 {
            inst.slots[1] = numbering.rename(inst.slots[1]);
        }
    }
}
