//! Turns a variable with several definitions into SSA values, making only the phis that some use needs.
//!
//! Phis may stand in the iterated dominance frontier of the definitions. A block's frontier is found from the join
//! edges that leave its subtree, which a segment tree lists in logarithmic time each, so neither deep nests of loops
//! nor thousands of variables make it quadratic. The definition that reaches a block is one binary search away.

use std::sync::Arc;

use ir::flow::DomTree;
use ir::{BlockId, IdVec, InstId, Type, Value};
use smallvec::SmallVec;

use crate::Editor;

const ABSENT: u32 = u32::MAX;

#[derive(Default)]
pub struct SsaBuilder {
    dominators: Option<Arc<DomTree>>,
    joins: JoinEdges,
    ty: Option<Type>,
    /// The blocks that define the variable or may need a phi for it.
    sites: Vec<Site>,
    site_of: IdVec<BlockId, u32>,
    /// From each position in the dominator tree's preorder up to the next, the nearest site above.
    nearest: Vec<(u32, u32)>,
    unfilled: Vec<InstId>,
    /// The phis made for the present variable.
    pub phis: Vec<InstId>,
}

#[derive(Clone, Copy)]
struct Site {
    block: BlockId,
    is_join: bool,
    phi: Option<InstId>,
    at_end: Option<Value>,
}

impl SsaBuilder {
    /// Starts on a function, whose edges must then stay as they are until [`Self::close`].
    pub fn open(&mut self, ed: &mut Editor<'_>) {
        self.dominators = Some(ed.dominators());
        self.joins.depths.clear();
        self.sites.clear();
        self.site_of.reset(ed.block_capacity(), ABSENT);
    }

    pub fn close(&mut self) {
        self.dominators = None;
    }

    /// Starts on a variable, which is undefined at first. All its definitions come before any question.
    pub fn start(&mut self, ty: Type) {
        self.ty = Some(ty);
        for site in self.sites.drain(..) {
            self.site_of[site.block] = ABSENT;
        }
        self.nearest.clear();
        self.phis.clear();
    }

    /// Gives the variable's value at the end of a block, in place of any given before.
    pub fn define(&mut self, block: BlockId, value: Value) {
        self.site(block).at_end = Some(value);
    }

    pub fn value_at_start(&mut self, ed: &mut Editor<'_>, block: BlockId) -> Value {
        let value = self.reaching(ed, block, false);
        self.fill_phis(ed);
        value
    }

    pub fn value_at_end(&mut self, ed: &mut Editor<'_>, block: BlockId) -> Value {
        let value = self.reaching(ed, block, true);
        self.fill_phis(ed);
        value
    }

    fn site(&mut self, block: BlockId) -> &mut Site {
        if self.site_of[block] == ABSENT {
            self.site_of[block] = self.sites.len() as u32;
            self.sites.push(Site { block, is_join: false, phi: None, at_end: None });
        }
        &mut self.sites[self.site_of[block] as usize]
    }

    fn tree(&self) -> &DomTree {
        self.dominators.as_ref().expect("the builder is open")
    }

    fn reaching(&mut self, ed: &mut Editor<'_>, block: BlockId, at_end: bool) -> Value {
        let ty = self.ty.expect("a variable is started");
        if let [Site { block: only, at_end: Some(value), .. }] = self.sites[..]
            && (only != block || at_end)
            && self.tree().dominates(only, block)
        {
            return value;
        }
        if self.nearest.is_empty() {
            self.find_sites(ed);
        }
        let site = match self.sites.get(self.site_of[block] as usize) {
            _ if self.tree().subtree(block).is_empty() => return ed.module.poison(ty),
            Some(site) if site.is_join || at_end => self.site_of[block],
            _ => self.tree().idom(block).map_or(ABSENT, |above| {
                let position = self.tree().preorder_index(above);
                self.nearest[self.nearest.partition_point(|&(start, _)| start <= position) - 1].1
            }),
        };
        let Some(site) = self.sites.get_mut(site as usize) else { return ed.module.undef(ty) };
        if let Some(value) = site.at_end
            && (at_end || site.block != block)
        {
            return value;
        }
        Value::from(*site.phi.get_or_insert_with(|| {
            let phi = ed.insert_phi(site.block, ty, &[]);
            self.unfilled.push(phi);
            phi
        }))
    }

