//! Folds that find what a whole tree of instructions computes, and build it anew if that takes fewer.
//!
//! Each has a model in which trees of any shape have one normal form, so it stands for endless rules: truth tables for
//! logic, coefficients for sums, outcomes for comparisons of a few values, and straight pieces for a function of one.
//!
//! A new tree reads each of its leaves at most once, as a rule must, since each use of `undef` may differ.

mod bit_tests;
mod float_terms;
mod logic;
mod outcomes;
mod pieces;
mod sum;
mod sweep;

use ir::{Builder, InstId, IntPredicate, Intrinsic, Op, Value};
use smallvec::SmallVec;

use crate::analysis::Interval;
use crate::combine::{Combiner, Fold};

/// The most instructions in a tree.
const MAX_NODES: usize = 12;

/// The instructions of a tree, each after all that it reads, and so with the root last.
type Nodes = SmallVec<[InstId; MAX_NODES]>;

impl Combiner<'_, '_> {
    /// The folds of trees that choose, for a root that compares or chooses, or that reads such a value.
    pub(super) fn simplify_choices(&mut self, id: InstId) -> Option<Fold> {
        let is_logic = self.int_width(self.ed[id].ty) == Some(1) && !matches!(self.ed[id].op, Op::ICmp(_));
        let has_choice = is_logic || self.ed.inputs(id).iter().any(|&input| self.is_choice(input));
        if has_choice && let Some(found) = self.simplify_outcomes(id) {
            return Some(found);
        }
        let is_promising = has_choice
            || !self.ed[id].op.is_binary() && self.ed.inputs(id).last()?.is_constant()
            || self.ed[id].op == Op::Select
            || self.shifts_a_constant(self.ed.lhs(id), 2);
        if is_promising { self.simplify_pieces(id) } else { None }
    }

    /// Whether a value is one of a few, by some condition.
    fn is_choice(&self, value: Value) -> bool {
        use Intrinsic::*;
        match self.ed.def(value) {
            Some((_, Op::Select)) => true,
            Some((id, Op::ZExt | Op::SExt)) => self.int_width(self.ed.ty(self.ed.only_operand(id))) == Some(1),
            Some((id, Op::Call(_))) => matches!(self.ed.intrinsic(id), Some(Smin | Smax | Umin | Umax | Scmp | Ucmp)),
            _ => false,
        }
    }

    fn shifts_a_constant(&self, value: Value, depth: u32) -> bool {
        match self.ed.def(value) {
            Some((id, Op::Shl | Op::LShr | Op::AShr | Op::And)) => {
                self.ed.lhs(id).is_constant() || depth > 0 && self.shifts_a_constant(self.ed.lhs(id), depth - 1)
            }
            _ => false,
        }
    }

    /// The nodes that die with the root, if the new tree still reads the values in `kept`.
    fn dying(&self, nodes: &[InstId], kept: &[Value]) -> Nodes {
        let mut dead = Nodes::new();
        for &id in nodes.iter().rev() {
            let is_unused = || !kept.contains(&id.into()) && self.ed.users(id).all(|user| dead.contains(&user));
            if dead.is_empty() || is_unused() {
                dead.push(id);
            }
        }
        dead
    }

    /// Whether an integer lies in an interval, which is neither empty nor all numbers.
    pub(super) fn test_interval(&mut self, value: Value, interval: Interval) -> Value {
        let ty = self.ed.ty(value);
        let (value, (predicate, bound)) = match one_comparison(interval) {
            Some(comparison) => (value, comparison),
            None => {
                let offset = self.int(ty, interval.first.wrapping_neg());
                (self.builder().add(value, offset), (IntPredicate::Ult, interval.span + 1))
            }
        };
        let bound = self.int(ty, bound);
        self.builder().icmp(predicate, value, bound)
    }
}

/// The comparison with a constant that tests for an interval, if one does.
fn one_comparison(interval: Interval) -> Option<(IntPredicate, u128)> {
    let (mask, least) = (ir::apint::low_mask(interval.width), 1 << (interval.width - 1));
    let (before, end) = (interval.first.wrapping_sub(1) & mask, interval.last().wrapping_add(1) & mask);
    Some(match () {
        _ if interval.span == 0 => (IntPredicate::Eq, interval.first),
        _ if before == end => (IntPredicate::Ne, end),
        _ if interval.first == least => (IntPredicate::Slt, end),
        _ if end == least => (IntPredicate::Sgt, before),
        _ if interval.first == 0 => (IntPredicate::Ult, end),
        _ if end == 0 => (IntPredicate::Ugt, before),
        _ => return None,
    })
}
