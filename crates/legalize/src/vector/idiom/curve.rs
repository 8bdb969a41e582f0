//! Recognises a saturating clamp by what it computes.
//!
//! The combiner moves the comparisons of `clamp((x + 128) >> 8, 0, 255)` up to `x`, and the truncation into the arms of the
//! selects, in an order that depends on how the source was written. So no pattern is matched here. The result is seen as
//! a function of one vector, and evaluated on intervals of that vector's range, which are split until each has one formula.

use ir::Intrinsic::{Smax, Smin, Umax, Umin};
use ir::{Flags, IntPredicate, Op, Value};

use super::range::Range;
use super::survey::{Node, Survey};

/// The most instructions between the result and the vector that it is a function of.
const MOST_DEPTH: u32 = 8;
/// The most intervals that are tried.
const MOST_INTERVALS: usize = 12;
/// These keep all numbers well within 128 bits.
const MOST_FACTOR: i128 = 1 << 16;
const MOST_OFFSET: i128 = 1 << 80;

/// `(factor * x + offset) >> shift`, which never decreases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Line {
    pub factor: i128,
    pub offset: i128,
    pub shift: u32,
}

impl Line {
    fn constant(number: i128) -> Self {
        Self { factor: 0, offset: number, shift: 0 }
    }

    fn at(self, x: i128) -> i128 {
        (self.factor * x + self.offset) >> self.shift
    }

    fn plus(self, number: i128) -> Self {
        Self { offset: self.offset + (number << self.shift), ..self }
    }

    /// Splits the interval if the line crosses `bound` within it.
    fn stays_beside(self, bound: i128, interval: Range) -> Result<(), Stop> {
        if self.at(interval.least) >= bound || self.at(interval.most) < bound {
            return Ok(());
        }
        Err(Stop::Split(((bound << self.shift) - self.offset + self.factor - 1).div_euclid(self.factor)))
    }

    /// The numbers that lanes of `width` bits stand for, given that they are equal to this modulo their width.
    fn read(self, width: u32, signed: bool, interval: Range) -> Result<Self, Stop> {
        let all = Range::of_type(width, signed);
        let moved = self.plus(-((self.at(interval.least) - all.least) >> width << width));
        moved.stays_beside(all.most + 1, interval)?;
        Ok(moved)
    }
}

enum Stop {
    /// The interval has to be cut before this number.
    Split(i128),
    Poison,
    Unknown,
}

/// A value that is the nearest that its lanes can hold to a [`Line`] of `source`.
pub struct Clamp {
    pub source: Value,
    /// How the source's lanes are read, and those numbers for which the value is not poison.
    pub is_source_signed: bool,
    pub domain: Range,
    /// The numbers outside this give a bound.
    pub sloping: Range,
    pub line: Line,
    /// The value's own lanes.
    pub width: u32,
    pub signed: bool,
}

