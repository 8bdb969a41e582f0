//! What a condition says of other conditions and of the values that it compares, and which conditions hold where.

use ir::apint::low_mask;
use ir::flow::DomTree;
use ir::{Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Value};

use super::Known;
use crate::Editor;

/// How many users of a value, or instructions between two, are visited.
const MAX_SCAN: usize = 16;
/// How many levels of `and`, `or` and `not` are looked through: to settle a condition, and to narrow what is known.
const IMPLIED_DEPTH: u32 = 3;
const NARROWING_DEPTH: u32 = 2;

/// The numbers from `first` up to and including `first + span`, wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub width: u32,
    pub first: u128,
    pub span: u128,
}

impl Interval {
    /// The numbers that stand in this relation to `bound`, unless there are none.
    pub fn satisfying(predicate: IntPredicate, width: u32, bound: u128) -> Option<Self> {
        use IntPredicate::*;
        let mask = low_mask(width);
        let least = if predicate.is_signed() { 1 << (width - 1) } else { 0 };
        let below = bound.wrapping_sub(least) & mask;
        let (first, span) = match predicate.unsigned() {
            Eq => (bound, 0),
            Ne => (bound.wrapping_add(1), mask - 1),
            Ult => (least, below.checked_sub(1)?),
            Ule => (least, below),
            Ugt => (bound.wrapping_add(1), (mask - below).checked_sub(1)?),
            _ => (bound, mask - below),
        };
        Some(Self { width, first: first & mask, span })
    }

    pub fn minus(self, offset: u128) -> Self {
        Self { first: self.first.wrapping_sub(offset) & low_mask(self.width), ..self }
    }

    pub fn last(self) -> u128 {
        self.first.wrapping_add(self.span) & low_mask(self.width)
    }

    /// The other numbers, unless there are none.
    pub fn complement(self) -> Option<Self> {
        let span = (low_mask(self.width) - self.span).checked_sub(1)?;
        Some(Self { first: self.last().wrapping_add(1) & low_mask(self.width), span, ..self })
    }

    pub fn includes(self, other: Self) -> bool {
        let start = other.minus(self.first).first;
        self.span == low_mask(self.width) || start <= self.span && other.span <= self.span - start
    }
}

/// The outcomes for which a predicate holds: 1 equal, 2 greater, 4 less.
fn outcomes(predicate: IntPredicate) -> u8 {
    [1, 6, 2, 3, 4, 5][predicate.unsigned() as usize]
}

