//! The dominator tree, by the algorithm of Lengauer and Tarjan with path compression.
//!
//! O(edges × log blocks) on any graph, irreducible or not. A dominance query is one comparison.

use super::Cfg;
use crate::{BlockId, IdVec};

const NONE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct DomTree {
    nodes: IdVec<BlockId, Node>,
    preorder: Vec<BlockId>,
    numbers: IdVec<BlockId, u32>,
    vertices: Vec<Vertex>,
    path: Vec<usize>,
}

/// A block's subtree is `preorder[start..start + size]`. An unreachable block's is empty.
#[derive(Clone, Copy, Default)]
struct Node {
    idom: Option<BlockId>,
    start: u32,
    size: u32,
    depth: u32,
}

/// The algorithm's state for one block. Every field is a depth-first number.
#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    idom: u32,
    /// The link in the forest of finished vertices, and the vertex of least `semi` on the way to it.
    ancestor: u32,
    best: u32,
    /// The list of vertices that this one semidominates, and this one's link in such a list.
    bucket: u32,
    next_in_bucket: u32,
}

impl DomTree {
    pub fn compute(&mut self, cfg: &Cfg, block_capacity: usize) {
        self.numbers.reset(block_capacity, NONE);
        self.vertices.clear();
        for (&(block, _), number) in cfg.preorder.iter().zip(0..) {
            self.numbers[block] = number;
            let alone = Vertex { semi: number, idom: 0, ancestor: NONE, best: number, bucket: NONE, next_in_bucket: 0 };
            self.vertices.push(alone);
        }
        self.find_semidominators(cfg);
        self.nodes.reset(block_capacity, Node::default());
        for w in 1..self.vertices.len() {
            let Vertex { idom, semi, .. } = self.vertices[w];
            if idom != semi {
                self.vertices[w].idom = self.vertices[idom as usize].idom;
            }
            self.nodes[cfg.preorder[w].0].idom = Some(cfg.preorder[self.vertices[w].idom as usize].0);
        }
        self.number_subtrees(cfg.rpo());
    }

    /// The immediate dominator; `None` for the entry and for an unreachable block.
    #[inline]
    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].idom
    }

    /// Whether every path to `b` passes `a`. A block dominates itself, and every unreachable block. Of a block that
    /// is newer than the tree, nothing is known.
    #[inline]
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let (Some(a), Some(b)) = (self.nodes.at(a), self.nodes.at(b)) else { return false };
        b.start.wrapping_sub(a.start) < a.size || b.size == 0
    }

    /// The number of strict dominators.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.nodes[block].depth
    }

    /// A reachable block's place in the entry's [`Self::subtree`].
    #[inline]
    pub fn preorder_index(&self, block: BlockId) -> u32 {
        self.nodes[block].start
    }

    /// The blocks that `block` dominates, in preorder, with siblings in reverse post-order.
    #[inline]
    pub fn subtree(&self, block: BlockId) -> &[BlockId] {
        let Node { start, size, .. } = self.nodes[block];
        &self.preorder[start as usize..][..size as usize]
    }

    pub fn children(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let &child = rest.first()?;
            rest = &rest[self.nodes[child].size as usize..];
            Some(child)
        })
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        for (w, &(block, parent)) in cfg.preorder.iter().enumerate().skip(1).rev() {
            let mut semi = parent;
            for &predecessor in cfg.predecessors(block) {
                let v = self.numbers[predecessor];
                if v <= w as u32 {
                    semi = semi.min(v);
                } else if v != NONE {
                    let best = self.evaluate(v as usize);
                    semi = semi.min(self.vertices[best].semi);
                }
            }
            self.vertices[w] = Vertex { semi, idom: parent, ancestor: parent, ..self.vertices[w] };
            // A parent that is the semidominator is the dominator too, as is so for most blocks.
            if semi != parent {
                self.vertices[w].next_in_bucket = std::mem::replace(&mut self.vertices[semi as usize].bucket, w as u32);
            }

            let mut v = std::mem::replace(&mut self.vertices[parent as usize].bucket, NONE);
            while v != NONE {
                let best = self.evaluate(v as usize);
                let deferred = self.vertices[best].semi < self.vertices[v as usize].semi;
                self.vertices[v as usize].idom = if deferred { best as u32 } else { parent };
                v = self.vertices[v as usize].next_in_bucket;
            }
        }
    }

    /// The vertex of least `semi` between `v` and the root of its tree in the forest, root excluded.
    #[inline]
    fn evaluate(&mut self, v: usize) -> usize {
        let mut at = v;
        while self.vertices.get(self.vertices[at].ancestor as usize).is_some_and(|above| above.ancestor != NONE) {
            self.path.push(at);
            at = self.vertices[at].ancestor as usize;
        }
        while let Some(at) = self.path.pop() {
            let above = self.vertices[self.vertices[at].ancestor as usize];
            if self.vertices[above.best as usize].semi < self.vertices[self.vertices[at].best as usize].semi {
                self.vertices[at].best = above.best;
            }
            self.vertices[at].ancestor = above.ancestor;
        }
        self.vertices[v].best as usize
    }

    fn number_subtrees(&mut self, rpo: &[BlockId]) {
        for &block in rpo.iter().rev() {
            self.nodes[block].size += 1;
            if let Some(idom) = self.nodes[block].idom {
                self.nodes[idom].size += self.nodes[block].size;
            }
        }
        self.preorder.clear();
        self.preorder.resize(rpo.len(), rpo[0]);
        // From here on, `numbers` holds the place where each block's next child will start.
        for &block in rpo {
            if let Some(idom) = self.nodes[block].idom {
                self.nodes[block].start = self.numbers[idom];
                self.nodes[block].depth = self.nodes[idom].depth + 1;
                self.numbers[idom] += self.nodes[block].size;
            }
            self.numbers[block] = self.nodes[block].start + 1;
            self.preorder[self.nodes[block].start as usize] = block;
        }
    }
}
