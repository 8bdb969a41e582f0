//! Conversions to and from the floats of 16 bits, as arithmetic on their bits.

use ir::FloatPredicate::{Ogt, One};
use ir::IntPredicate::{Uge, Ugt, Ult};
use ir::{Builder, FloatFormat, Intrinsic, Op, Type, Value};

use crate::rewriter::Rewriter;

/// How many more bits a `float` has below its exponent than a `half`, and the difference of their biases, in place.
const DROPPED_BITS: u32 = 13;
const REBIAS: i64 = (127 - 15) << 23;
const INFINITY: i64 = 0x7f80_0000;
const HALF_INFINITY: i64 = 0x7c00;

impl Rewriter<'_> {
    /// The bits of a `float` that is rounded to odd, which keeps what a second rounding needs to know.
    fn odd_single_bits(&self, a: Value) -> Value {
        let single = self.cast_lanes(Op::FpTrunc, a, Type::FLOAT);
        let bits = self.bits(single);
        if single == a {
            return bits;
        }
        let back = self.cast_lanes(Op::FpExt, single, self.ty(a));
        let [rounded, exact] = [back, a].map(|value| self.compute(Intrinsic::Fabs, &[value]));
        let toward_zero = self.sub(bits, self.zext(self.fcmp(Ogt, rounded, exact), Type::I32));
        self.or(toward_zero, self.zext(self.fcmp(One, back, a), Type::I32))
    }

    /// The bits of a `float` that gives the right result when it is rounded to the nearest number of format `narrow`.
    fn bits_to_round(&self, a: Value, narrow: FloatFormat) -> Value {
        let bits = self.odd_single_bits(a);
        if !self.is_strict() {
            return bits;
        }
        self.bits(self.round_in_current_mode(self.bitcast(bits, Type::FLOAT), narrow))
    }

    /// In line, because libgcc has had routines for `bfloat` only since GCC 13.
    pub(super) fn round_to_bfloat(&self, a: Value) -> Value {
        let bits = self.bits_to_round(a, FloatFormat::BFloat);
        let is_nan = self.icmp_to(Ugt, self.and(bits, self.i32(i32::MAX.into())), INFINITY);
        let bias = self.add(self.and(self.lshr_by(bits, 16), self.i32(1)), self.i32(0x7fff));
        let rounded = self.select(is_nan, self.or(bits, self.i32(0x40_0000)), self.add(bits, bias));
        self.bitcast(self.trunc(self.lshr_by(rounded, 16), Type::I16), Type::BFLOAT)
    }

    pub(super) fn round_to_half(&self, a: Value) -> Value {
        const LEAST_NORMAL: i64 = REBIAS + (1 << 23);
        const TOO_LARGE: i64 = REBIAS + (31 << 23);
        let bits = self.bits_to_round(a, FloatFormat::Half);
        let magnitude = self.and(bits, self.i32(i32::MAX.into()));
        let kept = self.lshr_by(magnitude, DROPPED_BITS);

        let bias = self.add(self.and(kept, self.i32(1)), self.i32((1 << (DROPPED_BITS - 1)) - 1 - REBIAS));
        let normal = self.lshr_by(self.add(magnitude, bias), DROPPED_BITS);
        // The last bit of a number between a half and one is worth as much as that of a subnormal `half`.
        let half = self.module.float(Type::FLOAT, 0.5f32.to_bits().into());
        let subnormal = self.sub(self.bits(self.fadd(self.bitcast(magnitude, Type::FLOAT), half)), self.bits(half));
        let nan = self.or(self.and(kept, self.i32(0x3ff)), self.i32(HALF_INFINITY | 0x200));

        let mut rounded = self.select(self.icmp_to(Ult, magnitude, LEAST_NORMAL), subnormal, normal);
        rounded = self.select(self.icmp_to(Uge, magnitude, TOO_LARGE), self.i32(HALF_INFINITY), rounded);
        rounded = self.select(self.icmp_to(Ugt, magnitude, INFINITY), nan, rounded);
        let sign = self.and(self.lshr_by(bits, 16), self.i32(0x8000));
        self.bitcast(self.trunc(self.or(rounded, sign), Type::I16), Type::HALF)
    }

    /// The `float` that a widening gives. A strict one signals for a signalling NaN.
    fn widened(&self, bits: Value) -> Value {
        let single = self.bitcast(bits, Type::FLOAT);
        if self.is_strict() { self.compute(Intrinsic::Canonicalize, &[single]) } else { single }
    }

    pub(super) fn widen_bfloat(&self, a: Value) -> Value {
        self.widened(self.shl_by(self.zext(self.bits(a), Type::I32), 16))
    }

    pub(super) fn widen_half(&self, a: Value) -> Value {
        let bits = self.zext(self.bits(a), Type::I32);
        let magnitude = self.and(bits, self.i32(0x7fff));
        let shifted = self.shl_by(magnitude, DROPPED_BITS);
        let unit = self.module.float(Type::FLOAT, 2f32.powi(-24).to_bits().into());
        let subnormal = self.bits(self.fmul(self.cast_lanes(Op::SiToFp, magnitude, Type::FLOAT), unit));

        let mut wide = self.select(self.icmp_to(Ult, magnitude, 0x400), subnormal, self.add(shifted, self.i32(REBIAS)));
        let mut special = self.or(shifted, self.i32(INFINITY));
        if !self.is_strict() {
            let is_nan = self.icmp_to(Ugt, magnitude, HALF_INFINITY);
            special = self.or(special, self.shl_by(self.zext(is_nan, Type::I32), 22));
        }
        wide = self.select(self.icmp_to(Uge, magnitude, HALF_INFINITY), special, wide);
        self.widened(self.or(wide, self.shl_by(self.lshr_by(bits, 15), 31)))
    }
}
