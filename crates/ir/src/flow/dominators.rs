//! The dominator tree.
//!
//! If the graph is reducible, a block's immediate dominator is the nearest common one of the blocks that come to it from
//! before, so one pass in reverse post-order finds them all. If it is not, or that pass climbs too far, the algorithm of
//! Lengauer and Tarjan takes over, which is O(edges × log blocks) on any graph. A dominance query is one comparison.

use super::Cfg;
use crate::{BlockId, IdVec};

const NONE: u32 = u32::MAX;
/// How many steps up the tree the one pass may take for each block, and on top of that.
const STEPS_PER_BLOCK: usize = 16;
const SPARE_STEPS: usize = 4096;

#[derive(Clone, Default)]
pub struct DomTree {
    nodes: IdVec<BlockId, Node>,
    preorder: Vec<BlockId>,
    /// The reachable blocks in reverse post-order.
    ranked: Vec<Ranked>,
    /// The source and the target of each edge that goes back in that order.
    back_edges: Vec<[BlockId; 2]>,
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

#[derive(Clone, Copy)]
struct Ranked {
    /// The place of its immediate dominator in the order.
    idom: u32,
    size: u32,
    /// Where its next child starts in the preorder.
    next_start: u32,
    depth: u32,
}

impl Ranked {
    fn below(idom: u32) -> Self {
        Self { idom, size: 1, next_start: 1, depth: 0 }
    }
}

/// Lengauer and Tarjan's state for one block. Every field is a depth-first number.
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
        if self.find_in_one_pass(cfg) {
            self.number_subtrees(cfg.rpo(), block_capacity);
            if self.back_edges.iter().all(|&[source, target]| self.dominates(target, source)) {
                return;
            }
        }
        self.find_in_any_graph(cfg, block_capacity);
        self.number_subtrees(cfg.rpo(), block_capacity);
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

    /// Finds the dominators that there would be without the edges that go back, unless that takes too long.
    fn find_in_one_pass(&mut self, cfg: &Cfg) -> bool {
        self.back_edges.clear();
        self.ranked.clear();
        self.ranked.resize(cfg.rpo().len(), Ranked::below(0));
        let ranked = self.ranked.as_mut_slice();
        let mut steps_left = STEPS_PER_BLOCK * ranked.len() + SPARE_STEPS;
        for (&block, place) in cfg.rpo().iter().zip(0..).skip(1) {
            let mut idom = NONE;
            for &source in cfg.predecessors(block) {
                let mut other = cfg.rpo_index(source);
                if other >= place {
                    self.back_edges.push([source, block]);
                    continue;
                }
                if idom == NONE {
                    idom = other;
                }
                while idom != other {
                    (idom, other) = (idom.min(other), ranked[idom.max(other) as usize].idom);
                    steps_left -= 1;
                    if steps_left == 0 {
                        return false;
                    }
                }
            }
            ranked[place as usize].idom = idom;
        }
        true
    }

    #[cold]
    fn find_in_any_graph(&mut self, cfg: &Cfg, block_capacity: usize) {
        let preorder = cfg.preorder();
        self.numbers.reset(block_capacity, NONE);
        self.vertices.clear();
        for (&(block, _), number) in preorder.iter().zip(0..) {
            self.numbers[block] = number;
            let alone = Vertex { semi: number, idom: 0, ancestor: NONE, best: number, bucket: NONE, next_in_bucket: 0 };
            self.vertices.push(alone);
        }
        self.find_semidominators(cfg, &preorder);
        self.ranked.fill(Ranked::below(0));
        let place = |number: usize| cfg.rpo_index(preorder[number].0);
        for w in 1..self.vertices.len() {
            let Vertex { idom, semi, .. } = self.vertices[w];
            if idom != semi {
                self.vertices[w].idom = self.vertices[idom as usize].idom;
            }
            self.ranked[place(w) as usize].idom = place(self.vertices[w].idom as usize);
        }
    }

    fn find_semidominators(&mut self, cfg: &Cfg, preorder: &[(BlockId, u32)]) {
        for (w, &(block, parent)) in preorder.iter().enumerate().skip(1).rev() {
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

    fn number_subtrees(&mut self, rpo: &[BlockId], block_capacity: usize) {
        let ranked = &mut self.ranked[..rpo.len()];
        for place in (1..rpo.len()).rev() {
            let Ranked { idom, size, .. } = ranked[place];
            ranked[idom as usize].size += size;
        }
        self.nodes.reset(block_capacity, Node::default());
        self.nodes[rpo[0]].size = ranked[0].size;
        self.preorder.clear();
        self.preorder.resize(rpo.len(), rpo[0]);
        for place in 1..rpo.len() {
            let Ranked { idom, size, .. } = ranked[place];
            let above = &mut ranked[idom as usize];
            let (start, depth) = (above.next_start, above.depth + 1);
            above.next_start += size;
            (ranked[place].next_start, ranked[place].depth) = (start + 1, depth);
            self.nodes[rpo[place]] = Node { idom: Some(rpo[idom as usize]), start, size, depth };
            self.preorder[start as usize] = rpo[place];
        }
    }
}
