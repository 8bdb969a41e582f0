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
    /// The source and the target of each edge, and each block's part of them. The function is asked for them only once.
    all_edges: Vec<(BlockId, BlockId)>,
    edges: IdVec<BlockId, Range<u32>>,
    /// The path of the search: each block, and those of its edges that are still to be followed.
    path: Vec<(BlockId, Range<u32>)>,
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

    /// The latest place in [`Self::rpo`] from which an edge leads to a block.
    #[inline]
    pub fn last_source(&self, block: BlockId) -> Option<u32> {
        self.predecessors(block).iter().map(|&source| self.rpo_index[source]).filter(|&index| index != UNREACHED).max()
    }

    fn find_predecessors(&mut self, f: &Function) {
        self.starts.clear();
        self.starts.resize(f.block_capacity() + 1, 0);
        for (_, target) in &self.all_edges {
            self.starts[target.index()] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.predecessors.resize(total as usize, f.entry());
        let (starts, predecessors) = (self.starts.as_mut_slice(), self.predecessors.as_mut_slice());
        for &(source, target) in self.all_edges.iter().rev() {
            let start = &mut starts[target.index()];
            *start -= 1;
            predecessors[*start as usize] = source;
        }
    }

    fn search(&mut self, f: &Function) {
        self.list_edges(f);
        self.rpo_index.reset(f.block_capacity(), UNREACHED);
        self.rpo_index[f.entry()] = 0;
        let (mut rpo, mut path) = (std::mem::take(&mut self.rpo), std::mem::take(&mut self.path));
        let (all, edges_of, places) = (self.all_edges.as_slice(), self.edges.as_slice(), self.rpo_index.as_mut_slice());
        rpo.clear();
        let (mut block, mut edges) = (f.entry(), edges_of[f.entry().index()].clone());
        loop {
            if let Some(edge) = edges.next_back() {
                let (_, target) = all[edge as usize];
                if places[target.index()] == UNREACHED {
                    places[target.index()] = 0;
                    path.push((block, edges));
                    (block, edges) = (target, edges_of[target.index()].clone());
                }
                continue;
            }
            rpo.push(block);
            let Some(parent) = path.pop() else { break };
            (block, edges) = parent;
        }
        rpo.reverse();
        for (index, &block) in rpo.iter().enumerate() {
            places[block.index()] = index as u32;
        }
        (self.rpo, self.path) = (rpo, path);
    }

    /// Each reachable block in the preorder of a depth-first search, with the preorder number of its parent.
    pub(super) fn preorder(&self) -> Vec<(BlockId, u32)> {
        let (mut preorder, mut pending) = (Vec::with_capacity(self.rpo.len()), vec![(self.rpo[0], 0)]);
        let mut is_seen = vec![false; self.edges.len()];
        while let Some((block, parent)) = pending.pop() {
            if !std::mem::replace(&mut is_seen[block.index()], true) {
                let number = preorder.len() as u32;
                preorder.push((block, parent));
                pending.extend(self.edges[block].clone().map(|edge| (self.all_edges[edge as usize].1, number)));
            }
        }
        preorder
    }

    fn list_edges(&mut self, f: &Function) {
        let mut all = std::mem::take(&mut self.all_edges);
        all.clear();
        self.edges.reset(f.block_capacity(), 0..0);
        for &block in &f.block_order {
            let start = all.len() as u32;
            f.for_each_successor(block, |target| all.push((block, target)));
            self.edges[block] = start..all.len() as u32;
        }
        self.all_edges = all;
    }
}
