//! How often each of a loop's tests is passed.

use ir::{InstId, IntPredicate, Value};

use super::facts::{Relation, Source, for_each_conjunct, relation};
use super::prove::slack_of;
use super::{Model, Sum, Variable, View};
use crate::{Editor, Use};

/// The exits of a loop with more blocks than this, or its exits beyond so many, are not looked at.
const MAX_BLOCKS: usize = 96;
const MAX_TESTS: usize = 12;

/// A condition that each iteration meets, and that must have a certain truth for the loop to go on.
#[derive(Clone, Copy)]
pub struct Test {
    /// The edge that is taken otherwise. Its branch may join several tests.
    pub exit: Use,
    pub condition: Value,
    pub stays_on: bool,
    pub count: Option<Count>,
}

/// A number of iterations, from the first on, in all of which a test is passed.
///
/// Without a guard it is `distance / step`. With one it is one more than that if the guard holds, and otherwise zero.
#[derive(Clone, Copy)]
pub struct Count {
    /// The lowest `width` bits of it, unsigned.
    pub(super) distance: Sum,
    pub(super) width: u32,
    pub(super) step: u64,
    pub(super) guard: Option<Guard>,
    /// Whether the next iteration does not pass it.
    pub is_exact: bool,
}

/// The test itself, in the first iteration.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub order: IntPredicate,
    pub operands: [Sum; 2],
    pub width: u32,
}

impl Count {
    pub fn as_constant(&self) -> Option<u64> {
        let distance = self.distance.as_constant().filter(|_| self.guard.is_none())?;
        Some((distance as u128 & ir::apint::low_mask(self.width)) as u64 / self.step)
    }

    /// Whether computing it takes no division.
    pub fn is_cheap(&self) -> bool {
        self.step.is_power_of_two() || self.as_constant().is_some()
    }
}

