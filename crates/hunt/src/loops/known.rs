//! Integers whose values the generator knows and the compiler does not.
//!
//! A *point* is one execution of a function or of a loop's body, in one run. The points of one loop make a *level*.

use super::function::{Type, Value, wrap};
use super::{Kernel, PerRun, RUNS};

pub struct Level {
    /// The index of the level around it.
    pub outer: usize,
    /// In the order in which they happen.
    pub points: Vec<Point>,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub run: usize,
    /// The index of the point of the outer level that it is a part of.
    pub parent: usize,
    /// How many iterations came before it.
    pub iteration: i128,
    /// False if an earlier iteration is sure to have left the loop.
    pub is_reached: bool,
}

impl Level {
    pub fn of_function() -> Self {
        Self {
            outer: 0,
            points: (0..RUNS).map(|run| Point { run, parent: 0, iteration: 0, is_reached: true }).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Known {
    pub value: Value,
    pub level: usize,
    /// What it is at each point of that level, as a signed number.
    pub numbers: Vec<i128>,
}

impl Known {
    pub fn literal(bits: u32, number: i128) -> Self {
        Self { value: Type::Int(bits).constant(number), level: 0, numbers: vec![wrap(number, bits); RUNS] }
    }

    pub fn bits(&self) -> u32 {
        self.value.ty.bits()
    }
}

fn unsigned(number: i128, bits: u32) -> u128 {
    number as u128 & u128::MAX >> (128 - bits)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Shl,
    And,
    /// Of operands with no bit in common.
    DisjointOr,
}

impl Op {
    /// The result, and whether `nuw` and `nsw` hold.
    pub fn apply(self, bits: u32, left: i128, right: i128) -> (i128, bool, bool) {
        let (a, b) = (unsigned(left, bits), unsigned(right, bits));
        let (result, exact_unsigned, exact_signed) = match self {
            Self::Add | Self::DisjointOr => (left.wrapping_add(right), a.checked_add(b), left.checked_add(right)),
            Self::Sub => (left.wrapping_sub(right), a.checked_sub(b), left.checked_sub(right)),
            Self::Mul => (left.wrapping_mul(right), a.checked_mul(b), left.checked_mul(right)),
            Self::Shl => (left << right, a.checked_mul(1 << right), left.checked_mul(1 << right)),
            Self::And => (left & right, None, None),
        };
        let result = wrap(result, bits);
        (result, exact_unsigned == Some(unsigned(result, bits)), exact_signed == Some(result))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Predicate {
    /// Whether it holds if the left operand is less than the right, equal to it, and greater.
    outcomes: [bool; 3],
    pub is_signed: bool,
}

impl Predicate {
    pub const NE: Self = Self { outcomes: [true, false, true], is_signed: false };

    pub fn less(is_signed: bool, or_equal: bool) -> Self {
        Self { outcomes: [true, or_equal, false], is_signed }
    }

    pub fn inverse(self) -> Self {
        Self { outcomes: self.outcomes.map(|outcome| !outcome), ..self }
    }

    pub fn swapped(self) -> Self {
        let [less, equal, greater] = self.outcomes;
        Self { outcomes: [greater, equal, less], ..self }
    }

    pub fn holds(self, bits: u32, left: i128, right: i128) -> bool {
        let order = if self.is_signed { left.cmp(&right) } else { unsigned(left, bits).cmp(&unsigned(right, bits)) };
        self.outcomes[(order as isize + 1) as usize]
    }

    pub fn instruction(self) -> String {
        let sign = if self.is_signed { 's' } else { 'u' };
        match self.outcomes {
            [true, false, true] => "icmp ne".to_owned(),
            [false, true, false] => "icmp eq".to_owned(),
            [true, or_equal, _] => format!("icmp {sign}l{}", if or_equal { 'e' } else { 't' }),
            [false, or_equal, _] => format!("icmp {sign}g{}", if or_equal { 'e' } else { 't' }),
        }
    }
}

impl Kernel {
    /// The index of the current level.
    pub(super) fn level(&self) -> usize {
        self.loops.last().map_or(0, |innermost| innermost.level)
    }

    pub(super) fn points(&self) -> &[Point] {
        &self.levels[self.level()].points
    }

    /// What a value is at each point of the current level.
    pub(super) fn numbers(&self, known: &Known) -> Vec<i128> {
        let at = |mut point: usize| {
            let mut level = self.level();
            while level != known.level {
                point = self.levels[level].points[point].parent;
                level = self.levels[level].outer;
            }
            known.numbers[point]
        };
        (0..self.points().len()).map(at).collect()
    }

    /// Whether a test holds for a value wherever the current code runs.
    pub(super) fn always(&self, known: &Known, test: impl Fn(i128) -> bool) -> bool {
        self.numbers(known).into_iter().zip(&self.active).all(|(number, &is_active)| !is_active || test(number))
    }

    /// The numbers that a value has where the current code runs, in one run.
    pub(super) fn numbers_in_run(&self, known: &Known, run: usize) -> Vec<i128> {
        let is_wanted = |&(point, _): &(usize, i128)| self.active[point] && self.points()[point].run == run;
        self.numbers(known).into_iter().enumerate().filter(is_wanted).map(|(_, number)| number).collect()
    }

    pub(super) fn known(&self, value: Value, numbers: Vec<i128>) -> Known {
        Known { value, level: self.level(), numbers }
    }

    pub(super) fn parameter(&mut self, bits: u32, numbers: PerRun<i128>) -> Known {
        let (value, numbers) = (self.f.fresh(Type::Int(bits), "n"), numbers.map(|number| wrap(number, bits)));
        self.parameters.push((value.clone(), numbers));
        Known { value, level: 0, numbers: numbers.to_vec() }
    }

    /// The opcode, and some of the flags that hold for all these operands.
    pub(super) fn opcode(&self, op: Op, bits: u32, operands: impl Iterator<Item = (i128, i128)>) -> String {
        let name = match op {
            Op::Add => "add",
            Op::Sub => "sub",
            Op::Mul => "mul",
            Op::Shl => "shl",
            Op::And => return "and".to_owned(),
            Op::DisjointOr => return "or disjoint".to_owned(),
        };
        let (mut has_nuw, mut has_nsw) = (self.dice.percent(65), self.dice.percent(80));
        for (left, right) in operands {
            let (_, is_nuw, is_nsw) = op.apply(bits, left, right);
            has_nuw &= is_nuw;
            has_nsw &= is_nsw;
        }
        format!("{name}{}{}", if has_nuw { " nuw" } else { "" }, if has_nsw { " nsw" } else { "" })
    }

    pub(super) fn compute(&mut self, op: Op, left: &Known, right: &Known) -> Known {
        let bits = left.bits();
        let operands: Vec<_> = self.numbers(left).into_iter().zip(self.numbers(right)).collect();
        let reached = operands.iter().zip(&self.active).filter(|(_, is_active)| **is_active).map(|(pair, _)| *pair);
        let opcode = self.opcode(op, bits, reached);
        let value = self.f.binary(&opcode, &left.value, &right.value);
        self.known(value, operands.iter().map(|&(left, right)| op.apply(bits, left, right).0).collect())
    }

    pub(super) fn compute_with(&mut self, op: Op, left: &Known, right: i128) -> Known {
        self.compute(op, left, &Known::literal(left.bits(), right))
    }

    pub(super) fn convert(&mut self, known: &Known, bits: u32, is_signed: bool) -> Known {
        let may_say_nneg = !is_signed && bits > known.bits() && self.always(known, |number| number >= 0);
        let value = if may_say_nneg && self.dice.percent(40) {
            self.f.cast("zext nneg", &known.value, Type::Int(bits))
        } else {
            self.f.resize(&known.value, bits, is_signed)
        };
        let extended = |number| if is_signed { number } else { unsigned(number, known.bits()) as i128 };
        self.known(value, self.numbers(known).into_iter().map(|number| wrap(extended(number), bits)).collect())
    }

    /// A comparison, with its operands in either order.
    pub(super) fn test(&mut self, predicate: Predicate, left: &Known, right: &Known) -> Known {
        let value = self.comparison(predicate, &left.value, &right.value);
        let operands = self.numbers(left).into_iter().zip(self.numbers(right));
        self.known(value, operands.map(|(a, b)| -i128::from(predicate.holds(left.bits(), a, b))).collect())
    }

    pub(super) fn comparison(&mut self, predicate: Predicate, left: &Value, right: &Value) -> Value {
        if self.dice.percent(20) {
            return self.f.compare(&predicate.swapped().instruction(), right, left);
        }
        self.f.compare(&predicate.instruction(), left, right)
    }

    pub(super) fn any_predicate(&self) -> Predicate {
        let less = Predicate::less(self.dice.percent(50), self.dice.percent(30));
        self.dice.pick(&[less, less, less.inverse(), less.inverse(), Predicate::NE, Predicate::NE.inverse()])
    }

    /// Keeps the active points at which a condition is as given.
    pub(super) fn restrict(&mut self, condition: &Known, outcome: bool) {
        for (number, is_active) in self.numbers(condition).into_iter().zip(&mut self.active) {
            *is_active &= (number != 0) == outcome;
        }
    }
}
