//! Branches, and the copies that give phis their values.
//!
//! Each phi reads a register of its own that every incoming edge sets. At `-O0` a block sets them all before it branches.
//! At `-O2` each edge gets a block for its copies, which is dropped again if the allocator leaves it empty.

use codegen::mir::{Exit, Label, Reg};
use codegen::select::label;
use ir::{BlockId, InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use crate::inst::{Operands, inst};
use crate::registers::{RAX, RDX};
use crate::table as x86;

/// How deep a condition made of `and` and `or` is turned into branches.
const SPLIT_DEPTH: u32 = 3;

/// The edges out of one block that need a block of their own, with its label.
pub type Edges = SmallVec<[(Label, BlockId); 2]>;

impl Selector<'_> {
    pub(super) fn terminator(&mut self, id: InstId) {
        let Some(block) = self.f.block_of(id) else { return };
        let mut successors = self.f.successors(block);
        match (self.f[id].op, self.f.operands(id), successors.next(), successors.next()) {
            (Op::Br, _, Some(target), _) => self.jump(block, target),
            (Op::CondBr, &[condition, ..], Some(yes), Some(no)) => self.conditional_branch(block, condition, yes, no),
            (Op::Ret, values, ..) => self.give_results(values),
            (Op::Switch, ..) => self.switch(block, id),
            (Op::IndirectBr, &[address, ..], ..) => self.computed_goto(block, address),
            (Op::Invoke(_), _, Some(normal), Some(pad)) => self.invoke(block, id, normal, pad),
            (Op::CallBr(_), ..) => self.assembly_goto(block, id),
            (Op::Resume, &[exception], ..) => {
                let exception = self.reg(exception);
                self.call_routine("_Unwind_Resume", &[exception]);
            }
            (Op::Unreachable, ..) => {
                // After a call that does not return, even a trap would be wasted.
                if !self.f.prev(id).is_some_and(|before| self.never_returns(before)) {
                    self.push(inst(&x86::UD2, 4));
                }
            }
            (op, ..) => self.refuse(format!("the instruction `{}`", op.keyword())),
        }
    }

    /// Gives their values to the phis on the edge from one block to another, or on all of its edges.
    pub(super) fn set_phis(&mut self, from: BlockId, to: Option<BlockId>) {
        for number in self.b.phi_inputs(from, to) {
            let input = self.b.phi_input(number);
            let incoming = self.reg(input.phi.into()).plus(1);
            self.define(incoming, input.value);
        }
    }

    #[inline]
    pub(super) fn jump(&mut self, from: BlockId, to: BlockId) {
        self.set_phis(from, Some(to));
        self.b.exit(Exit::Jump(label(to)));
    }

    /// Starts on a terminator with several successors.
    pub(super) fn begin_edges(&mut self, from: BlockId) -> Edges {
        if !self.processor.optimize {
            self.set_phis(from, None);
        }
        Edges::new()
    }

    /// Where to branch to in order to take an edge.
    pub(super) fn edge(&mut self, edges: &mut Edges, from: BlockId, to: BlockId, probability: f32) -> Label {
        if !self.processor.optimize || self.b.phi_inputs(from, Some(to)).is_empty() {
            return label(to);
        }
        let own = self.b.new_label(self.b.frequency() * probability);
        edges.push((own, to));
        own
    }

    pub(super) fn end_edges(&mut self, from: BlockId, edges: Edges) {
        for (own, to) in edges {
            self.b.continue_at(own);
            self.jump(from, to);
        }
    }

    /// The probability of a block's edge number `edge`.
    pub(super) fn probability(&self, block: BlockId, edge: usize) -> f32 {
        if self.processor.optimize { self.b.frequencies.edges(block)[edge] } else { 0.5 }
    }

    fn conditional_branch(&mut self, block: BlockId, condition: Value, yes: BlockId, no: BlockId) {
        if yes == no || condition.is_constant() {
            return self.jump(block, if condition == Value::TRUE { yes } else { no });
        }
        let (mut edges, taken) = (self.begin_edges(block), self.probability(block, 0));
        let targets = [(yes, taken), (no, 1.0 - taken)].map(|(to, share)| self.edge(&mut edges, block, to, share));
        let keeps_flags = self.processor.optimize || self.b.phi_inputs(block, None).is_empty();
        match keeps_flags.then(|| self.lingering_condition(condition)).flatten() {
            Some(cond) => self.b.exit(Exit::Branch(cond, targets, taken)),
            None => self.branch_on(condition, targets, taken, SPLIT_DEPTH),
        }
        self.end_edges(block, edges);
    }

    fn branch_on(&mut self, condition: Value, [yes, no]: [Label; 2], taken: f32, depth: u32) {
        if depth > 0 {
            if let Some((inner, Value::TRUE)) = self.absorb(condition, Op::Xor) {
                return self.branch_on(inner, [no, yes], 1.0 - taken, depth - 1);
            }
            if let Some((both, left, right)) = self.logic(condition) {
                // Each half is taken to decide equally often.
                let passes = if both { taken } else { 1.0 - taken }.sqrt();
                let (second, taken) =
                    (self.b.new_label(self.b.frequency() * passes), if both { passes } else { 1.0 - passes });
                self.branch_on(left, if both { [second, no] } else { [yes, second] }, taken, depth - 1);
                self.b.continue_at(second);
                return self.branch_on(right, [yes, no], taken, depth - 1);
            }
        }
        let cond = self.condition(condition);
        self.b.exit(Exit::Branch(cond, [yes, no], taken));
    }

    /// The halves of a condition that only the root uses, and whether both have to hold.
    fn logic(&self, condition: Value) -> Option<(bool, Value, Value)> {
        let id = condition.as_local().filter(|&id| self.b.use_count(id) == 1 && self.is_near(id))?;
        match (self.f[id].op, self.f.operands(id)) {
            (Op::And, &[left, right]) | (Op::Select, &[left, right, Value::FALSE]) => Some((true, left, right)),
            (Op::Or, &[left, right]) | (Op::Select, &[left, Value::TRUE, right]) => Some((false, left, right)),
            _ => None,
        }
    }

    fn computed_goto(&mut self, block: BlockId, address: Value) {
        let mut targets: Vec<_> = self.f.successors(block).collect();
        targets.sort_by_key(|&target| self.b.cfg.rpo_index(target));
        targets.dedup();
        // Where this is the only computed goto, a block's address can stand for the edge to it.
        let owns_edges = self.processor.optimize && self.b.indirect_branches == 1;
        let frequency = self.b.frequency() / targets.len() as f32;
        let entry = |target| (if owns_edges { self.b.new_label(frequency) } else { label(target) }, target);
        let edges: Edges = targets.into_iter().map(entry).collect();
        for &(entry, target) in &edges {
            self.b.mir.blocks[entry].pinned = true;
            self.out.addressed.push((target, entry));
        }
        if !owns_edges {
            self.set_phis(block, None);
        }
        let jump = inst(&x86::JMP_INDIRECT, self.word).first(self.source(address));
        self.push(jump);
        let targets = self.b.add_targets(edges.iter().map(|&(entry, _)| entry));
        self.b.exit(Exit::Computed(targets));
        if owns_edges {
            self.end_edges(block, edges);
        }
    }

    fn invoke(&mut self, block: BlockId, id: InstId, normal: BlockId, pad: BlockId) {
        let Some(landing) = self.f.insts(pad).find(|&id| matches!(self.f[id].op, Op::LandingPad(_))) else {
            return self.refuse("exception handling with funclets");
        };
        if self.b.use_count(id) > 0 && !self.f[id].ty.is_struct() {
            // A phi on the normal edge would ask too late.
            self.reg(id.into());
        }
        self.set_phis(block, Some(pad));
        let action = self.out.exceptions.action(self.module, self.f, landing);
        let action = self.or_refuse(action, 0);
        self.call(id, Some((label(pad), action)));
        self.jump(block, normal);
    }

    pub(super) fn landing_pad(&mut self, id: InstId) {
        match self.parts_of(&self.f[id].ty) {
            [Type::PTR, Type::I32 | Type::I64] | [Type::PTR] => {}
            _ => return self.refuse("a `landingpad` that does not yield a pointer and a selector"),
        }
        [RAX, RDX].into_iter().enumerate().take(self.parts_of(&self.f[id].ty).len()).for_each(
            |(part, reg): (_, Reg)| {
                self.take(self.wanted(id, part), reg);
            },
        );
    }
}