impl Model<'_> {
    /// The loop's only test, if nothing else leaves the loop and its count is exact: the number of the last iteration.
    pub fn only_count(&self) -> Option<(Test, Count)> {
        match self.tests[..] {
            [test @ Test { count: Some(count), .. }] if count.is_exact && !self.has_other_exits => Some((test, count)),
            _ => None,
        }
    }

    /// No more iterations than this are begun.
    pub fn most_iterations(&self) -> u64 {
        u64::try_from(self.last_iteration + 1).unwrap_or(u64::MAX)
    }

    pub(super) fn count_exits(&mut self, ed: &Editor<'_>) {
        let this = self.this;
        if this.blocks().len() > MAX_BLOCKS {
            return;
        }
        self.has_other_exits = false;
        self.scopes = ed.scopes_throughout(this.blocks());
        for exit in this.exits(ed) {
            match ed.edge_condition(exit) {
                Some((condition, leaves_on))
                    if this.always_runs(ed.block(exit.user)) && self.tests.len() < MAX_TESTS =>
                {
                    for_each_conjunct(ed, condition, !leaves_on, &mut |condition, stays_on| {
                        self.tests.push(Test { exit, condition, stays_on, count: None });
                    });
                }
                _ => self.has_other_exits = true,
            }
        }
        let continues = |id: InstId| ed.always_continues(id);
        self.runs_through = this.has_no_inner_cycle(ed) && this.insts(ed).all(continues);
        for index in 0..self.tests.len() {
            let test = self.tests[index];
            let count = relation(ed, test.condition, test.stays_on).and_then(|stays| self.count(ed, stays));
            self.tests[index].count = count.or_else(|| self.count_by_running(ed, &test));
        }
    }

    fn count(&mut self, ed: &Editor<'_>, Relation { predicate, operands: [left, right] }: Relation) -> Option<Count> {
        let width = self.width(ed, ed.ty(left))?;
        let count = match predicate {
            IntPredicate::Eq => return None,
            IntPredicate::Ne => self.count_to_meeting(ed, [left, right], width)?,
            _ if self.varying(ed, left).is_some() => self.count_to_crossing(ed, predicate, [left, right], width)?,
            _ if self.varying(ed, right).is_some() => {
                self.count_to_crossing(ed, predicate.swapped(), [right, left], width)?
            }
            _ => return None,
        };
        let limit = 1 << (self.word_width().min(32) - 1);
        let fits_word = count.as_constant().is_some_and(|count| count < limit) || width <= self.word_width();
        fits_word.then_some(count)
    }

    /// The loop goes on while two values differ.
    fn count_to_meeting(&mut self, ed: &Editor<'_>, operands: [Value; 2], width: u32) -> Option<Count> {
        let [left, right] = operands.map(|operand| self.sum(ed, operand, View::Wrapped));
        let gap = right?.minus(&left?)?.reduced(width);
        let closing = gap.constant_step().filter(|&step| step != 0)?;
        let step = closing.unsigned_abs();
        let distance = gap.start().times(-i128::from(closing.signum()))?.reduced(width);

        let exact = self.exact(ed, &distance, width, View::Unsigned);
        let whole = exact.or(step.is_power_of_two().then_some(distance));
        let is_hit = whole.is_some_and(|distance| distance.divided_by(step.into()).is_some());
        let is_exact = is_hit || self.cannot_miss(ed, operands);
        if is_exact {
            self.bound_iterations(ed, &exact.unwrap_or(Sum::from((1 << width) - 1)), step);
        }
        let width = if exact.is_some() { self.word_width().max(width) } else { width };
        Some(Count { distance: exact.unwrap_or(distance), width, step, guard: None, is_exact })
    }

    /// Whether two values are sure to meet before they wrap, because nothing else can end the loop and they do not.
    fn cannot_miss(&mut self, ed: &Editor<'_>, operands: [Value; 2]) -> bool {
        let is_only_way_out = self.tests.len() == 1 && !self.has_other_exits && self.runs_through;
        is_only_way_out
            && [View::Unsigned, View::Signed]
                .into_iter()
                .any(|view| operands.iter().all(|&operand| self.sum(ed, operand, view).is_some()))
    }

    /// The loop goes on while a value that varies is in this order with another.
    fn count_to_crossing(
        &mut self,
        ed: &Editor<'_>,
        order: IntPredicate,
        [moving, bound]: [Value; 2],
        width: u32,
    ) -> Option<Count> {
        let view = View::exact(order.is_signed());
        let bound = self.sum(ed, bound, view)?;
        let unwrapped = self.sum(ed, moving, view);
        // Until it wraps, a value is what it would be if it did not.
        let (moving, has_exact_start) = match unwrapped {
            Some(moving) => (moving, true),
            None if bound.varies() => return None,
            None => {
                let wrapped = self.sum(ed, moving, View::Wrapped)?;
                let start = self.exact(ed, &wrapped.start(), width, view);
                (start.unwrap_or(wrapped.start()).stepping_by(&wrapped.step())?, start.is_some())
            }
        };
        let (slack, stride) = (slack_of(order, &moving, &bound)?, moving.constant_step()?);
        let closing = slack.constant_step().filter(|&step| step != 0)?;
        let step = closing.unsigned_abs();
        let guard = Some(Guard { order, operands: [moving.start(), bound.start()], width });
        let (range, word) = (view.range(width), self.word_width().max(width));
        let room_from = |from: &Sum| match stride > 0 {
            true => Sum::from(*range.end()).minus(from),
            false => from.offset(-range.start()),
        };
        let is_strict = slack_of(order, &Sum::default(), &Sum::default()) != Some(Sum::default());
        let overshoot = i128::from(step) - i128::from(is_strict);
        if !has_exact_start {
            // Nothing can be proved of `row * width + 1`. But if the guard holds, the low bits of a distance are all of it.
            let distance = if closing > 0 { room_from(&moving.start())? } else { slack.start() };
            return Some(Count { distance, width, step, guard, is_exact: closing < 0 && overshoot == 0 });
        }
        if closing > 0 {
            // It moves away from its bound, as an index that counts down does from a length.
            let distance = room_from(&moving.start()).filter(|_| !bound.varies())?;
            let is_sure = self.is_nonnegative(ed, &slack.start(), &[]);
            return Some(Count { distance, width: word, step, guard: guard.filter(|_| !is_sure), is_exact: false });
        }

        let is_exact = unwrapped.is_some() || self.is_nonnegative(ed, &room_from(&bound)?.offset(-overshoot)?, &[]);
        let distance = slack.start().offset(step.into())?;
        let [_, farthest] = self.bounds(ed, &distance);
        let is_sure = self.is_nonnegative(ed, &distance, &[]);
        if is_exact {
            self.bound_iterations(ed, &if is_sure { distance } else { Sum::from(farthest.max(0)) }, step);
        }
        if farthest < 0 {
            return Some(Count { distance: Sum::default(), width: word, step, guard: None, is_exact });
        }
        if is_sure && (overshoot == 0 || self.stays_within(ed, &distance, &View::Unsigned.range(word))) {
            return Some(Count { distance, width: word, step, guard: None, is_exact });
        }
        Some(Count { distance: slack.start(), width: word, step, guard, is_exact })
    }

    /// Notes that no iteration is further than `distance / step` from the first.
    fn bound_iterations(&mut self, ed: &Editor<'_>, distance: &Sum, step: u64) {
        let [_, farthest] = self.bounds(ed, distance);
        self.last_iteration = self.last_iteration.min(farthest.max(0) / i128::from(step));
        let has_doubts = self.facts.iter().any(|fact| matches!(fact.source, Source::Definition(_)));
        if distance.as_constant().is_none() && (!has_doubts || self.strictly(|it| it.is_nonnegative(ed, distance, &[])))
        {
            self.add_fact(distance.plus_times(&Variable::ITERATION.into(), -i128::from(step)), Source::Test);
        }
    }
}
