//! Products of numbers that are narrower than their lanes.

use ir::Intrinsic::{MulAddPairs, SMulHalves, UMulHalves};
use ir::{Builder, Op, Type, Value};

use super::Idioms;
use super::survey::Node;
use crate::VectorOp;
use crate::vector::NARROW;

impl Idioms<'_, '_> {
    pub(super) fn product(&self, left: Value, right: Value) -> Option<Value> {
        if self.as_splat(right).is_some_and(|factor| factor.is_power_of_two()) {
            return None;
        }
        match self.width(left) {
            32 | 64 if self.subset.can.widens_products => self.widening_product(left, right),
            32 => self.product_of_words(left, right),
            64 => self.product_of_dwords(left, right),
            _ => None,
        }
    }

    /// Spells out that both factors are extended from half their width, in the same way.
    fn widening_product(&self, left: Value, right: Value) -> Option<Value> {
        let (half, lane) = (self.width(left) / 2, self.lane_type(left));
        let signed = self.survey(|input| input.common_sign(&[left, right], half))?;
        // Where lanes of 32 bits are there already, they are multiplied as they are.
        if half < 32 && !self.is_cheap(&[left, right], half) {
            return None;
        }
        let widened = |factor: Value| {
            if factor.is_constant() {
                self.operand(factor)
            } else {
                self.extend(self.narrow(factor, half), lane, signed)
            }
        };
        Some(self.mul(widened(left), widened(right)))
    }

    /// In lanes of 32 bits.
    fn product_of_words(&self, left: Value, right: Value) -> Option<Value> {
        let (ty, signed) = (self.ty(left), self.survey(|input| input.common_sign(&[left, right], 16))?);
        let multiplies = self.native_register(VectorOp::Inst(Op::Mul), left).is_some();
        if !multiplies && self.is_cheap(&[left, right], 16) {
            let [left, right] = [left, right].map(|factor| self.narrow(factor, 16));
            return Some(self.bitcast(self.zip(self.mul(left, right), self.high_product(left, right, signed)), ty));
        }
        if !signed || !self.has(MulAddPairs, left, 16) {
            return None;
        }
        // The upper halves add nothing once one of them is zero.
        let is_positive = |factor| self.range(factor).least >= 0;
        let mut second = self.operand(right);
        if !is_positive(left) && !is_positive(right) {
            if multiplies && !right.is_constant() {
                return None;
            }
            second = self.and(second, self.like(second, 0xffff));
        }
        Some(self.in_lanes_of(Type::I16, [self.operand(left), second], |[left, right]| {
            self.widening(MulAddPairs, left, right, Type::I32)
        }))
    }

    /// In lanes of 64 bits.
    fn product_of_dwords(&self, left: Value, right: Value) -> Option<Value> {
        for (intrinsic, signed) in [(UMulHalves, false), (SMulHalves, true)] {
            if self.survey(|input| input.all_fit(&[left, right], 32, signed)) && self.has(intrinsic, left, 64) {
                let factors = [left, right].map(|factor| self.low_halves(factor));
                return self.native(VectorOp::Intrinsic(intrinsic), self.ty(left), &factors);
            }
        }
        let is_short = [left, right].map(|factor| self.range(factor).fits(32, false));
        if is_short == [false; 2] {
            return None;
        }
        self.product_from_halves([left, right].map(|factor| self.operand(factor)), is_short)
    }

    /// Lanes of 64 bits whose low halves are those of `value`.
    fn low_halves(&self, value: Value) -> Value {
        let number = |value| self.survey(|input| input.number(value));
        match self.node(value) {
            Node::Binary(Op::And, source, mask) if number(mask) == Some(0xffff_ffff) => self.operand(source),
            Node::Binary(Op::AShr, raised, amount)
                if let Node::Binary(Op::Shl, source, other) = self.node(raised)
                    && [amount, other].map(number) == [Some(32); 2] =>
            {
                self.operand(source)
            }
            _ => self.operand(value),
        }
    }

    /// A sum whose last two terms are products, in lanes of 32 bits.
    pub(super) fn sum_of_products(&self, left: Value, right: Value) -> Option<Value> {
        if let Some(sum) = self.pair_of_products(left, right) {
            return Some(sum);
        }
        for (earlier, last) in [(left, right), (right, left)] {
            let Node::Binary(Op::Add, first, second) = self.node(earlier) else { continue };
            for (rest, term) in [(first, second), (second, first)] {
                if !self.facts.is_shared(earlier)
                    && let Some(pair) = self.pair_of_products(term, last)
                {
                    return Some(self.add(self.operand(rest), pair));
                }
            }
        }
        None
    }

    /// `a * b + c * d`, where all four fit 16 bits. The factors are interleaved in place of being extended.
    fn pair_of_products(&self, left: Value, right: Value) -> Option<Value> {
        let (Node::Binary(Op::Mul, a, b), Node::Binary(Op::Mul, c, d)) = (self.node(left), self.node(right)) else {
            return None;
        };
        let (factors, count) = ([a, b, c, d], self.lane_count(a));
        if self.width(a) != 32 || !self.has(MulAddPairs, a, 16) || !count.is_multiple_of(4) {
            return None;
        }
        if self.subset.can.widens_products || self.facts.is_shared(left) || self.facts.is_shared(right) {
            return None;
        }
        if !self.survey(|input| input.all_fit(&factors, 16, true)) || !self.is_cheap(&factors, 16) {
            return None;
        }
        // Wide registers are interleaved in each half apart. That exchanges the middle quarters, which is undone once.
        let is_wide = count.is_multiple_of(16) && self.subset.can.vector_bits > NARROW;
        let exchanged = |index: usize| if is_wide && matches!(index / 4 % 4, 1 | 2) { index ^ 12 } else { index };
        let zip = |first, second| {
            let indices = (0..count).map(exchanged).flat_map(|index| [index, count + index]);
            self.shuffle(self.narrow(first, 16), self.narrow(second, 16), indices)
        };
        let sums = self.widening(MulAddPairs, zip(a, c), zip(b, d), Type::I32);
        Some(self.shuffle(sums, sums, (0..count).map(exchanged)))
    }
}