    fn fill_phis(&mut self, ed: &mut Editor<'_>) {
        while let Some(phi) = self.unfilled.pop() {
            let sources: SmallVec<[BlockId; 8]> = ed.predecessors(ed.block(phi)).collect();
            let mut operands = SmallVec::<[Value; 16]>::new();
            for &source in sources.iter().rev() {
                operands.push(self.reaching(ed, source, true));
                operands.push(source.into());
            }
            ed.push_operands(phi, &operands);
            self.phis.push(phi);
        }
    }

    /// Adds the iterated dominance frontier to the sites, and fills `nearest`.
    fn find_sites(&mut self, ed: &Editor<'_>) {
        let tree = self.dominators.clone().expect("the builder is open");
        if self.joins.depths.is_empty() {
            self.joins.collect(ed, &tree);
        }
        let mut visited = 0;
        while let Some(&Site { block, .. }) = self.sites.get(visited) {
            visited += 1;
            let taken = self.joins.taken.len();
            self.joins.take_frontier(&tree, block);
            for index in taken..self.joins.taken.len() {
                self.site(self.joins.targets[self.joins.taken[index]]).is_join = true;
            }
        }
        self.joins.restore(&tree);

        let span = |site: &Site| (tree.preorder_index(site.block), tree.subtree(site.block).len() as u32);
        let mut spans: SmallVec<[_; 16]> =
            self.sites.iter().map(span).zip(0u32..).filter(|span| span.0.1 > 0).collect();
        spans.sort_unstable();
        let mut enclosing: SmallVec<[(u32, u32); 16]> = SmallVec::new();
        self.nearest.push((0, ABSENT));
        for ((start, len), site) in spans.into_iter().chain([((ABSENT, 0), ABSENT)]) {
            while let Some(&(end, _)) = enclosing.last().filter(|open| open.0 <= start) {
                enclosing.pop();
                self.nearest.push((end, enclosing.last().map_or(ABSENT, |open| open.1)));
            }
            enclosing.push((start + len, site));
            self.nearest.push((start, site));
        }
    }
}

/// The edges that are not in the dominator tree, in the preorder of their sources.
#[derive(Default)]
struct JoinEdges {
    targets: Vec<BlockId>,
    /// For each position in the preorder, its first edge.
    starts: Vec<u32>,
    /// A segment tree of the least depth of a target. Its leaves are the second half.
    depths: Vec<u32>,
    /// The edges that a search has taken out of the tree.
    taken: Vec<usize>,
}

impl JoinEdges {
    fn collect(&mut self, ed: &Editor<'_>, tree: &DomTree) {
        self.targets.clear();
        self.starts.clear();
        for &block in tree.subtree(ed.entry()) {
            self.starts.push(self.targets.len() as u32);
            ed.for_each_successor(block, |target| {
                if tree.idom(target) != Some(block) {
                    self.targets.push(target);
                }
            });
        }
        self.starts.push(self.targets.len() as u32);
        self.depths.resize(self.targets.len(), ABSENT);
        self.depths.extend(self.targets.iter().map(|&target| tree.depth(target)));
        for node in (1..self.targets.len()).rev() {
            self.depths[node] = self.depths[2 * node].min(self.depths[2 * node + 1]);
        }
    }

    /// Takes out the edges that lead from the subtree of `root` to its frontier.
    fn take_frontier(&mut self, tree: &DomTree, root: BlockId) {
        let (leaves, first) = (self.targets.len(), tree.preorder_index(root) as usize);
        let [mut low, mut high] = [first, first + tree.subtree(root).len()].map(|at| leaves + self.starts[at] as usize);
        let mut nodes: SmallVec<[usize; 32]> = SmallVec::new();
        while low < high {
            if low % 2 == 1 {
                nodes.push(low);
            }
            if high % 2 == 1 {
                nodes.push(high - 1);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
        while let Some(node) = nodes.pop() {
            match node.checked_sub(leaves) {
                _ if self.depths[node] > tree.depth(root) => {}
                None => {
                    nodes.push(2 * node);
                    nodes.push(2 * node + 1);
                }
                Some(edge) => {
                    self.taken.push(edge);
                    self.set_depth(edge, ABSENT);
                }
            }
        }
    }

    fn restore(&mut self, tree: &DomTree) {
        while let Some(edge) = self.taken.pop() {
            self.set_depth(edge, tree.depth(self.targets[edge]));
        }
    }

    fn set_depth(&mut self, edge: usize, mut depth: u32) {
        let mut node = self.targets.len() + edge;
        while std::mem::replace(&mut self.depths[node], depth) != depth && node > 1 {
            depth = depth.min(self.depths[node ^ 1]);
            node /= 2;
        }
    }
}
