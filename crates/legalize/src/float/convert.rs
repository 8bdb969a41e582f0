//! Conversions between floats, and between floats and integers. Each rounds once.

use ir::FloatPredicate::{Oge, Ogt, Ole, Olt, Ule};
use ir::IntPredicate::{Ne, Slt};
use ir::{ApInt, Builder, FloatFormat, Intrinsic, Op, Type, Value};

use crate::Overflow;
use crate::rewriter::Rewriter;

/// The number of bits below a format's exponent.
pub(super) fn fraction_bits(format: FloatFormat) -> u32 {
    format.precision() - u32::from(format != FloatFormat::X87)
}

impl Rewriter<'_> {
    pub(super) fn format(&self, a: Value) -> FloatFormat {
        self.lane_type(a).float_format().expect("a float")
    }

    pub(super) fn convert_float(&self, op: Op, a: Value, ty: Type) -> Value {
        match (self.ty(a), ty) {
            (Type::BFLOAT, Type::FLOAT) => self.widen_bfloat(a),
            (Type::HALF | Type::BFLOAT, _) if ty != Type::FLOAT => self.cast_lanes(op, self.promote(a), ty),
            (_, Type::BFLOAT) => self.round_to_bfloat(a),
            _ if let Some(converted) = self.convert_in_vector(op, a, ty) => converted,
            // Its runtime libraries do not agree on how a `half` is passed.
            (Type::HALF, _) if self.subset.target.is_windows() => self.widen_half(a),
            (_, Type::HALF) if self.subset.target.is_windows() => self.round_to_half(a),
            (from, _) => {
                let verb = if op == Op::FpExt { "extend" } else { "trunc" };
                self.call_runtime(&format!("__{verb}{}{}2", self.mode(from), self.mode(ty)), ty, &[a])
            }
        }
    }

    /// The narrowest integer that instructions convert and that holds every value of `width` bits as a signed one.
    fn signed_holder(&self, width: u32, signed: bool) -> Option<Type> {
        [32, self.subset.word_bits].into_iter().find(|&bits| width + u32::from(!signed) <= bits).map(Type::int)
    }

    pub(super) fn int_to_float(&self, a: Value, ty: Type, signed: bool) -> Value {
        let (width, word_bits) = (self.width(a), self.subset.word_bits);
        let op = if signed { Op::SiToFp } else { Op::UiToFp };
        let single_digits = FloatFormat::Single.precision();
        // Enough to hold a significand and the two bits that decide how it is rounded.
        let digits = (ty.float_format().expect("a float").precision() + 2).next_power_of_two().max(2 * word_bits);
        match (ty, self.signed_holder(width, signed)) {
            (Type::BFLOAT, _) if width > single_digits => {
                self.cast_lanes(Op::FpTrunc, self.shortened_to_float(a, Type::FLOAT, signed, single_digits), ty)
            }
            // An integer that `float` would round is far too large for `half`.
            (Type::HALF | Type::BFLOAT, _) => self.cast_lanes(Op::FpTrunc, self.cast_lanes(op, a, Type::FLOAT), ty),
            _ if width > digits => self.shortened_to_float(a, ty, signed, digits - u32::from(signed)),
            _ if width > 2 * word_bits => {
                // Both halves convert exactly, so only the sum rounds.
                let whole = self.extend(a, Type::int(digits), signed);
                let [high, low] =
                    [self.lshr_by(whole, digits / 2), whole].map(|half| self.trunc(half, Type::int(digits / 2)));
                let high = self.cast_lanes(op, high, ty);
                self.fadd(self.fmul(high, self.float_like(high, 1, digits / 2)), self.cast_lanes(Op::UiToFp, low, ty))
            }
            _ if width > word_bits || ty == Type::FP128 => {
                let int = Type::int(width.next_multiple_of(word_bits));
                let name = format!("__float{}{}{}", if signed { "" } else { "un" }, self.mode(int), self.mode(ty));
                self.call_runtime(&name, ty, &[self.extend(a, int, signed)])
            }
            (_, Some(holder)) => self.cast_lanes(Op::SiToFp, self.extend(a, holder, signed), ty),
            _ if ty.float_format().is_some_and(|format| format.precision() >= width) => {
                let wrapped = self.cast_lanes(Op::SiToFp, a, ty);
                let correction =
                    self.select(self.is_negative(a), self.float_like(wrapped, 1, width), self.module.zero(ty));
                self.fadd(wrapped, correction)
            }
            _ => {
                let (is_large, halved) =
                    (self.is_negative(a), self.or(self.lshr_by(a, 1), self.and(a, self.like(a, 1))));
                let converted = self.cast_lanes(Op::SiToFp, self.select(is_large, halved, a), ty);
                self.select(is_large, self.fadd(converted, converted), converted)
            }
        }
    }

    /// Converts the top `digits` bits of a magnitude, with the last one set if any below it is, and scales the result. The sign
    /// is put back first, since the direction of rounding may depend on it.
    fn shortened_to_float(&self, a: Value, ty: Type, signed: bool, digits: u32) -> Value {
        let format = ty.float_format().expect("a float");
        let magnitude = if signed { self.compute(Intrinsic::Abs, &[a, Value::FALSE]) } else { a };
        let zeros = self.zext(self.compute(Intrinsic::Ctlz, &[magnitude, Value::FALSE]), Type::I32);
        let dropped = self.compute(Intrinsic::UsubSat, &[self.i32((self.width(a) - digits).into()), zeros]);
        let trailing = self.zext(self.compute(Intrinsic::Cttz, &[magnitude, Value::FALSE]), Type::I32);
        let holder = Type::int(digits + u32::from(signed));
        let top = self.trunc(self.lshr(magnitude, self.zext(dropped, self.ty(a))), holder);
        let top = self.or(top, self.zext(self.icmp(Slt, trailing, dropped), holder));
        let converted = if signed {
            self.cast_lanes(Op::SiToFp, self.negate_if(self.sext(self.is_negative(a), holder), top), ty)
        } else {
            self.cast_lanes(Op::UiToFp, top, ty)
        };

        let bias = i64::from(format.max_exponent());
        let exponent = self.compute(Intrinsic::Umin, &[self.add(dropped, self.i32(bias)), self.i32(2 * bias + 1)]);
        let mut scale = self.shl_by(self.zext(exponent, Type::int(format.bits())), fraction_bits(format));
        if format == FloatFormat::X87 {
            scale = self.or(scale, self.pattern(scale, |width| ApInt::one_bit(width, 63)));
        }
        self.fmul(converted, self.bitcast(scale, ty))
    }

    pub(super) fn float_to_int(&self, a: Value, ty: Type, signed: bool) -> Value {
        let (width, word_bits) = (ty.int_width().expect("an integer"), self.subset.word_bits);
        // The runtime's routines convert a word at a time, which raises inexact even for a whole number.
        let is_strict = width > word_bits && self.is_strict();
        if width > 2 * word_bits || (is_strict && self.ty(a) != Type::FP128) {
            if is_strict {
                self.check_range(a, width.next_power_of_two(), signed);
            }
            self.trunc(self.shift_significand(a, Type::int(width.max(self.width(a)))), ty)
        } else if width > word_bits || self.ty(a) == Type::FP128 {
            let int = Type::int(width.next_multiple_of(word_bits));
            let name = format!("__fix{}{}{}", if signed { "" } else { "uns" }, self.mode(self.ty(a)), self.mode(int));
            self.trunc(self.call_runtime(&name, int, &[a]), ty)
        } else if let Some(holder) = self.signed_holder(width, signed) {
            self.trunc(self.cast_lanes(Op::FpToSi, a, holder), ty)
        } else {
            self.float_to_unsigned(a, ty)
        }
    }

    /// `fptoui` by way of `fptosi` at the same width. Takes vectors too.
    pub fn float_to_unsigned(&self, a: Value, lane: Type) -> Value {
        let top_bit = lane.int_width().expect("an integer") - 1;
        let half_range = self.float_like(a, 1, top_bit);
        let is_large = self.fcmp(Oge, a, half_range);
        let reduced = self.fsub(a, self.select(is_large, half_range, self.module.zero(self.ty(a))));
        self.xor(self.cast_lanes(Op::FpToSi, reduced, lane), self.shl_by(self.zext(is_large, lane), top_bit))
    }

    /// Converts to an integer that is wider than any significand.
    fn shift_significand(&self, a: Value, ty: Type) -> Value {
        let (format, bits) = (self.format(a), self.bits(a));
        let (bias, point) = (i64::from(format.max_exponent()), format.precision() - 1);
        let exponent =
            self.and(self.zext(self.lshr_by(bits, fraction_bits(format)), Type::I32), self.i32(2 * bias + 1));
        let fraction = self.zext(self.trunc(bits, Type::int(point)), ty);
        let significand = self.or(fraction, self.pattern(fraction, |width| ApInt::one_bit(width, point)));

        let unit = self.i32(bias + i64::from(point));
        let left = self.compute(Intrinsic::UsubSat, &[exponent, unit]);
        let right = self.compute(Intrinsic::UsubSat, &[unit, exponent]);
        let right = self.compute(Intrinsic::Umin, &[right, self.i32(i64::from(point) + 1)]);
        let magnitude = self.shl(self.lshr(significand, self.zext(right, ty)), self.zext(left, ty));
        self.negate_if(self.sext(self.icmp_to(Ne, self.lshr_by(bits, format.bits() - 1), 0), ty), magnitude)
    }

    /// `fptosi.sat` or `fptoui.sat`. Takes vectors too.
    pub(super) fn saturating_conversion(&self, a: Value, lane: Type, signed: bool) -> Value {
        let (a, digits) = (self.promote(a), lane.int_width().expect("an integer") - u32::from(signed));
        let convert = |a| self.cast_lanes(if signed { Op::FpToSi } else { Op::FpToUi }, a, lane);
        let is_plain_float = matches!(self.lane_type(a), Type::FLOAT | Type::DOUBLE);
        if is_plain_float && self.subset.can.overflow == Overflow::Nearest && !a.is_constant() {
            // A vector is converted at the width of its own lanes.
            let least_width = if self.ty(a).is_vector() { self.width(a) } else { 32 };
            let width = lane.int_width().expect("an integer");
            if width <= self.subset.word_bits {
                let whole = Type::int(width.next_power_of_two().max(least_width));
                let converted = self.cast_lanes(if signed { Op::FpToSi } else { Op::FpToUi }, a, whole);
                return if whole == lane { converted } else { self.saturate(converted, lane, signed) };
            }
        }
        if is_plain_float && (1..FloatFormat::Single.precision()).contains(&digits) {
            // Both bounds are exact, so the float itself can be clamped. A NaN takes the lower one.
            let (zero, most) = (self.module.zero(self.ty(a)), self.float_like(a, (1 << digits) - 1, 0));
            let (number, least) =
                if signed { (self.select(self.is_nan(a), zero, a), self.float_like(a, -1, digits)) } else { (a, zero) };
            let raised = self.select(self.fcmp(Ogt, number, least), number, least);
            return convert(self.select(self.fcmp(Olt, raised, most), raised, most));
        }
        let plain = convert(a);
        let most = self.pattern(plain, |width| ApInt::low_bits(width, digits));
        let capped = self.select(self.fcmp(Oge, a, self.float_like(a, 1, digits)), most, plain);
        if !signed {
            return self.select(self.fcmp(Ule, a, self.module.zero(self.ty(a))), self.like(plain, 0), capped);
        }
        let least = self.pattern(plain, ApInt::signed_min);
        let is_native = is_plain_float && (lane == Type::I32 || lane == self.subset.word);
        let clamped = if is_native && self.subset.can.overflow == Overflow::Least {
            capped
        } else {
            self.select(self.fcmp(Ole, a, self.float_like(a, -1, digits)), least, capped)
        };
        self.select(self.is_nan(a), self.like(plain, 0), clamped)
    }
}
