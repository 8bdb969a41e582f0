//! Predecessors and depth-first orders. Linear in the number of edges.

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
    stack: Vec<Step>,
}

#[derive(Clone, Copy)]
enum Step {
    Enter { block: BlockId, parent: u32 },
    Leave(BlockId),
}

impl Cfg {
    pub fn compute(&mut self, f: &Function) {
        self.find_predecessors(f);
        self.search(f);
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
        for &block in &f.block_order {
            for successor in f.successors(block) {
                self.starts[successor.index()] += 1;
            }
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.predecessors.resize(total as usize, f.entry());
        for &block in f.block_order.iter().rev() {
            for successor in f.successors(block) {
                self.starts[successor.index()] -= 1;
                self.predecessors[self.starts[successor.index()] as usize] = block;
            }
        }
    }

    /// Finds the orders alone, which leaves [`Self::predecessors`] out of date.
    pub fn search(&mut self, f: &Function) {
        self.rpo.clear();
        self.preorder.clear();
        self.rpo_index.reset(f.block_capacity(), UNREACHED);
        self.stack.push(Step::Enter { block: f.entry(), parent: 0 });
        while let Some(step) = self.stack.pop() {
            match step {
                Step::Enter { block, parent } if self.rpo_index[block] == UNREACHED => {
                    self.rpo_index[block] = 0;
                    let number = self.preorder.len() as u32;
                    self.preorder.push((block, parent));
                    self.stack.push(Step::Leave(block));
                    for successor in f.successors(block).filter(|&next| self.rpo_index[next] == UNREACHED) {
                        self.stack.push(Step::Enter { block: successor, parent: number });
                    }
                }
                Step::Enter { .. } => {}
                Step::Leave(block) => self.rpo.push(block),
            }
        }
        self.rpo.reverse();
        for (index, &block) in self.rpo.iter().enumerate() {
            self.rpo_index[block] = index as u32;
        }
    }
}
