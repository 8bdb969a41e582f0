//! Estimates how often each block runs and each edge is taken.
//!
//! Branch weights are believed where there are some. Otherwise a path that ends in `unreachable`, unwinds or makes a
//! cold call is rare, a loop goes round several times, and a few compares have a likely outcome.
//!
//! One pass in each direction over the blocks, in an order that keeps loops together.

use std::ops::Range;

use ir::flow::{Cfg, LoopForest};
use ir::{AttrKind, BlockId, Function, IdVec, InstId, IntPredicate, Module, Op, Value};

use crate::mir::span;

/// How many times a loop is taken to run.
const TRIPS: f32 = 12.0;
/// The weight of a rare edge, where a usual one has 1.
const RARE: f32 = 1.0 / 4096.0;
/// A block that runs less often than this, for each call, is cold.
pub const COLD: f32 = 1.0 / 256.0;
/// Keeps deep nests and long chains of branches within a float's range.
const LIMITS: (f32, f32) = (1e-6, 1e12);

#[derive(Default)]
pub struct Frequencies {
    blocks: IdVec<BlockId, Estimate>,
    probabilities: Vec<f32>,
    /// For each loop, how often it is entered, and how much leaves it before that is scaled to match.
    flows: Vec<(f32, f32)>,
}

#[derive(Clone, Default)]
struct Estimate {
    frequency: f32,
    rare: bool,
    edges: Range<u32>,
}

impl Frequencies {
    pub fn of(&self, block: BlockId) -> f32 {
        self.blocks[block].frequency
    }

    /// The probability of each edge that leaves a block, in the order of its successors.
    pub fn edges(&self, block: BlockId) -> &[f32] {
        &self.probabilities[span(&self.blocks[block].edges)]
    }

    pub(crate) fn compute(&mut self, module: &Module, f: &Function, cfg: &Cfg, loops: &LoopForest) {
        self.blocks.reset(f.block_capacity(), Estimate::default());
        self.probabilities.clear();
        for &block in loops.order().iter().rev() {
            let mut successors = f.successors(block).peekable();
            let doomed = successors.peek().is_some() && successors.all(|next| self.blocks[next].rare);
            self.blocks[block].rare = doomed || f.insts(block).any(|id| is_rare(module, f, id));
        }
        for &block in loops.order() {
            self.weigh_edges(module, f, loops, block);
        }
        self.propagate(f, cfg, loops);
    }

    fn weigh_edges(&mut self, module: &Module, f: &Function, loops: &LoopForest, block: BlockId) {
        let Some(last) = f.last(block) else { return };
        let start = self.probabilities.len();
        if let Some(weights) = f.edge_weights(module, last) {
            self.probabilities.extend(weights.iter().map(|&weight| weight.max(1) as f32));
        } else {
            let bias = f.as_branch(last).map_or(1.0, |branch| bias(module, f, branch.condition));
            for (edge, next) in f.successors(block).enumerate() {
                let leaves_loop = loops.innermost(block).is_some_and(|id| !loops.contains(id, next));
                let weight = if edge == 0 { bias } else { 1.0 };
                let weight = if leaves_loop { weight / TRIPS } else { weight };
                self.probabilities.push(if self.blocks[next].rare { weight * RARE } else { weight });
            }
        }
        let edges = &mut self.probabilities[start..];
        let total: f32 = edges.iter().sum();
        for edge in edges {
            *edge /= total;
        }
        self.blocks[block].edges = start as u32..self.probabilities.len() as u32;
    }

    /// Pushes frequency along forward edges. A loop multiplies what enters it, and lets out as much as came in.
    fn propagate(&mut self, f: &Function, cfg: &Cfg, loops: &LoopForest) {
        self.flows.clear();
        self.blocks[f.entry()].frequency = 1.0;
        // The loops that are open, each with the first of the `exits` that left it, which wait for it to end.
        let mut open = Vec::new();
        let mut exits: Vec<(BlockId, f32)> = Vec::new();
        for &block in loops.order() {
            while let Some((_, first)) = open.pop_if(|(id, _)| !loops.contains(*id, block)) {
                let (entered, left) = self.flows.pop().unwrap_or_default();
                let outer = open.last().map(|&(id, _)| id);
                let mut escaped = None;
                for (next, share) in exits.drain(first..) {
                    let flow = share * (entered / left.max(f32::MIN_POSITIVE)).min(LIMITS.1);
                    self.blocks[next].frequency += flow;
                    if outer.is_some_and(|id| !loops.contains(id, next)) {
                        escaped = Some(escaped.unwrap_or(0.0) + flow);
                    }
                }
                // An exit from several loops at once is scaled by the innermost alone, which keeps this linear.
                if let (Some(flow), Some((entered, _))) = (escaped, self.flows.last_mut()) {
                    *entered = (*entered - flow).max(*entered / 2.0);
                }
            }
            let mut frequency = self.blocks[block].frequency;
            if let Some(id) = loops.innermost(block).filter(|&id| loops.loops[id].header == block) {
                open.push((id, exits.len()));
                self.flows.push((frequency, 0.0));
                frequency *= TRIPS;
            }
            frequency = frequency.clamp(LIMITS.0, LIMITS.1);
            self.blocks[block].frequency = frequency;
            for (next, edge) in f.successors(block).zip(span(&self.blocks[block].edges)) {
                let flow = frequency * self.probabilities[edge];
                let leaves = open.last().is_some_and(|&(id, _)| !loops.contains(id, next));
                match self.flows.last_mut() {
                    _ if cfg.rpo_index(next) <= cfg.rpo_index(block) => {}
                    Some((_, left)) if leaves => {
                        *left += flow;
                        exits.push((next, flow));
                    }
                    _ => self.blocks[next].frequency += flow,
                }
            }
        }
    }
}

fn is_rare(module: &Module, f: &Function, id: InstId) -> bool {
    let is_cold = |attrs| module.attrs.function(attrs).has(AttrKind::Cold);
    match f[id].op {
        Op::Unreachable | Op::LandingPad(_) | Op::Resume | Op::CatchPad | Op::CleanupPad => true,
        Op::Call(call) | Op::Invoke(call) => {
            let callee = f.callee(id).and_then(|callee| module.global(callee).as_function());
            is_cold(f.call_site(call).attrs) || callee.is_some_and(|header| is_cold(header.attrs))
        }
        _ => false,
    }
}

/// The odds that a condition holds. Pointers are seldom equal, and integers seldom zero or negative.
fn bias(module: &Module, f: &Function, condition: Value) -> f32 {
    const LIKELY: f32 = 5.0 / 3.0;
    let Some(id) = condition.as_local() else { return 1.0 };
    let (Op::ICmp(predicate), &[left, right]) = (f[id].op, f.operands(id)) else { return 1.0 };
    let tests_bits = left.as_local().is_some_and(|id| f[id].op == Op::And);
    let special = f.type_of(module, left).is_ptr() || (!tests_bits && matches!(right.as_small_int(), Some(0 | -1)));
    match predicate {
        IntPredicate::Eq | IntPredicate::Slt if special => 1.0 / LIKELY,
        IntPredicate::Ne | IntPredicate::Sgt if special => LIKELY,
        _ => 1.0,
    }
}
