//! What the conversions that are done in line owe to a `strictfp` function: to round in the current mode, and to raise
//! the exceptions that an instruction would, and no others.

use ir::FloatPredicate::{Oge, Ogt, Olt, One};
use ir::{Builder, Float, FloatFormat, Intrinsic, Op, Type, Value};

use crate::rewriter::Rewriter;

impl Rewriter<'_> {
    /// Raises the invalid exception where `condition` holds, by converting a NaN.
    pub fn raise_invalid_if(&self, condition: Value) {
        let nan = self.module.float(Type::FLOAT, Float::nan(FloatFormat::Single).bits);
        self.spill(self.cast_lanes(Op::FpToSi, self.select(condition, nan, self.module.zero(Type::FLOAT)), Type::I32));
    }

    fn raise_underflow_if(&self, condition: Value) {
        let tiny = self.module.float(Type::FLOAT, f32::MIN_POSITIVE.to_bits().into());
        self.spill(self.fmul(self.select(condition, tiny, self.module.zero(Type::FLOAT)), tiny));
    }

    /// Raises the invalid exception unless the whole part of `a` fits `width` bits, which are no fewer than its precision.
    pub(super) fn check_range(&self, a: Value, width: u32, signed: bool) {
        let digits = width - u32::from(signed);
        let is_low_enough = self.fcmp(Olt, a, self.float_like(a, 1, digits));
        let is_high_enough = if !signed {
            self.fcmp(Ogt, a, self.float_like(a, -1, 0))
        } else if digits > self.format(a).max_exponent() {
            // The bound is an infinity, which is itself out of range.
            self.fcmp(Ogt, a, self.float_like(a, -1, digits))
        } else {
            self.fcmp(Oge, a, self.float_like(a, -1, digits))
        };
        self.raise_invalid_if(self.not(self.and(is_low_enough, is_high_enough)));
    }

    /// Rounds a `float` to the `float` that a narrower format would hold.
    pub(super) fn round_in_current_mode(&self, single: Value, narrow: FloatFormat) -> Value {
        let power = |exponent: i32| self.module.float(Type::DOUBLE, 2f64.powi(exponent).to_bits().into());
        let (most, fraction_bits) = (narrow.max_exponent() as i32, narrow.precision() - 1);
        let (least, exact) = (1 - most, self.cast_lanes(Op::FpExt, single, Type::DOUBLE));

        // Beside this number, the last bit of a `double` is worth as much as that of the result.
        let binade = self.and(self.bits(exact), self.module.int(Type::I64, f64::INFINITY.to_bits() as i64));
        let binade = self.compute(Intrinsic::Umax, &[binade, self.bits(power(least))]);
        let binade = self.compute(Intrinsic::Umin, &[binade, self.bits(power(most + 1))]);
        let magic = self.fmul(self.bitcast(binade, Type::DOUBLE), power(52 - fraction_bits as i32));
        let magic = self.compute(Intrinsic::Copysign, &[magic, exact]);
        let rounded = self.compute(Intrinsic::Copysign, &[self.fsub(self.fadd(exact, magic), magic), exact]);
        let is_tiny = self.fcmp(Olt, self.compute(Intrinsic::Fabs, &[rounded]), power(least));
        self.raise_underflow_if(self.and(is_tiny, self.fcmp(One, rounded, exact)));

        // At the top of a `float`'s range, it overflows when the narrow format would: to infinity, or to all ones.
        let headroom = FloatFormat::Single.max_exponent() as i32 - most;
        let scaled = self.cast_lanes(Op::FpTrunc, self.fmul(rounded, power(headroom)), Type::FLOAT);
        let kept = self.and(self.bits(scaled), self.i32(-1 << (23 - fraction_bits)));
        let unscale = self.module.float(Type::FLOAT, 2f32.powi(-headroom).to_bits().into());
        self.fmul(self.bitcast(kept, Type::FLOAT), unscale)
    }
}