impl Editor<'_> {
    /// The operand of `xor x, -1`.
    pub fn as_not(&self, value: Value) -> Option<Value> {
        let (id, Op::Xor) = self.def(value)? else { return None };
        self.uniform_int(self.rhs(id))?.is_all_ones().then(|| self.lhs(id))
    }

    /// The two conditions that both have this truth when `condition` has it: the sides of a true `and` or a false
    /// `or`, in either spelling.
    pub fn conjuncts(&self, condition: Value, truth: bool) -> Option<[Value; 2]> {
        let (id, op) = self.def(condition)?;
        match (op, self.operands(id), truth) {
            (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => Some([a, b]),
            (Op::Select, &[a, b, otherwise], true) | (Op::Select, &[a, otherwise, b], false) => {
                (self.ty(a) == self[id].ty && self.uniform_bits(otherwise)? == (!truth).into()).then_some([a, b])
            }
            _ => None,
        }
    }

    /// A comparison with a constant, as the value that it tests and the numbers for which it has this truth.
    pub fn tested_interval(&self, condition: Value, truth: bool) -> Option<(Value, Interval)> {
        let (id, Op::ICmp(predicate)) = self.def(condition)? else { return None };
        let (value, bound) = (self.lhs(id), self.rhs(id));
        let bits = if self.module.is_zero(bound) { 0 } else { self.uniform_bits(bound)? };
        let width = self.module.types.scalar_bits(self.ty(value)).filter(|&width| width <= Known::MAX_WIDTH)?;
        let interval = Interval::satisfying(if truth { predicate } else { predicate.inverse() }, width, bits)?;
        if let Some((sum, Op::Add)) = self.def(value)
            && let Some(offset) = self.uniform_bits(self.rhs(sum))
        {
            return Some((self.lhs(sum), interval.minus(offset)));
        }
        Some((value, interval))
    }

    /// The truth of `question` wherever `condition` has this truth, if that settles it.
    pub fn implied(&self, condition: Value, truth: bool, question: Value) -> Option<bool> {
        if self.ty(condition) != self.ty(question) {
            return None;
        }
        self.implied_within(condition, truth, question, IMPLIED_DEPTH)
    }

    fn implied_within(&self, condition: Value, truth: bool, question: Value, depth: u32) -> Option<bool> {
        if condition == question {
            return Some(truth);
        }
        let ((fact, fact_op), (asked, asked_op)) = (self.def(condition)?, self.def(question)?);
        if let (Op::ICmp(holds), Op::ICmp(wanted)) = (fact_op, asked_op) {
            let holds = if truth { holds } else { holds.inverse() };
            let by_order = self.aligned_predicate(fact, asked, wanted, wanted.swapped()).and_then(|wanted| {
                let same_order = holds.is_equality()
                    || wanted.is_equality()
                    || holds.is_signed() == wanted.is_signed()
                    || self[fact].flags.contains(Flags::SAMESIGN);
                if same_order { settles(outcomes(holds), outcomes(wanted)) } else { None }
            });
            return by_order.or_else(|| {
                let (value, given) = self.tested_interval(condition, truth)?;
                let (_, wanted) = self.tested_interval(question, true).filter(|tested| tested.0 == value)?;
                if wanted.includes(given) { Some(true) } else { wanted.complement()?.includes(given).then_some(false) }
            });
        }
        if let (Op::FCmp(_), Op::FCmp(_)) = (fact_op, asked_op) {
            return self.implied_of_floats([(condition, truth)], asked);
        }
        let depth = depth.checked_sub(1)?;
        if let Some(inner) = self.as_not(condition) {
            return self.implied_within(inner, !truth, question, depth);
        }
        if let Some(inner) = self.as_not(question) {
            return self.implied_within(condition, truth, inner, depth).map(|answer| !answer);
        }
        let parts = self.conjuncts(condition, truth).into_iter().flatten();
        parts.into_iter().find_map(|part| self.implied_within(part, truth, question, depth)).or_else(|| {
            [true, false].into_iter().find_map(|both| {
                let answers =
                    self.conjuncts(question, both)?.map(|part| self.implied_within(condition, truth, part, depth));
                if answers.contains(&Some(!both)) { Some(!both) } else { (answers == [Some(both); 2]).then_some(both) }
            })
        })
    }

    /// The truth of an `fcmp` wherever all these conditions have their truths, if together they settle it.
    pub fn implied_of_floats(&self, given: impl IntoIterator<Item = (Value, bool)>, asked: InstId) -> Option<bool> {
        let Op::FCmp(wanted) = self[asked].op else { return None };
        let mut possible = FloatPredicate::True as u8;
        for (condition, truth) in given {
            let Some((fact, Op::FCmp(predicate))) = self.def(condition) else { continue };
            let holds = if truth { predicate } else { predicate.inverse() };
            if let Some(holds) = self.aligned_predicate(fact, asked, holds, holds.swapped()) {
                possible &= holds as u8;
            }
        }
        settles(possible, wanted as u8)
    }

    /// `same` if two comparisons have the same operands, and `swapped` if they have them in the other order.
    fn aligned_predicate<P>(&self, first: InstId, second: InstId, same: P, swapped: P) -> Option<P> {
        let (a, b) = (self.operands(first), self.operands(second));
        if a == b { Some(same) } else { (a[0] == b[1] && a[1] == b[0]).then_some(swapped) }
    }

    /// `known`, with what `condition` says of `value` when it has this truth.
    pub fn known_given(&self, value: Value, known: Known, condition: Value, truth: bool) -> Known {
        self.narrowed(value, known, condition, truth, NARROWING_DEPTH)
    }

    pub(super) fn narrowed(&self, value: Value, known: Known, condition: Value, truth: bool, depth: u32) -> Known {
        let width = known.width;
        if value == condition {
            return Known::constant(1, truth.into());
        }
        let narrowed = || match self.def(condition)? {
            (id, Op::ICmp(predicate)) => {
                let predicate = if truth { predicate } else { predicate.inverse() };
                let (left, right) = (self.lhs(id), self.rhs(id));
                if left == value {
                    return Some(known.given(predicate, &self.known_within(right, depth)?));
                }
                if right == value {
                    return Some(known.given(predicate.swapped(), &self.known_within(left, depth)?));
                }
                let (inner, op) = self.def(left).filter(|&(inner, _)| self.operands(inner).first() == Some(&value))?;
                let learnt = match (op, predicate) {
                    (Op::Add, _) => {
                        let (_, interval) =
                            self.tested_interval(condition, truth).filter(|tested| tested.0 == value)?;
                        Known::from_interval(width, interval.first, interval.last())
                    }
                    (Op::And, IntPredicate::Eq | IntPredicate::Ne) => {
                        let (mask, bits) = (self.uniform_bits(self.rhs(inner))?, self.uniform_bits(right)?);
                        let flips = predicate == IntPredicate::Ne;
                        if flips && !(mask.is_power_of_two() && bits == 0) {
                            return None;
                        }
                        let bits = if flips { mask } else { bits };
                        Known::from_bits(width, mask & !bits, mask & bits)
                    }
                    _ => return None,
                };
                Some(known.meet(&learnt))
            }
            (id, Op::Trunc) if self.only_operand(id) == value => {
                Some(known.meet(&Known::from_bits(width, (!truth).into(), truth.into())))
            }
            _ => {
                let depth = depth.checked_sub(1)?;
                if let Some(inner) = self.as_not(condition) {
                    return Some(self.narrowed(value, known, inner, !truth, depth));
                }
                let parts = self.conjuncts(condition, truth)?;
                Some(parts.into_iter().fold(known, |known, part| self.narrowed(value, known, part, truth, depth)))
            }
        };
        narrowed().unwrap_or(known)
    }

    /// Like [`Self::known`], with what the branches and assumptions that guard `at` say of a value.
    pub fn known_at(&self, value: Value, at: InstId, dominators: &DomTree) -> Option<Known> {
        let mut known = self.known(value)?;
        self.for_each_guard(value, at, dominators, |condition, truth| {
            known = self.known_given(value, known, condition, truth);
        });
        Some(known)
    }

    /// Visits conditions that are `value` or closely depend on it, and whose truth is settled whenever `at` runs.
    pub fn for_each_guard(&self, value: Value, at: InstId, dominators: &DomTree, mut visit: impl FnMut(Value, bool)) {
        let Some(id) = value.as_local().filter(|&id| self.use_count(id) > 1) else { return };
        let mut pending: smallvec::SmallVec<[InstId; 8]> = smallvec::smallvec![id];
        let mut budget = 2 * MAX_SCAN;
        while let Some(id) = pending.pop() {
            for user in self.users(id).take(budget.min(MAX_SCAN)).filter(|&user| user != at) {
                budget -= 1;
                match self[user].op {
                    Op::CondBr | Op::Call(_) if self[id].ty == ir::Type::I1 => {
                        if let Some(truth) = self.truth_after(user, at, dominators) {
                            visit(id.into(), truth);
                        }
                    }
                    Op::ICmp(_) | Op::FCmp(_) | Op::Trunc | Op::And | Op::Or | Op::Xor | Op::Select
                        if self[user].ty == ir::Type::I1 =>
                    {
                        pending.push(user);
                    }
                    Op::Add | Op::And if value == id.into() && self.rhs(user).is_constant() => pending.push(user),
                    _ => {}
                }
            }
        }
    }

    /// The truth that the condition of a branch or an assumption has whenever `at` runs.
    fn truth_after(&self, guard: InstId, at: InstId, dominators: &DomTree) -> Option<bool> {
        let (source, block) = (self.block(guard), self.block(at));
        if let Some(branch) = self.as_branch(guard) {
            let leads =
                |target| target != source && self.predecessor_count(target) == 1 && dominators.dominates(target, block);
            return [true, false].into_iter().find(|&truth| leads(branch.target(truth)));
        }
        if self.intrinsic(guard) != Some(Intrinsic::Assume) {
            return None;
        }
        let mut earlier = std::iter::successors(self.prev(at), |&id| self.prev(id)).take(4 * MAX_SCAN);
        let has_run = if source == block { earlier.any(|id| id == guard) } else { dominators.dominates(source, block) };
        has_run.then_some(true)
    }
}

/// Whether one set of outcomes lies wholly within another, or wholly outside it.
fn settles(holds: u8, wanted: u8) -> Option<bool> {
    if holds & !wanted == 0 { Some(true) } else { (holds & wanted == 0).then_some(false) }
}