impl Survey<'_> {
    pub fn as_clamp(self, value: Value) -> Option<Clamp> {
        let sources = std::iter::successors(self.only_input(value), |&source| self.only_input(source));
        // A source that is itself bounded or truncated would leave part of the clamp to be done apart.
        let is_source = |&source: &Value| {
            let is_part = matches!(
                self.node(source),
                Node::Call(Smin | Smax | Umin | Umax, ..) | Node::Select(..) | Node::Unary(Op::Trunc, _)
            );
            matches!(self.width(source), 8 | 16 | 32 | 64) && !is_part
        };
        for source in sources.take(MOST_DEPTH as usize).filter(is_source) {
            for is_source_signed in [true, false] {
                let Some(pieces) = self.pieces(value, source, is_source_signed) else { continue };
                for signed in [false, true] {
                    if let Some((line, sloping)) = clamped_line(&pieces, self.width(value), signed) {
                        let domain = pieces.iter().map(|&(interval, _)| interval).reduce(Range::union)?;
                        return Some(Clamp {
                            source,
                            is_source_signed,
                            domain,
                            sloping,
                            line,
                            width: self.width(value),
                            signed,
                        });
                    }
                }
            }
        }
        None
    }

    /// The operand that is not a constant, or the condition of a `select`.
    fn only_input(self, value: Value) -> Option<Value> {
        let input = match self.node(value) {
            Node::Unary(Op::Trunc | Op::ZExt | Op::SExt, source) | Node::Select(source, ..) => source,
            Node::Binary(_, source, other) | Node::Call(_, source, other) if other.is_constant() => source,
            _ => return None,
        };
        self.f.type_of(self.module, input).is_vector().then_some(input)
    }

    /// The formula of `value` on each interval of `source` where it is not poison.
    fn pieces(self, value: Value, source: Value, signed: bool) -> Option<Vec<(Range, Line)>> {
        let (mut pieces, mut waiting) = (Vec::new(), vec![self.range(source).read(self.width(source), signed)]);
        for _ in 0..MOST_INTERVALS {
            let Some(interval) = waiting.pop() else { return Some(pieces) };
            match (Evaluation { input: self, source, interval }).of(value, MOST_DEPTH) {
                Ok(line) => pieces.push((interval, line)),
                Err(Stop::Split(at)) => {
                    waiting.extend([Range { most: at - 1, ..interval }, Range { least: at, ..interval }])
                }
                Err(Stop::Poison) => {}
                Err(Stop::Unknown) => return None,
            }
        }
        None
    }
}

/// The line of the widest piece that slopes, with its interval, if all pieces give the nearest number to it that fits.
fn clamped_line(pieces: &[(Range, Line)], width: u32, signed: bool) -> Option<(Line, Range)> {
    let slopes = pieces.iter().filter(|(_, line)| line.factor != 0);
    let &(sloping, line) = slopes.max_by_key(|(interval, _)| interval.most - interval.least)?;
    let (line, bounds) = (line.read(width, signed, sloping).ok()?, Range::of_type(width, signed));
    let mut is_clamped = false;
    for &(interval, own) in pieces {
        let (own, reached) = (own.read(width, signed, interval).ok()?, interval.map(|x| line.at(x)));
        if own != line
            && (own.factor != 0 || reached.map(|y| y.clamp(bounds.least, bounds.most)) != Range::only(own.at(0)))
        {
            return None;
        }
        is_clamped |= !reached.fits(width, signed);
    }
    let unclamped = pieces.iter().filter(|(interval, _)| interval.map(|x| line.at(x)).fits(width, signed));
    is_clamped.then(|| (line, unclamped.fold(sloping, |all, &(interval, _)| all.union(interval))))
}

/// The input on one interval of a source's numbers.
#[derive(Clone, Copy)]
struct Evaluation<'a> {
    input: Survey<'a>,
    source: Value,
    interval: Range,
}

