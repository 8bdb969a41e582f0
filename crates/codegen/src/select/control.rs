//! Branches, and the copies that give phis their values.
//!
//! Each phi reads a register of its own that every incoming edge sets. At `-O0` a block sets them all before it branches.
//! At `-O2` each edge gets a block for its copies, which is dropped again if the allocator leaves it empty.

use ir::view::Branch;
use ir::{BlockId, Id, InstId, Op, Value};
use smallvec::SmallVec;

use super::{Patterns, Values, label};
use crate::mir::{Cond, Exit, Label, Reg};

/// How deep a condition made of `and` and `or` is turned into branches.
const SPLIT_DEPTH: u32 = 3;

/// The edges out of one block that need a block of their own, with its label.
pub type Edges = SmallVec<[(Label, BlockId); 2]>;

/// The register that each edge sets for the phi whose value is in `phi`.
#[inline]
pub(crate) fn arriving(phi: Reg) -> Reg {
    phi.plus(1)
}

pub trait Branches<'a>: Values<'a> {
    /// Tests an `i1`, and gives the exit that goes to the first target if it is true, with the probability `taken`.
    fn exit_on(&mut self, condition: Value, targets: [Label; 2], taken: f32) -> Exit;

    /// The condition for an `i1` that is still in the flags at the root, because nothing that has code came between.
    fn lingering_condition(&mut self, value: Value) -> Option<Cond>;

    /// Adds the instruction that jumps to an address.
    fn jump_to(&mut self, address: Value);

    /// Whether one test of an `and` or an `or` is better than a branch for each half.
    #[inline]
    fn tests_at_once(&self, _condition: Value) -> bool {
        false
    }

    /// Gives their values to the phis on the edge from one block to another, or on all of its edges.
    fn set_phis(&mut self, from: BlockId, to: Option<BlockId>) {
        for number in self.builder().phi_inputs(from, to) {
            let input = self.builder().phi_input(number);
            let phi = self.reg(input.phi.into());
            self.define(arriving(phi), input.value);
        }
    }

    #[inline]
    fn jump(&mut self, from: BlockId, to: BlockId) {
        self.set_phis(from, Some(to));
        self.builder_mut().exit(Exit::Jump(label(to)));
    }

    /// Asks for the result of a terminator now, if anything uses it. A phi on one of its edges would ask too late.
    fn ask_before_edges(&mut self, terminator: InstId) {
        if self.builder().use_count(terminator) > 0 && !self.f[terminator].ty.is_struct() {
            self.reg(terminator.into());
        }
    }

    /// Starts on a terminator with several successors.
    fn begin_edges(&mut self, from: BlockId) -> Edges {
        if !self.policy.optimize {
            self.set_phis(from, None);
        }
        Edges::new()
    }

    /// Where to branch to in order to take an edge.
    fn edge(&mut self, edges: &mut Edges, from: BlockId, to: BlockId, probability: f32) -> Label {
        if !self.policy.optimize || self.builder().phi_inputs(from, Some(to)).is_empty() {
            return label(to);
        }
        let own = self.builder_mut().new_share(probability);
        edges.push((own, to));
        own
    }

    fn end_edges(&mut self, from: BlockId, edges: Edges) {
        for (own, to) in edges {
            self.builder_mut().continue_at(own);
            self.jump(from, to);
        }
    }

    /// The probability of a block's edge number `edge`.
    fn probability(&self, block: BlockId, edge: usize) -> f32 {
        if self.policy.optimize { self.builder().frequencies.edges(block)[edge] } else { 0.5 }
    }

    fn conditional_branch(&mut self, block: BlockId, branch: Branch) {
        let Branch { condition, if_true, if_false } = branch;
        if if_true == if_false || condition.is_constant() {
            return self.jump(block, branch.target(condition == Value::TRUE));
        }
        let (mut edges, taken) = (self.begin_edges(block), self.probability(block, 0));
        let targets =
            [self.edge(&mut edges, block, if_true, taken), self.edge(&mut edges, block, if_false, 1.0 - taken)];
        // Whatever makes a phi's value may change the flags.
        let keeps_flags = self.policy.optimize || self.builder().phi_inputs(block, None).is_empty();
        if keeps_flags && let Some(cond) = self.lingering_condition(condition) {
            self.builder_mut().exit(Exit::Branch(cond, targets, taken));
        } else {
            branch_on(self, condition, targets, taken, SPLIT_DEPTH);
        }
        self.end_edges(block, edges);
    }

    fn computed_goto(&mut self, block: BlockId, address: Value) {
        let mut targets: Vec<_> = self.f.successors(block).collect();
        // Where this is the only computed goto, a block's address can stand for the edge to it.
        let owns_edges = self.policy.optimize && self.builder().indirect_branches == 1;
        let b = self.builder_mut();
        targets.sort_by_key(|&target| if owns_edges { b.cfg.rpo_index(target) as usize } else { target.index() });
        targets.dedup();
        let (frequency, mut edges) = (b.frequency() / targets.len() as f32, Edges::new());
        for target in targets {
            let entry = if owns_edges { b.new_label(frequency) } else { label(target) };
            b.mir.blocks[entry].pinned = true;
            b.addressed.push((target, entry));
            edges.push((entry, target));
        }
        if !owns_edges {
            self.set_phis(block, None);
        }
        self.jump_to(address);
        let b = self.builder_mut();
        let targets = b.add_targets(edges.iter().map(|&(entry, _)| entry));
        b.mir.blocks[b.current].is_dispatch = true;
        b.exit(Exit::Computed(targets));
        if owns_edges {
            self.end_edges(block, edges);
        }
    }
}

fn branch_on<'a>(s: &mut impl Branches<'a>, condition: Value, [yes, no]: [Label; 2], taken: f32, depth: u32) {
    if depth > 0 {
        if let Some((inner, Value::TRUE)) = s.absorb(condition, Op::Xor) {
            return branch_on(s, inner, [no, yes], 1.0 - taken, depth - 1);
        }
        if let Some((both, left, right)) = s.logic(condition)
            && !s.tests_at_once(condition)
        {
            // Each half is taken to decide equally often.
            let passes = if both { taken } else { 1.0 - taken }.sqrt();
            let (second, taken) = (s.builder_mut().new_share(passes), if both { passes } else { 1.0 - passes });
            branch_on(s, left, if both { [second, no] } else { [yes, second] }, taken, depth - 1);
            s.builder_mut().continue_at(second);
            return branch_on(s, right, [yes, no], taken, depth - 1);
        }
    }
    let exit = s.exit_on(condition, [yes, no], taken);
    s.builder_mut().exit(exit);
}
