//! Chooses how a loop counts, and finds the iterations that this gives.

use super::function::{Type, wrap};
use super::known::{Known, Op, Point, Predicate};
use super::{Kernel, PerRun, RUNS};

/// The most times that a loop's body runs in one run, however deep it is.
const MAX_POINTS: usize = 280;

/// Where a loop tests its counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Top,
    /// At the bottom, after the step.
    Next,
    /// At the bottom, before the step.
    Current,
    /// Like Rust's `start..=limit`, which makes no step at the limit.
    Inclusive,
}

pub struct Counter {
    pub start: Known,
    pub step: Known,
    /// `Add` or `Sub`.
    pub op: Op,
    pub limit: Known,
    /// The loop goes on while this holds for the counter and the limit.
    pub predicate: Predicate,
    pub test: Test,
    /// The start is tested before the loop.
    pub is_guarded: bool,
    /// The loop steps a pointer to elements of this type, and the numbers here are its offsets.
    pub element: Option<Type>,
}

/// What a counter does in all runs.
#[derive(Default)]
pub struct Trace {
    pub points: Vec<Point>,
    /// The counter at each point.
    pub numbers: Vec<i128>,
    /// The operands of each step whose result is tested or starts an iteration.
    pub steps: Vec<(i128, i128)>,
}

impl Kernel {
    /// The counter of a loop in a nest that has `height` levels from this one inwards.
    pub(super) fn counter(&mut self, height: usize) -> (Counter, Trace) {
        let parameters = self.parameters.len();
        for _ in 0..10 {
            let counter = match self.dice.below(100) {
                0..30 if !self.loops.is_empty() => self.triangular_counter(height),
                30..42 if height == 1 => self.pointer_counter(),
                _ => self.integer_counter(height),
            };
            if let Some(trace) = self.trace(&counter) {
                return (counter, trace);
            }
            // What a triangular counter has computed uses none of these.
            self.parameters.truncate(parameters);
        }
        let [start, step] = [0, 1].map(|number| Known::literal(32, number));
        let (limit, predicate) = (step.clone(), Predicate::NE);
        let once =
            Counter { start, step, op: Op::Add, limit, predicate, test: Test::Top, is_guarded: false, element: None };
        let trace = self.trace(&once).expect("it has no more points than the loop around it");
        (once, trace)
    }

    /// How often a loop should go round in each run, and whether that is a constant.
    fn counts(&self, height: usize, at_least: i128) -> (PerRun<i128>, bool) {
        let is_literal = self.dice.percent(14);
        let count = |run: usize| {
            let count = match self.dice.below(10) {
                _ if height > 1 => self.dice.pick(&[0, 1, 2, 2, 3, 3, 4, 5]),
                _ if !self.loops.is_empty() => self.dice.pick(&[0, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33]),
                0 if is_literal || self.is_constant => 64,
                1..5 if is_literal || self.is_constant => self.dice.between(2..=8),
                _ if is_literal || self.is_constant => self.dice.between(2..=33),
                // One run is short, and one is long enough for the widest vectors.
                _ if run == 0 => self.dice.pick(&[0, 0, 0, 1, 1, 2, 3]),
                0..3 if run == 1 => self.dice.between(66..=140),
                _ if run == 1 => self.dice.pick(&[32, 64]) + self.dice.between(-1..=3),
                0 => self.dice.between(0..=40),
                _ => self.dice.pick(&[4, 8, 8, 16, 16, 32]) + self.dice.between(-1..=1),
            };
            count.max(at_least)
        };
        (if is_literal { [count(0); RUNS] } else { self.per_run(count) }, is_literal)
    }

    /// Where the test is, and whether there is a guard.
    fn any_test(&self) -> (Test, bool) {
        let test = self.dice.weighted(&[(8, Test::Top), (8, Test::Next), (2, Test::Current)]);
        (test, test != Test::Top && self.dice.percent(70))
    }

