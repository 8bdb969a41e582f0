//! Natural loops and how they nest. A cycle with two entries is not a loop here.
//!
//! Nearly linear at any depth of nesting, because a finished loop is stepped over as one block.

use std::ops::Range;

use super::{Cfg, DomTree};
use crate::{BlockId, IdVec};

crate::id! {
    /// A loop's id is lower than its parent's.
    pub struct LoopId;
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Its part of [`LoopForest::order`].
    span: Range<u32>,
    /// A loop that encloses this one, for finding the outermost quickly while the forest is built.
    outer: Option<LoopId>,
}

#[derive(Clone, Default)]
pub struct LoopForest {
    pub loops: IdVec<LoopId, Loop>,
    innermost: IdVec<BlockId, Option<LoopId>>,
    order: Vec<BlockId>,
    positions: IdVec<BlockId, u32>,
    worklist: Vec<BlockId>,
}

impl LoopForest {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &DomTree, block_capacity: usize) {
        self.loops.clear();
        self.innermost.reset(block_capacity, None);
        for &header in cfg.rpo().iter().rev() {
            let is_latch = |&&from: &&BlockId| cfg.is_reachable(from) && dominators.dominates(header, from);
            self.worklist.extend(cfg.predecessors(header).iter().filter(is_latch));
            if !self.worklist.is_empty() {
                self.grow_loop(cfg, header);
            }
        }
        self.arrange(cfg, block_capacity);
    }

    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The number of loops around a block.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    /// A block that is newer than the forest is in no loop.
    #[inline]
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.positions.at(block).is_some_and(|position| self.loops[id].span.contains(position))
    }

    /// Whether `a` comes before `b` in [`Self::order`].
    #[inline]
    pub fn precedes(&self, a: BlockId, b: BlockId) -> bool {
        self.positions[a] < self.positions[b]
    }

    /// The reachable blocks in reverse post-order, except that each loop's blocks stand together.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// A loop's blocks, header first, with those of the loops inside it.
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        let span = &self.loops[id].span;
        &self.order[span.start as usize..span.end as usize]
    }

    /// A loop's blocks without those of the loops inside it, each of which is stepped over at once.
    pub fn own_blocks(&self, id: LoopId) -> impl Iterator<Item = BlockId> {
        let mut rest = self.blocks(id);
        std::iter::from_fn(move || {
            while let Some(inner) = self.innermost[*rest.first()?].filter(|&inner| inner != id) {
                rest = &rest[self.loops[inner].span.len()..];
            }
            rest.split_off_first().copied()
        })
    }

    /// Walks back from the latches in the worklist to the header. `span.end` counts the blocks.
    fn grow_loop(&mut self, cfg: &Cfg, header: BlockId) {
        let id = self.loops.add(Loop { header, parent: None, depth: 1, span: 0..1, outer: None });
        self.innermost[header] = Some(id);
        while let Some(block) = self.worklist.pop() {
            let (entry, size) = match self.innermost[block].map(|inner| self.outermost(inner)) {
                Some(inner) if inner == id => continue,
                Some(inner) => {
                    let inner = &mut self.loops[inner];
                    (inner.parent, inner.outer) = (Some(id), Some(id));
                    (inner.header, inner.span.end)
                }
                None => {
                    self.innermost[block] = Some(id);
                    (block, 1)
                }
            };
            self.loops[id].span.end += size;
            self.worklist.extend(cfg.predecessors(entry).iter().filter(|&&from| cfg.is_reachable(from)));
        }
    }

    fn outermost(&mut self, mut id: LoopId) -> LoopId {
        while let Some(outer) = self.loops[id].outer {
            self.loops[id].outer = self.loops[outer].outer.or(Some(outer));
            id = outer;
        }
        id
    }

    /// Gives each loop its span when its header comes up. `span.end` is the next free place until it is full.
    fn arrange(&mut self, cfg: &Cfg, block_capacity: usize) {
        self.positions.reset(block_capacity, u32::MAX);
        self.order.clear();
        self.order.extend_from_slice(cfg.rpo());
        let mut next_outside = 0;
        let mut take = |loops: &mut IdVec<LoopId, Loop>, from: Option<LoopId>, size: u32| {
            let next = from.map_or(&mut next_outside, |id| &mut loops[id].span.end);
            std::mem::replace(next, *next + size)
        };
        for &block in cfg.rpo() {
            if let Some(id) = self.innermost[block].filter(|&id| self.loops[id].header == block) {
                let Loop { parent, span: Range { end: size, .. }, .. } = self.loops[id];
                let start = take(&mut self.loops, parent, size);
                self.loops[id].span = start..start;
                self.loops[id].depth = parent.map_or(1, |parent| self.loops[parent].depth + 1);
            }
            let position = take(&mut self.loops, self.innermost[block], 1);
            self.positions[block] = position;
            self.order[position as usize] = block;
        }
    }
}
