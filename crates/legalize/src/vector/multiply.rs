//! Products of lanes, from whichever multiplications the machine has.

use ir::Intrinsic::{SMulHalves, SMulHigh, UMulHalves, UMulHigh};
use ir::{ApInt, Builder, Flags, Intrinsic, Op, Type, Value};

use crate::VectorOp;
use crate::rewriter::Rewriter;

impl Rewriter<'_> {
    pub(super) fn multiply_lanes(&self, a: Value, b: Value) -> Option<Value> {
        let (a, b) = if a.is_constant() { (b, a) } else { (a, b) };
        if let Some(product) = self.as_splat(b).and_then(|factor| self.product_by_shifts(a, &factor)) {
            return Some(product);
        }
        self.native(VectorOp::Inst(Op::Mul), self.ty(a), &[a, b]).or_else(|| match self.width(a) {
            8 => Some(self.byte_product(a, b)),
            32 => self.halves_of_products(UMulHalves, a, b, 0),
            64 => self.product_from_halves([a, b], [false; 2]),
            _ => None,
        })
    }

    /// A factor that is a power of two, or the sum or the difference of two.
    fn product_by_shifts(&self, a: Value, factor: &ApInt) -> Option<Value> {
        let shifted = |power: &ApInt| self.shl_by(a, power.trailing_zeros());
        if factor.is_power_of_two() {
            return Some(shifted(factor));
        }
        // Words are multiplied as quickly as they are shifted.
        let multiplies = self.native_register(VectorOp::Inst(Op::Mul), a).is_some();
        if factor.is_zero() || (multiplies && (self.width(a) == 16 || !factor.bit(0))) {
            return None;
        }
        let lowest = ApInt::one_bit(factor.width(), factor.trailing_zeros());
        let (less, more) = (factor.sub(&lowest), factor.add(&lowest));
        if less.is_power_of_two() {
            Some(self.add(shifted(&less), shifted(&lowest)))
        } else if more.is_power_of_two() {
            Some(self.sub(shifted(&more), shifted(&lowest)))
        } else if more.is_zero() {
            Some(self.neg(shifted(&lowest)))
        } else {
            None
        }
    }

    /// Multiplies the even bytes and the odd ones apart, in lanes of 16 bits.
    fn byte_product(&self, a: Value, b: Value) -> Value {
        self.in_lanes_of(Type::I16, [a, b], |[a, b]| {
            let even = self.and(self.mul(a, b), self.like(a, 0xff));
            self.or(even, self.mul(self.lshr_by(a, 8), self.and(b, self.like(b, 0xff00))))
        })
    }

    /// Multiplies the even lanes of 32 bits and the odd ones apart, and takes the low or the high half of each product.
    fn halves_of_products(&self, intrinsic: Intrinsic, a: Value, b: Value, half: usize) -> Option<Value> {
        let op = VectorOp::Intrinsic(intrinsic);
        self.native_register(op, self.module.poison(self.with_lanes(a, Type::I64)))?;
        Some(self.in_lanes_of(Type::I32, [a, b], |factors| {
            let (ty, count) = (self.ty(factors[0]), self.lane_count(factors[0]));
            let quads = self.module.types.vector(count as u32 / 2, Type::I64);
            let [even, odd] = [factors, factors.map(|factor| self.copy_halves(factor, 1))].map(|factors| {
                let products = self.native(op, quads, &factors.map(|factor| self.bitcast(factor, quads)));
                self.bitcast(products.expect("the machine has been asked"), ty)
            });
            self.shuffle(even, odd, (0..count).map(|index| index % 2 * count + (index & !1) + half))
        }))
    }

    /// A product in lanes of 64 bits. A factor that `is_short` has no high half.
    pub(super) fn product_from_halves(&self, [a, b]: [Value; 2], is_short: [bool; 2]) -> Option<Value> {
        let multiply = |a, b| self.native(VectorOp::Intrinsic(UMulHalves), self.ty(a), &[a, b]);
        let (low, mut crossed) = (multiply(a, b)?, self.like(a, 0));
        for ((own, other), is_short) in [(a, b), (b, a)].into_iter().zip(is_short) {
            if !is_short && self.as_splat(own).is_none_or(|factor| factor.unsigned_bits() > 32) {
                crossed = self.add(crossed, multiply(self.lshr_by(own, 32), other)?);
            }
        }
        Some(self.add(low, self.shl_by(crossed, 32)))
    }

    /// The high half of each product of two lanes.
    pub fn high_product(&self, a: Value, b: Value, signed: bool) -> Value {
        let (width, high) = (self.width(a), if signed { SMulHigh } else { UMulHigh });
        if let Some(product) = self.native(VectorOp::Intrinsic(high), self.ty(a), &[a, b]) {
            return product;
        }
        if width == 32 && signed {
            return self.halves_of_products(SMulHalves, a, b, 1).unwrap_or_else(|| {
                // Read as unsigned, a negative factor is too great by one whole lane.
                let excess = self.add(self.and(self.sign_fill(a), b), self.and(self.sign_fill(b), a));
                self.sub(self.high_product(a, b, false), excess)
            });
        }
        if width == 32
            && let Some(product) = self.halves_of_products(UMulHalves, a, b, 1)
        {
            return product;
        }
        let [wide_a, wide_b] = [a, b].map(|factor| self.extend(factor, Type::int(2 * width), signed));
        let high = self.lshr_by(self.mul(wide_a, wide_b), width);
        self.emit(Op::Trunc, Flags::NUW, self.ty(a), &[high])
    }
}
