//! Proofs that a sum is never negative, and so of comparisons.
//!
//! The ranges of its variables may show it. If not, a fact is subtracted that cancels one of them, and the rest is proved
//! in turn. That finds `i < m` from `i < n` and `n == m`, which ranges cannot.

use std::ops::RangeInclusive;

use ir::{IntPredicate, Value};

use super::facts::{Fact, Source};
use super::{Atom, AtomId, Model, Sum, View};
use crate::Editor;

/// How many facts one proof may use, and how many it may try.
const MAX_FACTS_USED: u32 = 3;
const MAX_FACTS_TRIED: u32 = 24;

impl Model<'_> {
    /// The outcome of a comparison wherever the sums in `given` are not negative, if it is the same in every iteration.
    pub fn decide(
        &mut self,
        ed: &Editor<'_>,
        predicate: IntPredicate,
        [left, right]: [Value; 2],
        given: &[Sum],
    ) -> Option<bool> {
        use IntPredicate::*;
        if predicate.is_equality() {
            let differ = [[Ult, Ugt], [Slt, Sgt]].into_iter().flatten().any(|order| {
                self.slack(ed, order, [left, right]).is_some_and(|slack| self.is_nonnegative(ed, &slack, given))
            });
            return differ.then_some(predicate == Ne);
        }
        let slack = self.slack(ed, predicate, [left, right])?;
        if self.is_nonnegative(ed, &slack, given) {
            return Some(true);
        }
        self.is_nonnegative(ed, &Sum::from(-1).minus(&slack)?, given).then_some(false)
    }

    /// The sum that is not negative exactly when two values are in this order.
    pub fn slack(&mut self, ed: &Editor<'_>, order: IntPredicate, [left, right]: [Value; 2]) -> Option<Sum> {
        let view = View::exact(order.is_signed());
        slack_of(order, &self.sum(ed, left, view)?, &self.sum(ed, right, view)?)
    }

    pub fn stays_within(&mut self, ed: &Editor<'_>, sum: &Sum, range: &RangeInclusive<i128>) -> bool {
        let slacks = [sum.offset(-range.start()), Sum::from(*range.end()).minus(sum)];
        slacks.iter().all(|slack| slack.is_some_and(|slack| self.is_nonnegative(ed, &slack, &[])))
    }

    pub(super) fn is_nonnegative(&mut self, ed: &Editor<'_>, sum: &Sum, given: &[Sum]) -> bool {
        self.search(ed, sum, given, !self.is_strict, MAX_FACTS_USED, &mut { MAX_FACTS_TRIED })
    }

    /// Proves something that is to become a fact, and so has to hold even if one of its atoms is poison.
    pub(super) fn strictly<R>(&mut self, prove: impl FnOnce(&mut Self) -> R) -> R {
        let was_strict = std::mem::replace(&mut self.is_strict, true);
        let answer = prove(self);
        self.is_strict = was_strict;
        answer
    }

    /// With `may_assume_defined`, the answer does not matter if an atom of the goal is poison.
    fn search(
        &mut self,
        ed: &Editor<'_>,
        goal: &Sum,
        given: &[Sum],
        may_assume_defined: bool,
        depth: u32,
        tries: &mut u32,
    ) -> bool {
        let [least, greatest] = self.bounds(ed, goal);
        if least >= 0 || greatest < 0 || depth == 0 {
            return least >= 0;
        }
        for atom in goal.terms().filter_map(|(variable, _)| variable.atom()) {
            self.explore(ed, atom);
        }
        for index in 0..given.len() + self.facts.len() {
            let Fact { sum, source } = match given.get(index) {
                Some(&sum) => Fact { sum, source: Source::Guard },
                None => self.facts[index - given.len()],
            };
            let Some(rest) = cancel(goal, &sum) else { continue };
            if matches!(source, Source::Definition(value) if !may_assume_defined || !self.mentions(goal, value)) {
                continue;
            }
            if *tries == 0 {
                return false;
            }
            *tries -= 1;
            if self.search(ed, &rest, given, may_assume_defined && source != Source::Test, depth - 1, tries) {
                return true;
            }
        }
        false
    }

    /// Whether a sum is poison if `value` is. A step does not count, since the first iteration has not taken one.
    fn mentions(&self, sum: &Sum, value: Value) -> bool {
        let fixed = sum.terms().map(|(variable, _)| variable).filter(|variable| !variable.varies());
        let mut atoms = fixed.filter_map(|variable| variable.atom());
        atoms.any(|id| matches!(self.atoms[id].atom, Atom::Value(own, _) if own == value))
    }

    /// The least and the greatest that a sum can be, going by each variable alone.
    pub(super) fn bounds(&mut self, ed: &Editor<'_>, sum: &Sum) -> [i128; 2] {
        let mut total = [Some(sum.constant); 2];
        for (variable, factor) in sum.terms() {
            let mut range = variable.atom().map_or([1, 1], |atom| self.atom_bounds(ed, atom));
            if variable.varies() {
                range = product_bounds(range, [0, self.last_iteration]);
            }
            let term = product_bounds(range, [factor.into(); 2]);
            for (side, unbounded) in UNBOUNDED.into_iter().enumerate() {
                total[side] = total[side].filter(|_| term[side] != unbounded).and_then(|it| it.checked_add(term[side]));
            }
        }
        [0, 1].map(|side| total[side].unwrap_or(UNBOUNDED[side]))
    }

    fn atom_bounds(&mut self, ed: &Editor<'_>, id: AtomId) -> [i128; 2] {
        if let Some(range) = self.atoms[id].range {
            return range;
        }
        let range = match self.atoms[id].atom {
            Atom::Value(value, view) => match ed.known(value) {
                Some(known) if view == View::Signed => [known.smin, known.smax],
                Some(known) => [known.umin as i128, known.umax as i128],
                None => UNBOUNDED,
            },
            Atom::Product(a, b) => product_bounds(self.atom_bounds(ed, a), self.atom_bounds(ed, b)),
        };
        self.atoms[id].range = Some(range);
        range
    }
}

