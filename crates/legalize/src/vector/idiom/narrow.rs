//! Computes the low bits of a wide value of the input in narrow lanes.

use ir::Intrinsic::{Abs, Average, RoundedProduct, UsubSat};
use ir::{Builder, Flags, Op, Type, Value};

use super::Idioms;
use super::step::Step;
use super::survey::WIDTHS;
use crate::VectorOp;

impl Idioms<'_, '_> {
    /// The low `width` bits of each lane of a value of the input.
    pub(super) fn narrow(&self, value: Value, width: u32) -> Value {
        if let Some((step, _)) = self.facts.step(value, width, self.block) {
            return self.take_step(step, self.with_lanes(value, Type::int(width)));
        }
        let is_cheap = |&wider: &u32| wider > width && self.facts.step(value, wider, self.block).is_some();
        let nearest =
            WIDTHS.into_iter().find(is_cheap).map_or_else(|| self.operand(value), |wider| self.narrow(value, wider));
        if self.width(nearest) == width {
            return nearest;
        }
        let (range, mut flags) = (self.range(value), Flags::empty());
        flags.set(Flags::NSW, range.fits(width, true));
        flags.set(Flags::NUW, range.fits(width, false));
        self.emit(Op::Trunc, flags, self.with_lanes(value, Type::int(width)), &[nearest])
    }

    fn take_step(&self, step: Step, ty: Type) -> Value {
        let lane = self.module.types.scalar(ty);
        let width = lane.int_width().expect("an integer");
        let narrow = |value| self.narrow(value, width);
        match step {
            Step::Extend { source, signed } => self.extension(source, lane, signed),
            Step::Splat(scalar) => self.splat(ty, self.trunc(self.operand(scalar), lane)),
            Step::Pack { source, signed } => {
                let is_cheap = self.is_cheap(&[source], 16) && self.range(source).fits(16, true);
                let source = self.narrow(source, if width == 8 && is_cheap { 16 } else { self.width(source).min(32) });
                self.saturate_lanes(source, lane, signed)
            }
            Step::Same(source) => narrow(source),
            Step::Binary(op, left, right) => self.binary(op, narrow(left), narrow(right)),
            Step::Shift(op, source, amount) => self.binary(op, narrow(source), self.module.int(ty, amount.into())),
            Step::Select(condition, yes, no) => self.select(self.operand(condition), narrow(yes), narrow(no)),
            Step::Call(intrinsic, left, right) => self.compute(intrinsic, &[narrow(left), narrow(right)]),
            Step::Magnitude(source) => self.compute(Abs, &[narrow(source), Value::FALSE]),
            Step::Difference(left, right) => {
                let (left, right) = (narrow(left), narrow(right));
                self.or(self.compute(UsubSat, &[left, right]), self.compute(UsubSat, &[right, left]))
            }
            Step::Average { terms, rounds_up } => self.average(terms.map(narrow), rounds_up),
            Step::RoundedProduct(left, right) => {
                let [left, right] = [left, right].map(narrow);
                self.native(VectorOp::Intrinsic(RoundedProduct), ty, &[left, right]).unwrap_or_else(|| {
                    let (high, top_of_low) =
                        (self.high_product(left, right, true), self.lshr_by(self.mul(left, right), 14));
                    self.add(self.shl_by(high, 1), self.average([top_of_low, self.like(high, 0)], true))
                })
            }
            Step::Product { factors, signed, shift, amount } => {
                let [left, right] = factors.map(narrow);
                let high = self.high_product(left, right, signed);
                if amount >= width {
                    return self.binary(shift, high, self.like(high, (amount - width).into()));
                }
                self.or(self.shl_by(high, width - amount), self.lshr_by(self.mul(left, right), amount))
            }
        }
    }

    fn average(&self, [left, right]: [Value; 2], rounds_up: bool) -> Value {
        if rounds_up && let Some(average) = self.native(VectorOp::Intrinsic(Average), self.ty(left), &[left, right]) {
            return average;
        }
        let half_of_odd_bits = self.lshr_by(self.xor(left, right), 1);
        if rounds_up {
            self.sub(self.or(left, right), half_of_odd_bits)
        } else {
            self.add(self.and(left, right), half_of_odd_bits)
        }
    }

    /// Extends a value of the input. One that takes every second lane of another, or every fourth, is already in wide
    /// lanes there, and only needs the other bits cleared.
    pub(super) fn extension(&self, source: Value, lane: Type, signed: bool) -> Value {
        let (width, wanted) = (self.width(source), lane.int_width().expect("an integer"));
        let Some((inputs, first, stride)) = self.strided(source) else {
            return self.extend(self.operand(source), lane, signed);
        };
        let (count, total) = (self.lane_count(source), self.lane_count(inputs[0]));
        let divisor = 1 << (stride | total).trailing_zeros();
        let group = divisor.min((wanted / width) as usize);
        if group < 2 || !matches!(width, 8 | 16 | 32) || !matches!(wanted, 16 | 32 | 64) {
            return self.extend(self.operand(source), lane, signed);
        }
        let group_width = group as u32 * width;
        let groups = self.module.types.vector((total / group) as u32, Type::int(group_width));
        let [low, high] = inputs.map(|input| self.bitcast(self.operand(input), groups));
        let groups = self.shuffle(low, high, (0..count).map(|index| (first + index * stride) / group));
        let below = (first % group) as u32 * width;
        let field = if signed {
            self.ashr_by(self.shl_by(groups, group_width - width - below), group_width - width)
        } else if below + width == group_width {
            self.lshr_by(groups, below)
        } else {
            self.and(self.lshr_by(groups, below), self.like(groups, (1 << width) - 1))
        };
        self.extend(field, lane, signed)
    }

    /// The inputs of a shuffle that takes lanes at even distances, with the first lane and that distance.
    fn strided(&self, value: Value) -> Option<([Value; 2], usize, usize)> {
        let (Op::ShuffleVector, operands) = self.definition(value)? else { return None };
        let count = self.lane_count(value);
        if count < 2 {
            return None;
        }
        let index = |lane: usize| Some(self.module.as_u64(self.module.element(operands[2], lane as u64)?)? as usize);
        let (first, stride) = (index(0)?, index(1)?.checked_sub(index(0)?)?);
        let is_even = stride > 1 && (2..count).all(|lane| index(lane) == Some(first + lane * stride));
        is_even.then_some(([operands[0], operands[1]], first, stride))
    }
}
