//! What one condition says of another.

use ir::apint::low_mask;
use ir::{Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Value};

use super::Known;
use crate::Editor;

/// How many levels of `and`, `or` and `not` are looked through.
const IMPLIED_DEPTH: u32 = 3;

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

    /// The truth for which a condition has [conjuncts](Self::conjuncts), and those.
    pub fn as_conjunction(&self, condition: Value) -> Option<(bool, [Value; 2])> {
        [true, false].into_iter().find_map(|truth| Some((truth, self.conjuncts(condition, truth)?)))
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
        self.implied_within::<true>(condition, truth, question, IMPLIED_DEPTH)
    }

    /// The same, more quickly: without working out what the condition says of values that it does not compare.
    pub fn plainly_implied(&self, condition: Value, truth: bool, question: Value) -> Option<bool> {
        if self.ty(condition) != self.ty(question) {
            return None;
        }
        self.implied_within::<false>(condition, truth, question, IMPLIED_DEPTH)
    }

    fn implied_within<const BY_BITS: bool>(
        &self,
        condition: Value,
        truth: bool,
        question: Value,
        depth: u32,
    ) -> Option<bool> {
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
            return by_order
                .or_else(|| self.implied_by_interval(condition, truth, question))
                .or_else(|| self.implied_by_bounds(holds, fact, wanted, asked))
                .or_else(|| if BY_BITS { self.implied_by_bits(condition, truth, wanted, asked) } else { None });
        }
        if let (Op::FCmp(_) | Op::Call(_), Op::FCmp(_) | Op::Call(_)) = (fact_op, asked_op) {
            return self
                .implied_of_floats([(condition, truth)], asked)
                .or_else(|| self.implied_by_classes(condition, truth, question));
        }
        let depth = depth.checked_sub(1)?;
        if let Some(inner) = self.as_not(condition) {
            return self.implied_within::<BY_BITS>(inner, !truth, question, depth);
        }
        if let Some(inner) = self.as_not(question) {
            return self.implied_within::<BY_BITS>(condition, truth, inner, depth).map(|answer| !answer);
        }
        let parts = self.conjuncts(condition, truth).into_iter().flatten();
        parts.into_iter().find_map(|part| self.implied_within::<BY_BITS>(part, truth, question, depth)).or_else(|| {
            [true, false].into_iter().find_map(|both| {
                let answers = self
                    .conjuncts(question, both)?
                    .map(|part| self.implied_within::<BY_BITS>(condition, truth, part, depth));
                if answers.contains(&Some(!both)) { Some(!both) } else { (answers == [Some(both); 2]).then_some(both) }
            })
        })
    }

    /// The same for a comparison that is not there, and only by a condition that compares the same two values.
    pub fn implied_order(
        &self,
        condition: Value,
        truth: bool,
        wanted: IntPredicate,
        [left, right]: [Value; 2],
    ) -> Option<bool> {
        self.conjuncts(condition, truth).unwrap_or([condition; 2]).into_iter().find_map(|part| {
            let (id, Op::ICmp(holds)) = self.def(part)? else { return None };
            let holds = match *self.operands(id) {
                [a, b] if [a, b] == [left, right] => holds,
                [a, b] if [b, a] == [left, right] => holds.swapped(),
                _ => return None,
            };
            let same_order = holds.is_equality() || wanted.is_equality() || holds.is_signed() == wanted.is_signed();
            if same_order {
                settles(outcomes(if truth { holds } else { holds.inverse() }), outcomes(wanted))
            } else {
                None
            }
        })
    }

    fn implied_by_interval(&self, condition: Value, truth: bool, question: Value) -> Option<bool> {
        let (value, given) = self.tested_interval(condition, truth)?;
        let (_, wanted) = self.tested_interval(question, true).filter(|tested| tested.0 == value)?;
        if wanted.includes(given) { Some(true) } else { wanted.complement()?.includes(given).then_some(false) }
    }

    /// If `a < b`, then whatever is at most `a` is less than whatever is at least `b`.
    fn implied_by_bounds(
        &self,
        holds: IntPredicate,
        fact: InstId,
        wanted: IntPredicate,
        asked: InstId,
    ) -> Option<bool> {
        if holds.is_equality() || wanted.is_equality() || holds.is_signed() != wanted.is_signed() {
            return None;
        }
        let ascending = |predicate: IntPredicate, id| match outcomes(predicate) {
            less @ (4 | 5) => (self.lhs(id), self.rhs(id), less == 4),
            greater => (self.rhs(id), self.lhs(id), greater == 2),
        };
        let (low, high, is_strict) = ascending(holds, fact);
        [(wanted, true), (wanted.inverse(), false)].into_iter().find_map(|(predicate, answer)| {
            let (lower, higher, wants_strict) = ascending(predicate, asked);
            let follows = (is_strict || !wants_strict)
                && (lower == low || higher == high)
                && self.is_at_most(lower, low, holds.is_signed())
                && self.is_at_most(high, higher, holds.is_signed());
            follows.then_some(answer)
        })
    }

    /// Whether one value is never above another, by the way that either is made of the other.
    fn is_at_most(&self, low: Value, high: Value, signed: bool) -> bool {
        let no_wrap = if signed { Flags::NSW } else { Flags::NUW };
        let offset = |value: Value| match self.def(value) {
            Some((id, Op::Add | Op::Or)) if self[id].flags.intersects(no_wrap | Flags::DISJOINT) => {
                let constant = self.uniform_int(self.rhs(id));
                let offset = constant
                    .and_then(|constant| if signed { constant.to_i64() } else { constant.to_u64()?.try_into().ok() });
                offset.map_or((value, 0), |offset| (self.lhs(id), offset))
            }
            _ => (value, 0),
        };
        let ((first, less), (second, more)) = (offset(low), offset(high));
        if first == second {
            return less <= more;
        }
        let shrinks = self.def(low).is_some_and(|(id, op)| match (op, self.intrinsic(id), signed) {
            (Op::And, _, false) | (_, Some(Intrinsic::Umin), false) | (_, Some(Intrinsic::Smin), true) => {
                self.inputs(id).contains(&high)
            }
            (Op::LShr | Op::UDiv | Op::URem, _, false) => self.lhs(id) == high,
            (Op::Sub, _, false) => self[id].flags.contains(no_wrap) && self.lhs(id) == high,
            _ => false,
        });
        shrinks
            || self.def(high).is_some_and(|(id, op)| match (op, self.intrinsic(id), signed) {
                (Op::Or, _, false) | (_, Some(Intrinsic::Umax), false) | (_, Some(Intrinsic::Smax), true) => {
                    self.inputs(id).contains(&low)
                }
                (Op::Add, _, false) => self[id].flags.contains(no_wrap) && self.operands(id).contains(&low),
                (Op::Or, _, true) => {
                    self.lhs(id) == low && self.uniform_int(self.rhs(id)).is_some_and(|bits| !bits.is_negative())
                }
                _ => false,
            })
    }

    /// What the condition tells of the bits and the range of the question's operands may settle it.
    fn implied_by_bits(&self, condition: Value, truth: bool, wanted: IntPredicate, asked: InstId) -> Option<bool> {
        let [left, right] = [self.lhs(asked), self.rhs(asked)];
        match [left, right].map(|side| self.refined_by(side, condition, truth)) {
            [None, None] => None,
            [a, b] => a.or_else(|| self.known(left))?.compare(wanted, &b.or_else(|| self.known(right))?),
        }
    }

    fn implied_by_classes(&self, condition: Value, truth: bool, question: Value) -> Option<bool> {
        let (given, asked) = (self.class_test(condition)?, self.class_test(question)?);
        if given.value == asked.value { asked.settled_by(given.classes(truth)) } else { None }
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
}

/// Whether one set of outcomes lies wholly within another, or wholly outside it.
fn settles(holds: u8, wanted: u8) -> Option<bool> {
    if holds & !wanted == 0 { Some(true) } else { (holds & wanted == 0).then_some(false) }
}