/// As bounds, these stand for any number that is at least as far out.
const UNBOUNDED: [i128; 2] = [i128::MIN, i128::MAX];

fn product_bounds(a: [i128; 2], b: [i128; 2]) -> [i128; 2] {
    let times = |a: i128, b: i128| match a.saturating_mul(b) {
        product if product == -i128::MAX => i128::MIN,
        product => product,
    };
    let corners = [times(a[0], b[0]), times(a[0], b[1]), times(a[1], b[0]), times(a[1], b[1])];
    corners.into_iter().fold([i128::MAX, i128::MIN], |[least, greatest], it| [least.min(it), greatest.max(it)])
}

/// What is left to prove of `goal` once a multiple of `fact` has taken away the first variable that they share.
fn cancel(goal: &Sum, fact: &Sum) -> Option<Sum> {
    let factors = |(variable, wanted): (_, i64)| (i128::from(wanted), i128::from(fact.factor_of(variable)));
    let (wanted, offered) = goal.terms().map(factors).find(|(wanted, offered)| wanted * offered > 0)?;
    let (wanted, offered) = (wanted.abs(), offered.abs());
    if wanted % offered == 0 {
        return goal.plus_times(fact, -(wanted / offered));
    }
    // A multiple of an integer that is above minus its factor is not negative.
    goal.times(offered)?.offset(offered - 1)?.plus_times(fact, -wanted)
}

/// The sum that is not negative exactly when two numbers are in this order.
pub(super) fn slack_of(order: IntPredicate, left: &Sum, right: &Sum) -> Option<Sum> {
    use IntPredicate::*;
    match order.unsigned() {
        Ule => right.minus(left),
        Ult => right.minus(left)?.offset(-1),
        Uge => left.minus(right),
        Ugt => left.minus(right)?.offset(-1),
        _ => None,
    }
}
