//! Division: by a constant through its reciprocal (Granlund and Montgomery, 1994), and of wide integers.

use ir::IntPredicate::{Eq, Uge};
use ir::{ApInt, Builder, Flags, Intrinsic, Op, Type, Value};

use crate::rewriter::Rewriter;

impl Rewriter<'_> {
    /// Any of the four divisions, on a legal integer with a constant divisor or on whole words.
    pub(super) fn divide(&self, op: Op, flags: Flags, a: Value, b: Value) -> Value {
        if let Some(result) = self.divide_by_constant(op, flags, a, b) {
            return result;
        }
        let (signed, wants_quotient) = (matches!(op, Op::SDiv | Op::SRem), matches!(op, Op::UDiv | Op::SDiv));
        if self.width(a) == 2 * self.subset.word_bits {
            let (sign, kind) = (if signed { "" } else { "u" }, if wants_quotient { "div" } else { "mod" });
            return self.call_runtime(&format!("__{sign}{kind}{}3", self.mode(self.ty(a))), self.ty(a), &[a, b]);
        }
        let [a_sign, b_sign] = [a, b].map(|value| if signed { self.sign_fill(value) } else { self.like(value, 0) });
        let (quotient, remainder) = self.long_division(self.negate_if(a_sign, a), self.negate_if(b_sign, b));
        if wants_quotient {
            self.negate_if(self.xor(a_sign, b_sign), quotient)
        } else {
            self.negate_if(a_sign, remainder)
        }
    }

    /// One round for each bit of the dividend from its highest one down. The quotient takes the bits' place.
    fn long_division(&self, dividend: Value, divisor: Value) -> (Value, Value) {
        let (ty, width) = (self.ty(dividend), self.width(dividend));
        let zeros = self.compute(Intrinsic::Ctlz, &[self.or(dividend, self.like(dividend, 1)), Value::TRUE]);
        let rounds = self.sub(self.word(width.into()), self.trunc(zeros, self.subset.word));
        let initial = [self.shl(dividend, zeros), self.like(dividend, 0), rounds];
        let [quotient, remainder, _] = self.repeat_until(initial, |[bits, remainder, rounds]| {
            // The remainder is no more than the bits brought down so far, so doubling it cannot overflow.
            let remainder = self.or(self.shl_by(remainder, 1), self.lshr_by(bits, width - 1));
            let fits = self.icmp(Uge, remainder, divisor);
            let bits = self.or(self.shl_by(bits, 1), self.zext(fits, ty));
            let remainder = self.sub(remainder, self.and(divisor, self.sext(fits, ty)));
            let rounds = self.sub(rounds, self.word(1));
            ([bits, remainder, rounds], self.icmp_to(Eq, rounds, 0))
        });
        (quotient, remainder)
    }

    /// Takes vectors too. `None` if the divisor is not a constant that helps.
    pub fn divide_by_constant(&self, op: Op, flags: Flags, a: Value, b: Value) -> Option<Value> {
        let divisor = self.as_splat(b).filter(|divisor| !divisor.is_zero())?;
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let magnitude = if signed { divisor.abs() } else { divisor.clone() };
        let (width, twos) = (self.width(a), magnitude.trailing_zeros());
        if width > self.subset.word_bits && !magnitude.is_power_of_two() {
            return None;
        }
        let quotient = match op {
            Op::URem if magnitude.is_power_of_two() => return Some(self.and(a, self.sub(b, self.like(b, 1)))),
            _ if flags.contains(Flags::EXACT) || magnitude.is_one() => {
                let odd_part = if signed { self.ashr_by(a, twos) } else { self.lshr_by(a, twos) };
                self.mul(odd_part, self.like(a, inverse(magnitude.lshr(twos).low_u64()) as i64))
            }
            _ if magnitude.is_power_of_two() && signed => {
                let signs = if twos == 1 { a } else { self.sign_fill(a) };
                self.ashr_by(self.add(a, self.lshr_by(signs, width - twos)), twos)
            }
            _ if magnitude.is_power_of_two() => self.lshr_by(a, twos),
            _ if signed => self.signed_quotient(a, magnitude.low_u128()),
            _ if magnitude.is_negative() => self.zext(self.icmp(Uge, a, b), self.lane_type(a)),
            _ => self.unsigned_quotient(a, magnitude.low_u128()),
        };
        Some(match op {
            Op::URem | Op::SRem => self.sub(a, self.mul(quotient, self.pattern(a, |_| magnitude))),
            _ if signed && divisor.is_negative() => self.neg(quotient),
            _ => quotient,
        })
    }

    fn unsigned_quotient(&self, a: Value, divisor: u128) -> Value {
        let (width, twos) = (self.width(a), divisor.trailing_zeros());
        if let Some((factor, shift)) = reciprocal(divisor, width, 0) {
            self.scaled_product(a, factor, shift, false)
        } else if let Some((factor, shift)) = reciprocal(divisor >> twos, width, twos) {
            self.scaled_product(self.lshr_by(a, twos), factor, shift, false)
        } else {
            // The factor needs one more bit than there is. That bit adds `a` itself, by way of an average.
            let shift = divisor.ilog2();
            let factor = (((2 << shift) - divisor) << width) / divisor + 1;
            let high = self.scaled_product(a, factor, 0, false);
            self.lshr_by(self.add(self.lshr_by(self.sub(a, high), 1), high), shift)
        }
    }

    fn signed_quotient(&self, a: Value, divisor: u128) -> Value {
        let (factor, shift) = reciprocal(divisor, self.width(a), 1).expect("one spare bit is enough");
        self.sub(self.scaled_product(a, factor, shift, true), self.sign_fill(a))
    }

    /// `a * factor`, shifted right by the width and then by `shift`. The factor is unsigned and fits the width.
    fn scaled_product(&self, a: Value, factor: u128, shift: u32, signed: bool) -> Value {
        let (width, lane) = (self.width(a), self.lane_type(a));
        let shift_right = |a, amount| if signed { self.ashr_by(a, amount) } else { self.lshr_by(a, amount) };
        let factor_like = |a| self.pattern(a, |width| ApInt::from_u128(width, factor));
        let is_vector = self.ty(a).is_vector();
        if width < (if is_vector { 16 } else { self.subset.word_bits }) {
            let least = if is_vector { 0 } else { 32 };
            let wide = self.extend(a, Type::int((2 * width).max(least)), signed);
            return self.trunc(shift_right(self.mul(wide, factor_like(wide)), width + shift), lane);
        }
        let high = if is_vector {
            self.high_product(a, factor_like(a), signed)
        } else {
            self.full_product(a, factor_like(a), signed)[1]
        };
        let was_read_as_negative = signed && factor >> (width - 1) != 0;
        shift_right(if was_read_as_negative { self.add(high, a) } else { high }, shift)
    }

    /// `sdiv.fix`, which rounds down, or `udiv.fix`.
    pub fn fixed_point_quotient(&self, a: Value, b: Value, scale: u32, signed: bool, saturates: bool) -> Value {
        let lane = self.lane_type(a);
        let [a, b] = [a, b].map(|arg| self.extend(arg, Type::int(2 * self.width(arg)), signed));
        let a = self.shl_by(a, scale);
        let mut quotient = self.binary(if signed { Op::SDiv } else { Op::UDiv }, a, b);
        if signed {
            let is_exact = self.icmp(Eq, self.mul(quotient, b), a);
            quotient = self.select(is_exact, quotient, self.add(quotient, self.sign_fill(self.xor(a, b))));
        }
        if saturates { self.saturate(quotient, lane, signed) } else { self.trunc(quotient, lane) }
    }
}

/// A factor of `width` bits and the least shift with which [`Rewriter::scaled_product`] divides every number that
/// leaves `spare` bits of that width unused.
fn reciprocal(divisor: u128, width: u32, spare: u32) -> Option<(u128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let power = 1 << (width + shift);
        let factor = power / divisor + 1;
        (factor * divisor - power <= 1 << (shift + spare)).then_some((factor, shift))
    })
}

/// The inverse of an odd number modulo 2<sup>64</sup>. Each step of Newton's doubles the three bits that start right.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}
