//! Trees of sums, differences, `not`s and products with constants, as a coefficient for each leaf.

use ir::apint::low_mask;
use ir::{Builder, Flags, InstId, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::{MAX_NODES, Nodes};
use crate::analysis::Known;
use crate::combine::{Combiner, Fold, fold};

const DEPTH: u32 = 4;

type Terms = SmallVec<[(Value, u128); 6]>;

#[derive(Default)]
struct Sum {
    /// Each leaf, and its coefficient.
    terms: Terms,
    constant: u128,
    nodes: Nodes,
    /// How often a leaf or a constant has met another of its kind, or a minus sign another.
    meetings: usize,
    /// Whether instructions with other users are looked through.
    opens_shared: bool,
    has_shared: bool,
}

impl Combiner<'_, '_> {
    /// An instruction as a sum: up to two operands with their coefficients, and a constant.
    fn as_sum(&self, value: Value) -> Option<([(Value, u128); 2], u128)> {
        let (id, op) = self.ed.def(value)?;
        if !matches!(op, Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Mul | Op::Shl) {
            return None;
        }
        let ([left, right], minus_one) = (self.operands(id)?, u128::MAX);
        Some(match op {
            Op::Add => ([(left, 1), (right, 1)], 0),
            Op::Or if self.ed[id].flags.contains(Flags::DISJOINT) => ([(left, 1), (right, 1)], 0),
            Op::Sub => ([(left, 1), (right, minus_one)], 0),
            Op::Xor => ([(self.ed.as_not(value)?, minus_one), (right, 0)], minus_one),
            Op::Mul => ([(left, self.ed.uniform_bits(right)?), (right, 0)], 0),
            Op::Shl => ([(left, 1_u128.checked_shl(self.ed.uniform_bits(right)?.try_into().ok()?)?), (right, 0)], 0),
            _ => return None,
        })
    }

    fn gather(&self, sum: &mut Sum, value: Value, factor: u128, depth: u32) {
        if let Some(bits) = self.ed.uniform_bits(value) {
            return sum.add_constant(bits.wrapping_mul(factor));
        }
        if depth > 0
            && sum.nodes.len() < MAX_NODES
            && let (Some(id), Some((operands, constant))) = (value.as_local(), self.as_sum(value))
        {
            let is_shared = depth < DEPTH && self.ed.use_count(id) > 1;
            sum.has_shared |= is_shared;
            if !is_shared || sum.opens_shared {
                sum.add_constant(constant.wrapping_mul(factor));
                for (operand, coefficient) in operands.into_iter().filter(|&(_, coefficient)| coefficient != 0) {
                    sum.meetings += usize::from(factor != 1 && coefficient != 1);
                    self.gather(sum, operand, coefficient.wrapping_mul(factor), depth - 1);
                }
                if !sum.nodes.contains(&id) {
                    sum.nodes.push(id);
                }
                return;
            }
        }
        match sum.terms.iter_mut().find(|(leaf, _)| *leaf == value) {
            Some((_, coefficient)) => {
                *coefficient = coefficient.wrapping_add(factor);
                sum.meetings += 1;
            }
            None => sum.terms.push((value, factor)),
        }
    }

    /// A sum, or an equality of two, in which terms meet.
    pub(in super::super) fn simplify_sum(&mut self, id: InstId) -> Option<Fold> {
        let [left, right] = self.operands(id)?;
        let (ty, op) = (self.ed.ty(left), self.ed[id].op);
        if self.as_sum(left).is_none() && self.as_sum(right).is_none() {
            return None;
        }
        let width = self.int_width(ty).filter(|width| (2..=Known::MAX_WIDTH).contains(width))?;
        for opens_shared in [false, true] {
            let mut sum = Sum { opens_shared, ..Sum::default() };
            if let Op::ICmp(_) = op {
                self.gather(&mut sum, left, 1, DEPTH - 1);
                self.gather(&mut sum, right, u128::MAX, DEPTH - 1);
                sum.nodes.push(id);
            } else {
                self.gather(&mut sum, id.into(), 1, DEPTH);
            }
            if sum.meetings > 0 && sum.nodes.last() == Some(&id) {
                sum.reduce(low_mask(width));
                let leaves: SmallVec<[Value; 6]> = sum.terms.iter().map(|&(leaf, _)| leaf).collect();
                let dying = self.dying(&sum.nodes, &leaves).len();
                let found = match op {
                    Op::ICmp(predicate) => self.rebuild_equality(predicate, &sum, ty, dying),
                    _ => (cost(&sum.terms, sum.constant, low_mask(width)) < dying)
                        .then(|| self.build_sum(&sum.terms, sum.constant, ty)),
                };
                if let Some(value) = found {
                    return fold("like-terms", value);
                }
            }
            if !sum.has_shared {
                break;
            }
        }
        None
    }

    /// The terms with a minus sign go to the right, and so does the constant.
    fn rebuild_equality(&mut self, predicate: IntPredicate, difference: &Sum, ty: Type, dying: usize) -> Option<Value> {
        let mask = low_mask(self.int_width(ty)?);
        let negated = |number: u128| number.wrapping_neg() & mask;
        let (mut left, mut right): (Terms, Terms) =
            difference.terms.iter().copied().partition(|&(_, coefficient)| coefficient <= mask / 2);
        for (_, coefficient) in &mut right {
            *coefficient = negated(*coefficient);
        }
        let mut constant = negated(difference.constant);
        if left.is_empty() {
            (left, right, constant) = (right, left, difference.constant);
        }
        if cost(&left, 0, mask) + cost(&right, constant, mask) + 1 >= dying {
            return None;
        }
        let (left, right) = (self.build_sum(&left, 0, ty), self.build_sum(&right, constant, ty));
        Some(self.builder().icmp(predicate, left, right))
    }

    fn build_sum(&mut self, terms: &[(Value, u128)], constant: u128, ty: Type) -> Value {
        let minus_one = self.int_width(ty).map_or(0, low_mask);
        let (subtracted, added): (Terms, Terms) =
            terms.iter().copied().partition(|&(_, coefficient)| coefficient == minus_one);
        let mut sum = None;
        for &(leaf, coefficient) in &added {
            let factor = self.int(ty, coefficient);
            let term = if coefficient == 1 { leaf } else { self.builder().mul(leaf, factor) };
            sum = Some(sum.map_or(term, |sum| self.builder().add(sum, term)));
        }
        let constant = self.int(ty, constant);
        let mut sum = sum.unwrap_or(constant);
        for (leaf, _) in subtracted {
            sum = self.builder().sub(sum, leaf);
        }
        if added.is_empty() || self.module.is_zero(constant) { sum } else { self.builder().add(sum, constant) }
    }
}

impl Sum {
    fn add_constant(&mut self, number: u128) {
        self.meetings += usize::from(self.constant != 0 && number != 0);
        self.constant = self.constant.wrapping_add(number);
    }

    fn reduce(&mut self, mask: u128) {
        self.constant &= mask;
        self.terms.retain(|(_, coefficient)| {
            *coefficient &= mask;
            *coefficient != 0
        });
    }
}

/// How many instructions [`Combiner::build_sum`] takes.
fn cost(terms: &[(Value, u128)], constant: u128, minus_one: u128) -> usize {
    let products = terms.iter().filter(|&&(_, coefficient)| coefficient != 1 && coefficient != minus_one).count();
    let starts_with_constant = terms.iter().all(|&(_, coefficient)| coefficient == minus_one);
    products + terms.len() + usize::from(constant != 0 || starts_with_constant) - 1
}
