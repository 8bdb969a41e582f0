//! Sums, products and shifts of lanes, with the extensions, products and shifts that one instruction takes along.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{Intrinsic, Op, Value};

use crate::immediate::{low_bits, repeated};
use crate::inst::{Inst, Operands, shaped};
use crate::select::Selector;
use crate::table::{self as a64, Row, Shape};

/// Lanes that are extended from lanes half as wide.
#[derive(Clone, Copy)]
struct Widened {
    /// It has them in its low half.
    narrow: Value,
    /// A vector that has them in its upper half, if that is where they come from.
    upper: Option<Value>,
    signed: bool,
}

/// The two inputs of an instruction on narrow lanes.
struct Narrow {
    regs: [Reg; 2],
    shape: Shape,
    signed: bool,
}

fn by_sign(signed: bool, [unsigned_row, signed_row]: [&'static Row; 2]) -> &'static Row {
    if signed { signed_row } else { unsigned_row }
}

/// The field of a shift to the right.
pub fn right_by(amount: u32, lane: u8) -> u32 {
    (8 * u32::from(lane) - amount) << 16
}

impl Selector<'_> {
    /// Whatever else uses it, since each use is likely to absorb it too.
    fn widened_lanes(&self, value: Value) -> Option<Widened> {
        let id = value.as_local().filter(|&id| matches!(self.f[id].op, Op::SExt | Op::ZExt))?;
        let narrow = self.f.operand(id, 0);
        Some(Widened { narrow, upper: self.upper_half(narrow), signed: self.f[id].op == Op::SExt })
    }

    /// Two operands that are both extended in the same way. The second may be a number that could have been.
    fn narrow_pair(&mut self, shape: Shape, left: Value, right: Value) -> Option<Narrow> {
        let (first, lane) = (self.widened_lanes(left)?, shape.lane / 2);
        let bits = 8 * u32::from(lane);
        let (sources, is_upper) = match (self.widened_lanes(right), self.splat_number(right)) {
            (Some(second), _) if second.signed == first.signed => match (first.upper, second.upper) {
                (Some(left), Some(right)) => ([left, right].map(|whole| self.reg(whole)), true),
                _ => ([first.narrow, second.narrow].map(|narrow| self.reg(narrow)), false),
            },
            (_, Some(number)) if crate::select::value::extended_number(number, bits, first.signed) == number => {
                let half = u128::from(repeated(number as u64, bits));
                let constant = self.vector_constant(half << 64 | half);
                ([self.reg(first.upper.unwrap_or(first.narrow)), self.step(constant)], first.upper.is_some())
            }
            _ => return None,
        };
        Some(Narrow {
            regs: sources,
            shape: if is_upper { Shape::full(lane) } else { Shape::half(lane) },
            signed: first.signed,
        })
    }

    fn narrow_factors(&mut self, shape: Shape, left: Value, right: Value) -> Option<Narrow> {
        self.narrow_pair(shape, left, right).or_else(|| self.narrow_pair(shape, right, left))
    }

    /// The vector and the amount of a shift by a number that only the root uses.
    pub(super) fn shifted_lanes(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let (inner, amount) = self.absorb(value, op)?;
        let amount = self.number_of(amount)?;
        (1..8 * i64::from(self.shape_of(inner).lane)).contains(&amount).then_some((inner, amount as u32))
    }

    pub(super) fn add_lanes(&mut self, subtracts: bool, shape: Shape, left: Value, right: Value) -> Inst {
        let orders = &[(left, right), (right, left)][..if subtracts { 1 } else { 2 }];
        if let Some(fused) = orders.iter().find_map(|&(total, term)| self.accumulate(subtracts, shape, total, term)) {
            return fused;
        }
        if let Some(Narrow { regs, shape, signed }) = self.narrow_pair(shape, left, right) {
            let row = by_sign(signed, if subtracts { [&a64::USUBL, &a64::SSUBL] } else { [&a64::UADDL, &a64::SADDL] });
            return shaped(row, shape).first(regs[0]).second(regs[1]);
        }
        if let Some((total, term)) = orders.iter().find_map(|&(total, term)| Some((total, self.widened_lanes(term)?))) {
            let row =
                by_sign(term.signed, if subtracts { [&a64::USUBW, &a64::SSUBW] } else { [&a64::UADDW, &a64::SADDW] });
            let narrow = if term.upper.is_some() { Shape::full(shape.lane / 2) } else { Shape::half(shape.lane / 2) };
            return self.binary(row, narrow, total, term.upper.unwrap_or(term.narrow));
        }
        if !subtracts {
            return self.binary(&a64::ADD_V, shape, left, right);
        }
        if self.module.is_zero(left) {
            return shaped(&a64::NEG_V, shape).first(self.reg(right));
        }
        self.distance(shape, left, right).unwrap_or_else(|| self.binary(&a64::SUB_V, shape, left, right))
    }

    /// The greater of two vectors less the lesser.
    fn distance(&mut self, shape: Shape, most: Value, least: Value) -> Option<Inst> {
        let (most, least) = (most.as_local()?, least.as_local()?);
        let row = match [most, least].map(|id| self.f.intrinsic(self.module, id)) {
            [Some(Intrinsic::Umax), Some(Intrinsic::Umin)] => &a64::UABD,
            [Some(Intrinsic::Smax), Some(Intrinsic::Smin)] => &a64::SABD,
            _ => return None,
        };
        let &[left, right] = self.f.args(most) else { return None };
        [[left, right], [right, left]]
            .iter()
            .any(|pair| self.f.args(least) == pair)
            .then(|| self.binary(row, shape, left, right))
    }

    /// An instruction that computes a term and adds it to a total in place.
    fn accumulate(&mut self, subtracts: bool, shape: Shape, total: Value, term: Value) -> Option<Inst> {
        let term = if let Some(call) =
            term.as_local().filter(|&id| !subtracts && self.is_near(id) && self.b.use_count(id) == 1)
            && let (Some(sum @ (Intrinsic::UMulAddBytes | Intrinsic::SMulAddBytes)), &[left, right]) =
                (self.f.intrinsic(self.module, call), self.f.args(call))
        {
            self.dot_product(sum, left, right)
        } else if let Some((left, right)) = self.absorb(term, Op::Mul) {
            match self.narrow_factors(shape, left, right) {
                Some(Narrow { regs, shape, signed }) => {
                    let row = by_sign(
                        signed,
                        if subtracts { [&a64::UMLSL, &a64::SMLSL] } else { [&a64::UMLAL, &a64::SMLAL] },
                    );
                    shaped(row, shape).second(regs[0]).third(regs[1])
                }
                None if shape.lane < 8 => shaped(if subtracts { &a64::MLS } else { &a64::MLA }, shape)
                    .second(self.reg(left))
                    .third(self.reg(right)),
                None => return None,
            }
        } else if subtracts {
            return None;
        } else {
            let mut shifts = [(Op::LShr, &a64::USRA), (Op::AShr, &a64::SSRA)].into_iter();
            let (row, (inner, amount)) = shifts.find_map(|(op, row)| Some((row, self.shifted_lanes(term, op)?)))?;
            shaped(row, shape).second(self.reg(inner)).with(right_by(amount, shape.lane))
        };
        Some(term.first(self.reg(total)))
    }

    /// It still needs the total that it adds to.
    pub(super) fn dot_product(&mut self, sum: Intrinsic, left: Value, right: Value) -> Inst {
        let row = by_sign(sum == Intrinsic::SMulAddBytes, [&a64::UDOT, &a64::SDOT]);
        shaped(row, Shape::full(4)).second(self.reg(left)).third(self.reg(right))
    }

    pub(super) fn multiply_lanes(&mut self, shape: Shape, left: Value, right: Value) -> Inst {
        if let Some(Narrow { regs, shape, signed }) = self.narrow_factors(shape, left, right) {
            return shaped(by_sign(signed, [&a64::UMULL, &a64::SMULL]), shape).first(regs[0]).second(regs[1]);
        }
        if shape.lane < 8 {
            return self.binary(&a64::MUL_V, shape, left, right);
        }
        // The crossed products of the halves, moved up, and then the whole product of the low halves.
        let (words, halves, [left, right]) =
            (Shape::full(4), Shape::half(4), [left, right].map(|factor| self.reg(factor)));
        let exchanged = self.step(shaped(&a64::REV64, words).first(right));
        let crossed = self.step(shaped(&a64::MUL_V, words).first(left).second(exchanged));
        let sum = self.step(shaped(&a64::UADDLP, words).first(crossed));
        let high = self.step(shaped(&a64::SHL, shape).first(sum).with(32 << 16));
        let low = [left, right].map(|factor| self.step(shaped(&a64::XTN, halves).first(factor)));
        shaped(&a64::UMLAL, halves).first(high).second(low[0]).third(low[1])
    }

    pub(super) fn multiply_add_pairs(&mut self, left: Value, right: Value) -> Inst {
        if self.splat_number(right) == Some(1) {
            return shaped(&a64::SADDLP, Shape::full(2)).first(self.reg(left));
        }
        let (left, right) = (self.reg(left), self.reg(right));
        let [low, high] = [Shape::half(2), Shape::full(2)]
            .map(|shape| self.step(shaped(&a64::SMULL, shape).first(left).second(right)));
        shaped(&a64::ADDP, Shape::full(4)).first(low).second(high)
    }

    /// Adds up the lanes that an instruction gives, until they have `to` bytes.
    pub(super) fn sums_of_neighbours(&mut self, lanes: Inst, from: u8, to: u8) -> Inst {
        (from.ilog2()..to.ilog2())
            .fold(lanes, |lanes, log| shaped(&a64::UADDLP, Shape::full(1 << log)).first(self.step(lanes)))
    }

    pub(super) fn shift_lanes(&mut self, op: Op, shape: Shape, value: Value, amount: Value) -> Inst {
        let Some(amount) = self.number_of(amount).map(|amount| amount as u32 % (8 * u32::from(shape.lane))) else {
            let amounts = shaped(&a64::DUP, shape).first(self.reg(amount));
            let amounts = self.step(amounts);
            return if op == Op::Shl {
                shaped(&a64::USHL, shape).first(self.reg(value)).second(amounts)
            } else {
                self.shift_right_by(op, shape, value, amounts)
            };
        };
        match self.widened_lanes(value) {
            Some(Widened { narrow, upper, signed }) if op == Op::Shl && amount < 4 * u32::from(shape.lane) => {
                let shape = if upper.is_some() { Shape::full(shape.lane / 2) } else { Shape::half(shape.lane / 2) };
                shaped(by_sign(signed, [&a64::USHLL, &a64::SSHLL]), shape)
                    .first(self.reg(upper.unwrap_or(narrow)))
                    .with(amount << 16)
            }
            _ if op == Op::Shl || amount == 0 => shaped(&a64::SHL, shape).first(self.reg(value)).with(amount << 16),
            _ => shaped(by_sign(op == Op::AShr, [&a64::USHR, &a64::SSHR]), shape)
                .first(self.reg(value))
                .with(right_by(amount, shape.lane)),
        }
    }

    /// A negative amount shifts to the right.
    pub(super) fn shift_right_by(&mut self, op: Op, shape: Shape, value: Value, amounts: Reg) -> Inst {
        let negated = self.step(shaped(&a64::NEG_V, shape).first(amounts));
        shaped(by_sign(op == Op::AShr, [&a64::USHL, &a64::SSHL]), shape).first(self.reg(value)).second(negated)
    }

    /// The `or` of a shift to the right with a vector that is zero where that is not, as in a rotation.
    pub(super) fn shift_and_insert(&mut self, kept: Value, shifted: Value) -> Option<Inst> {
        let ((inner, amount), shape) = (self.shifted_lanes(shifted, Op::LShr)?, self.shape_of(shifted));
        let (_, cleared) = self.shifted_lanes(kept, Op::Shl)?;
        let fits = low_bits(cleared) >= low_bits(8 * u32::from(shape.lane) - amount);
        fits.then(|| {
            shaped(&a64::USRA, shape).first(self.reg(kept)).second(self.reg(inner)).with(right_by(amount, shape.lane))
        })
    }

    /// An instruction for a product of floats and its two factors, by one lane if either is the same in all.
    pub(super) fn factors(
        &mut self,
        shape: Shape,
        [whole, by_lane]: [&'static Row; 2],
        left: Value,
        right: Value,
    ) -> (Inst, [Reg; 2]) {
        for (first, second) in [(left, right), (right, left)] {
            if let Some((source, lane)) = self.duplicated_lane(second) {
                let index = if shape.lane == 8 { lane << 11 } else { (lane & 1) << 21 | (lane >> 1) << 11 };
                return (shaped(by_lane, shape).with(index), [self.reg(first), self.reg(source)]);
            }
        }
        (shaped(whole, shape), [self.reg(left), self.reg(right)])
    }

    pub(super) fn fused_lanes(&mut self, shape: Shape, [left, right, addend]: [Value; 3], negates: bool) -> Inst {
        let [(left, left_sign), (right, right_sign)] = [left, right].map(|factor| self.without_negation(factor));
        let rows = if negates ^ left_sign ^ right_sign {
            [&a64::FMLS, &a64::FMLS_LANE]
        } else {
            [&a64::FMLA, &a64::FMLA_LANE]
        };
        let (fused, factors) = self.factors(shape, rows, left, right);
        fused.first(self.reg(addend)).second(factors[0]).third(factors[1])
    }
}