impl Evaluation<'_> {
    /// A formula that a value's lanes are equal to, modulo their width.
    fn of(self, value: Value, depth: u32) -> Result<Line, Stop> {
        if self.input.width(value) > 64 {
            return Err(Stop::Unknown);
        }
        let line = if value == self.source {
            Line { factor: 1, offset: 0, shift: 0 }
        } else if let Some(number) = self.input.number(value) {
            Line::constant(number)
        } else if depth > 0 {
            self.of_instruction(value, depth - 1)?
        } else {
            return Err(Stop::Unknown);
        };
        let (first, last) = (line.at(self.interval.least), line.at(self.interval.most));
        if first == last {
            return Ok(Line::constant(first & ((1 << self.input.width(value)) - 1)));
        }
        if line.offset.abs() < MOST_OFFSET { Ok(line) } else { Err(Stop::Unknown) }
    }

    fn read(self, value: Value, signed: bool, depth: u32) -> Result<Line, Stop> {
        self.of(value, depth)?.read(self.input.width(value), signed, self.interval)
    }

    fn of_instruction(self, value: Value, depth: u32) -> Result<Line, Stop> {
        let width = self.input.width(value);
        let number = |operand| self.input.number(operand).ok_or(Stop::Unknown);
        match self.input.node(value) {
            Node::Unary(Op::Trunc, source) => self.of(source, depth),
            Node::Unary(op @ (Op::ZExt | Op::SExt), source) => self.read(source, op == Op::SExt, depth),
            Node::Select(condition, yes, no) => {
                let Node::Binary(Op::ICmp(predicate), left, right) = self.input.node(condition) else {
                    return Err(Stop::Unknown);
                };
                self.of(if self.holds(predicate, left, right, depth)? { yes } else { no }, depth)
            }
            Node::Call(extreme @ (Smin | Smax | Umin | Umax), left, right) => {
                let less = if matches!(extreme, Smin | Smax) { IntPredicate::Slt } else { IntPredicate::Ult };
                let predicate = if matches!(extreme, Smin | Umin) { less } else { less.swapped() };
                self.of(if self.holds(predicate, left, right, depth)? { left } else { right }, depth)
            }
            Node::Binary(op @ (Op::LShr | Op::AShr), source, amount) => {
                let (line, amount) = (self.read(source, op == Op::AShr, depth)?, self.input.amount(amount));
                let shift =
                    amount.map(|amount| line.shift + amount).filter(|&shift| shift < 32).ok_or(Stop::Unknown)?;
                Ok(Line { shift, ..line })
            }
            Node::Binary(Op::Xor, source, other) => match (self.of(source, depth)?, number(other)?) {
                (line, bits) if line.factor == 0 => Ok(Line::constant(line.at(0) ^ bits)),
                (line, sign) if sign == Range::any(width).least => Ok(line.plus(sign)),
                _ => Err(Stop::Unknown),
            },
            Node::Binary(op @ (Op::Add | Op::Mul | Op::Shl), source, other) => {
                let is_exact = value.as_local().is_some_and(|id| self.input.f[id].flags.contains(Flags::NSW));
                let line = if is_exact { self.read(source, true, depth)? } else { self.of(source, depth)? };
                let factor = match op {
                    Op::Add => 1,
                    Op::Mul => number(other)?,
                    _ => 1 << self.input.amount(other).ok_or(Stop::Unknown)?,
                };
                if !(1..MOST_FACTOR).contains(&factor)
                    || factor * line.factor >= MOST_FACTOR
                    || (factor > 1 && line.shift > 0)
                {
                    return Err(Stop::Unknown);
                }
                let scaled = Line { factor: line.factor * factor, offset: line.offset * factor, ..line };
                let result = if op == Op::Add { scaled.plus(number(other)?) } else { scaled };
                if is_exact { self.unless_overflowing(result, width) } else { Ok(result) }
            }
            _ => Err(Stop::Unknown),
        }
    }

    fn unless_overflowing(self, line: Line, width: u32) -> Result<Line, Stop> {
        let all = Range::any(width);
        line.stays_beside(all.least, self.interval)?;
        line.stays_beside(all.most + 1, self.interval)?;
        if Range::only(line.at(self.interval.least)).fits(width, true) { Ok(line) } else { Err(Stop::Poison) }
    }

    fn holds(self, predicate: IntPredicate, left: Value, right: Value, depth: u32) -> Result<bool, Stop> {
        use IntPredicate::*;
        if self.input.width(left) > 64 || !self.input.f.type_of(self.input.module, left).is_vector() {
            return Err(Stop::Unknown);
        }
        let bound = Range::only(self.input.number(right).ok_or(Stop::Unknown)?);
        let bound = bound.read(self.input.width(left), predicate.is_signed()).least;
        let (threshold, holds_above) = match predicate.unsigned() {
            Ult => (bound, false),
            Ule => (bound + 1, false),
            Ugt => (bound + 1, true),
            Uge => (bound, true),
            _ => return Err(Stop::Unknown),
        };
        let line = self.read(left, predicate.is_signed(), depth)?;
        line.stays_beside(threshold, self.interval)?;
        Ok((line.at(self.interval.least) >= threshold) == holds_above)
    }
}
