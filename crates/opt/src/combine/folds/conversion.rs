//! Floats that were integers: their comparisons and their exact arithmetic need no float at all.

use ir::apint::low_mask;
use ir::{ApInt, Builder, Flags, Float, FloatFormat, FloatPredicate, InstId, Op, Type, Value};

use crate::analysis::Interval;
use crate::combine::{Combiner, Fold, fold};

const MAX_WIDTH: u32 = 64;

/// An integer that a float is the conversion of, and its bounds as the conversion reads it.
struct Converted {
    integer: Value,
    least: i128,
    most: i128,
}

impl Combiner<'_, '_> {
    fn as_converted(&self, value: Value) -> Option<Converted> {
        let (id, op @ (Op::SiToFp | Op::UiToFp)) = self.ed.def(value)? else { return None };
        let integer = self.ed.only_operand(id);
        let known = self.ed.known(integer).filter(|known| known.width <= MAX_WIDTH)?;
        let (least, most) =
            if op == Op::SiToFp { (known.smin, known.smax) } else { (known.umin as i128, known.umax as i128) };
        Some(Converted { integer, least, most })
    }

    /// The format of a float that has the usual sign, exponent and fraction.
    pub(super) fn plain_format(&self, ty: Type) -> Option<FloatFormat> {
        self.module.types.scalar(ty).float_format().filter(|&format| format != FloatFormat::DoubleDouble)
    }

    /// A conversion never reverses an order, so the integers below, at and above a constant are three runs.
    pub(super) fn compare_converted(&mut self, id: InstId, predicate: FloatPredicate) -> Option<Fold> {
        let ([left, right], ty) = (self.operands(id)?, self.ed[id].ty);
        let (Converted { integer, least, most }, bound) = (self.as_converted(left)?, self.ed.uniform_float(right)?);
        let (format, width) = (self.plain_format(self.ed.ty(left))?, self.int_width(self.ed.ty(integer))?);
        if bound.is_nan() || bound.is_denormal() {
            return None;
        }
        let first_with = |passes: fn(std::cmp::Ordering) -> bool| {
            let (mut low, mut high) = (least, most + 1);
            while low < high {
                let middle = low + (high - low) / 2;
                let converted = Float::from_int(format, &ApInt::from_i128(128, middle), true).0;
                (low, high) =
                    if converted.compare(bound).is_some_and(passes) { (low, middle) } else { (middle + 1, high) };
            }
            low
        };
        let (equal, greater) = (first_with(|order| order.is_ge()), first_with(|order| order.is_gt()));
        // By the predicate's bits for less, greater and equal. The last but one is all that is not between.
        let (first, end) = [
            (0, 0),
            (equal, greater),
            (greater, most + 1),
            (equal, most + 1),
            (least, equal),
            (least, greater),
            (equal, greater),
            (least, most + 1),
        ][predicate as usize & 7];
        let is_inverse = predicate as usize & 7 == 6;
        if first >= end || (first, end) == (least, most + 1) {
            return fold("comparison-of-integer", self.int(ty, ((first < end) != is_inverse).into()));
        }
        let interval = Interval { width, first: first as u128 & low_mask(width), span: (end - first - 1) as u128 };
        fold(
            "comparison-of-integer",
            self.test_interval(integer, if is_inverse { interval.complement()? } else { interval }),
        )
    }

    /// If both operands are exact, the result is rounded once, as its conversion is.
    pub(super) fn arithmetic_of_converted(&mut self, id: InstId) -> Option<Fold> {
        let ([left, right], ir::Inst { op, ty, .. }) = (self.operands(id)?, self.ed[id]);
        let (a, format) = (self.as_converted(left)?, self.plain_format(ty)?);
        let number = self.ed.ty(a.integer);
        let b = self.as_converted(right).or_else(|| {
            let constant = self.ed.uniform_float(right)?;
            let value = constant
                .to_int(MAX_WIDTH, true)
                .filter(|value| Float::from_int(format, value, true).0 == constant)?
                .to_i128()?;
            Some(Converted { integer: self.int(number, value as u128), least: value, most: value })
        })?;
        let is_exact =
            |side: &Converted| side.least.abs().max(side.most.abs()) <= 1 << format.precision().min(MAX_WIDTH - 2);
        let dies = |side: Value| side.is_constant() || self.ed.has_one_use(side);
        if self.ed.ty(b.integer) != number || !is_exact(&a) || !is_exact(&b) || !dies(left) || !dies(right) {
            return None;
        }
        // Zero times a negative number is a negative zero.
        let may_be_zero = |side: &Converted| side.least <= 0 && side.most >= 0;
        let (op, corners) = match op {
            Op::FAdd => (Op::Add, [a.least + b.least, a.most + b.most].repeat(2)),
            Op::FSub => (Op::Sub, [a.least - b.most, a.most - b.least].repeat(2)),
            Op::FMul if !(may_be_zero(&a) && b.least < 0 || may_be_zero(&b) && a.least < 0) => {
                (Op::Mul, vec![a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most])
            }
            _ => return None,
        };
        let half = 1_i128 << (self.int_width(number)? - 1);
        let fits = |(_, range): &(Op, std::ops::Range<i128>)| corners.iter().all(|corner| range.contains(corner));
        let (conversion, _) = [(Op::SiToFp, -half..half), (Op::UiToFp, 0..2 * half)].into_iter().find(fits)?;
        let builder = self.builder();
        fold(
            "arithmetic-of-integers",
            builder.cast(conversion, builder.emit(op, Flags::empty(), number, &[a.integer, b.integer]), ty),
        )
    }
}
