//! Predecessors and depth-first orders. Linear in the number of edges.

use std::ops::Range;

use crate::{BlockId, Function, Id, IdVec};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Cfg {
    /// The predecessors of block `b` are `predecessors[starts[b]..starts[b + 1]]`.
    starts: Vec<u32>,
    predecessors: Vec<BlockId>,
    rpo: Vec<BlockId>,
    rpo_index: IdVec<BlockId, u32>,
    /// Each reachable block in preorder, with the preorder number of its parent in the search.
    pub(super) preorder: Vec<(BlockId, u32)>,
    /// The targets of all edges, and each block's part of them. The function is asked for them only once.
    targets: Vec<BlockId>,
    edges: IdVec<BlockId, Range<u32>>,
    /// The path of the search: the preorder number of each block, and those of its edges that are still to be followed.
    path: Vec<(u32, Range<u32>)>,
}

impl Cfg {
    pub fn compute(&mut self, f: &Function) {
        self.search(f);
        self.find_predecessors(f);
    }

    /// The source of each edge into `block`, with repeats, and from unreachable blocks too.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The reachable blocks in reverse post-order. A block's first successor follows it where it can.
    #[inline]
    pub fn rpo(&self) -> &[BlockId] {
        &self.rpo
    }

    /// A block's place in [`Self::rpo`]; `u32::MAX` if it is unreachable.
    #[inline]
    pub fn rpo_index(&self, block: BlockId) -> u32 {
        self.rpo_index[block]
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rpo_index[block] != UNREACHED
    }

    fn find_predecessors(&mut self, f: &Function) {
        self.starts.clear();
        self.starts.resize(f.block_capacity() + 1, 0);
        for target in &self.targets {
            self.starts[target.index()] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.predecessors.resize(total as usize, f.entry());
        for &block in f.block_order.iter().rev() {
            for edge in self.edges[block].clone() {
                let start = &mut self.starts[self.targets[edge as usize].index()];
                *start -= 1;
                self.predecessors[*start as usize] = block;
            }
        }
    }

    /// Finds the orders alone, which leaves [`Self::predecessors`] out of date.
    pub fn search(&mut self, f: &Function) {
        self.list_edges(f);
        self.rpo.clear();
        self.preorder.clear();
        self.rpo_index.reset(f.block_capacity(), UNREACHED);
        self.rpo_index[f.entry()] = 0;
        self.preorder.push((f.entry(), 0));
        let (mut number, mut edges) = (0, self.edges[f.entry()].clone());
        loop {
            if let Some(edge) = edges.next_back() {
                let target = self.targets[edge as usize];
                if self.rpo_index[target] == UNREACHED {
                    self.rpo_index[target] = 0;
                    self.preorder.push((target, number));
                    self.path.push((number, edges));
                    (number, edges) = (self.preorder.len() as u32 - 1, self.edges[target].clone());
                }
                continue;
            }
            self.rpo.push(self.preorder[number as usize].0);
            let Some(parent) = self.path.pop() else { break };
            (number, edges) = parent;
        }
        self.rpo.reverse();
        for (index, &block) in self.rpo.iter().enumerate() {
            self.rpo_index[block] = index as u32;
        }
    }

    fn list_edges(&mut self, f: &Function) {
        self.targets.clear();
        self.edges.reset(f.block_capacity(), 0..0);
        for &block in &f.block_order {
            let start = self.targets.len() as u32;
            f.for_each_successor(block, |target| self.targets.push(target));
            self.edges[block] = start..self.targets.len() as u32;
        }
    }
}