    fn integer_counter(&mut self, height: usize) -> Counter {
        let is_odd = !self.is_textbook && self.dice.percent(if self.is_plain { 12 } else { 55 });
        let bits = match self.dice.below(10) {
            0..5 if is_odd => self.dice.pick(&[8, 8, 16]),
            5 if is_odd => self.dice.pick(&[7, 12, 24, 33, 128]),
            _ => self.dice.pick(&[32, self.pointer_bits, 64]),
        };
        let (mut test, mut is_guarded) = self.any_test();
        let mut direction = if self.dice.percent(if self.is_textbook { 8 } else { 25 }) { -1 } else { 1 };
        let mut stride: i128 = match self.dice.below(10) {
            0 if is_odd => self.dice.pick(&[7, 16, 37, 1 << (bits - 4), (1 << (bits - 3)) + 1]),
            1..5 if is_odd => self.dice.pick(&[2, 3, 3, 4, 8]),
            5 | 6 if !self.is_textbook => self.dice.pick(&[2, 3, 4, 8]),
            _ => 1,
        };
        let (is_signed, mut or_equal) = (self.dice.percent(50), self.dice.percent(20));
        if !self.is_textbook && self.dice.percent(10) {
            (test, is_guarded, direction, stride, or_equal) = (Test::Inclusive, true, 1, 1, true);
        }
        let less = Predicate::less(is_signed, or_equal);
        let predicate = match direction {
            _ if !or_equal && self.dice.percent(35) => Predicate::NE,
            1 => less,
            _ => less.swapped(),
        };
        let is_step_variable = test != Test::Inclusive && is_odd && self.dice.percent(25);
        let strides =
            if is_step_variable { self.per_run(|_| self.dice.pick(&[1, 1, 2, 3, 5])) } else { [stride; RUNS] };
        let (counts, is_literal) = self.counts(height, i128::from(test != Test::Top && !is_guarded));
        let spans: PerRun<i128> = std::array::from_fn(|run| strides[run].wrapping_mul(counts[run]));

        // The counter covers a range from `low` upwards, in either direction.
        let is_low_literal = is_literal || self.dice.percent(if is_odd { 35 } else { 80 });
        let low = |run: usize| {
            if !is_odd || self.dice.percent(30) {
                return self.dice.pick(&[0, 0, 0, 0, 0, 1, 1, 2, 5, if is_signed { -3 } else { 3 }]);
            }
            let edge = self.dice.pick(&[0, wrap(1 << (bits - 1), bits)]);
            let room = self.dice.pick(&[0, 6, spans[run] / 2, spans[run], spans[run], spans[run].wrapping_add(1)]);
            edge.wrapping_sub(room)
        };
        let lows = if is_low_literal { [low(1); RUNS] } else { self.per_run(low) };
        let highs: PerRun<i128> = std::array::from_fn(|run| lows[run].wrapping_add(spans[run]));
        let (starts, ends) = if direction == 1 { (lows, highs) } else { (highs, lows) };

        let may_overshoot = predicate != Predicate::NE && !is_literal && direction == 1;
        let limits = self.per_run(|run| {
            let mut shortfall = i128::from(or_equal);
            if test == Test::Current {
                shortfall += strides[run];
            }
            if may_overshoot {
                shortfall += self.dice.between(0..=strides[run] - 1);
            }
            ends[run].wrapping_sub(direction * shortfall)
        });
        let op = if direction == -1 && self.dice.percent(30) { Op::Sub } else { Op::Add };
        let steps = strides.map(|stride| if op == Op::Sub { stride } else { direction * stride });
        let (start, step, limit) = (self.operand(bits, starts), self.operand(bits, steps), self.operand(bits, limits));
        Counter { start, step, op, limit, predicate, test, is_guarded, element: None }
    }

    /// A literal if the numbers are all the same, or else a parameter.
    fn operand(&mut self, bits: u32, numbers: PerRun<i128>) -> Known {
        let is_uniform = numbers.iter().all(|&number| number == numbers[0]);
        if is_uniform && (!self.is_constant || self.dice.percent(60)) {
            return Known::literal(bits, numbers[0]);
        }
        self.parameter(bits, numbers)
    }

    /// One that starts or ends at the counter of the loop around it.
    fn triangular_counter(&mut self, height: usize) -> Counter {
        let outer = self.subscript_of(self.loops.len() - 1);
        let outer = if outer.bits() < 16 { self.convert(&outer, 32, true) } else { outer };
        let bits = outer.bits();
        let (start, limit) = if self.dice.percent(50) {
            (Known::literal(bits, 0), outer)
        } else {
            let start = if self.dice.percent(50) { self.compute_with(Op::Add, &outer, 1) } else { outer };
            (start, self.operand(bits, self.counts(height, 0).0))
        };
        let predicate = Predicate::less(self.dice.percent(60), self.dice.percent(30));
        let (test, is_guarded) = self.any_test();
        Counter { start, step: Known::literal(bits, 1), op: Op::Add, limit, predicate, test, is_guarded, element: None }
    }

    fn pointer_counter(&mut self) -> Counter {
        let (bits, element) = (self.pointer_bits, self.element);
        let (test, is_guarded) = self.dice.pick(&[(Test::Top, false), (Test::Next, true), (Test::Next, false)]);
        let stride = if self.is_textbook { 1 } else { self.dice.pick(&[1, 1, -1, -1, 2, 3]) };
        let step = stride * element.bytes();
        let (counts, _) = self.counts(1, i128::from(test != Test::Top && !is_guarded));
        let less = Predicate::less(true, false);
        Counter {
            start: Known::literal(bits, 0),
            step: Known::literal(bits, step),
            op: Op::Add,
            limit: self.operand(bits, counts.map(|count| count * step)),
            predicate: self.dice.pick(&[Predicate::NE, Predicate::NE, if step > 0 { less } else { less.swapped() }]),
            test,
            is_guarded,
            element: Some(element),
        }
    }

    /// `None` if the loop runs for too long.
    fn trace(&self, counter: &Counter) -> Option<Trace> {
        let bits = counter.start.bits();
        let [starts, steps, limits] = [&counter.start, &counter.step, &counter.limit].map(|known| self.numbers(known));
        let (mut trace, mut totals) = (Trace::default(), [0; RUNS]);
        for (parent, &Point { run, .. }) in self.points().iter().enumerate() {
            let holds = |number| counter.predicate.holds(bits, number, limits[parent]);
            let mut number = starts[parent];
            let is_tested_first = counter.test == Test::Top || counter.is_guarded;
            if !self.active[parent] || is_tested_first && !holds(number) {
                continue;
            }
            for iteration in 0.. {
                totals[run] += 1;
                if totals[run] > MAX_POINTS {
                    return None;
                }
                trace.points.push(Point { run, parent, iteration, is_reached: true });
                trace.numbers.push(number);
                let is_last = match counter.test {
                    Test::Current => !holds(number),
                    Test::Inclusive => number == limits[parent],
                    Test::Top | Test::Next => false,
                };
                if is_last {
                    break;
                }
                trace.steps.push((number, steps[parent]));
                number = counter.op.apply(bits, number, steps[parent]).0;
                if matches!(counter.test, Test::Top | Test::Next) && !holds(number) {
                    break;
                }
            }
        }
        Some(trace)
    }
}
