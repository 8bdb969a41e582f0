//! Floats of every format, computed in software so that the host never decides a result.
//!
//! A [`Float`] is its format and its bits. Arithmetic rounds to nearest, ties to even, and keeps denormals.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float as _, FloatConvert, Status, StatusAnd};

use crate::apint::{ApInt, low_mask};

pub use rustc_apfloat::Round;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
    /// PowerPC's sum of two doubles, the larger in the low 64 bits.
    DoubleDouble,
}

/// Evaluates `$body` with `$F` naming the software float of `$format`.
macro_rules! with_format {
    ($format:expr, $F:ident => $body:expr) => {
        with_format!($format, $F => $body, pair as DoubleDouble)
    };
    ($format:expr, $F:ident => $body:expr, pair as $pair:ty) => {
        with_format!($format, $F => $body; Half Half, BFloat BFloat, Single Single, Double Double,
            X87 X87DoubleExtended, Quad Quad, DoubleDouble $pair)
    };
    ($format:expr, $F:ident => $body:expr; $($variant:ident $soft:ty),*) => {
        match $format {
            $(FloatFormat::$variant => {
                type $F = $soft;
                $body
            })*
        }
    };
}

/// Applies `$body` to the operands as software floats, and gives a result in the format of `$this`.
macro_rules! compute {
    ($this:ident, |$($operand:ident = $source:ident),*| $body:expr) => {
        with_format!($this.format, F => {
            $(let $operand = F::from_bits($source.as_operand().bits);)*
            Float::from_bits($this.format, $body.to_bits())
        })
    };
}

impl FloatFormat {
    pub fn bits(self) -> u32 {
        with_format!(self, F => F::BITS as u32)
    }

    /// The bits of the significand, the implicit one included.
    pub fn precision(self) -> u32 {
        with_format!(self, F => F::PRECISION as u32)
    }

    /// Every finite value is below 2<sup>max_exponent + 1</sup> in magnitude.
    pub fn max_exponent(self) -> u32 {
        with_format!(self, F => F::MAX_EXP as u32)
    }

    /// Whether this format holds every value of `other` exactly.
    pub fn contains(self, other: Self) -> bool {
        self.precision() >= other.precision() && self.max_exponent() >= other.max_exponent()
    }
}

/// Equality is of the bits; [`Float::compare`] is the numeric order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Float {
    pub format: FloatFormat,
    pub bits: u128,
}

/// Construction and conversion.
impl Float {
    pub fn from_bits(format: FloatFormat, bits: u128) -> Self {
        Self { format, bits }
    }

    pub fn from_f64(value: f64) -> Self {
        Self::from_bits(FloatFormat::Double, value.to_bits().into())
    }

    pub fn from_i64(format: FloatFormat, value: i64) -> Self {
        Self::from_int(format, &ApInt::from_i64(64, value), true).0
    }

    /// The nearest value to a number in decimal or hexadecimal, or `inf` or `nan`.
    pub fn parse(format: FloatFormat, text: &str) -> Option<Self> {
        with_format!(format, F => Some(Self::from_bits(format, text.parse::<F>().ok()?.to_bits())))
    }

    pub fn zero(format: FloatFormat) -> Self {
        Self::from_bits(format, 0)
    }

    pub fn infinity(format: FloatFormat) -> Self {
        with_format!(format, F => Self::from_bits(format, F::INFINITY.to_bits()))
    }

    /// The positive quiet NaN with no payload.
    pub fn nan(format: FloatFormat) -> Self {
        with_format!(format, F => Self::from_bits(format, F::NAN.to_bits()))
    }

    /// The float nearest to an integer, and whether it is exact.
    pub fn from_int(format: FloatFormat, value: &ApInt, signed: bool) -> (Self, bool) {
        let negative = signed && value.is_negative();
        let magnitude = if negative { value.neg() } else { value.clone() };
        // Bits below the top 128 only matter to rounding by whether any is set.
        let dropped = magnitude.unsigned_bits().saturating_sub(128);
        let sticky = dropped > 0 && magnitude.trailing_zeros() < dropped;
        let top = magnitude.extract(dropped, 128).low_u128() | u128::from(sticky);
        with_format!(format, F => {
            let StatusAnd { status, value } = F::from_u128(top);
            let value = value.scalbn(dropped as i32);
            let bits = if negative { -value } else { value }.to_bits();
            (Self::from_bits(format, bits), status == Status::OK && value.is_finite())
        })
    }

    /// The value rounded towards zero, if an integer of this width and signedness holds it.
    pub fn to_int(self, width: u32, signed: bool) -> Option<ApInt> {
        let value = self.to_quad(Round::TowardZero).value;
        if !value.is_finite() {
            return None;
        }
        let shift = value.ilogb().max(127) - 127;
        let top = value.abs().scalbn(-shift).to_u128(128).value;
        let needed = u128::BITS - top.leading_zeros() + shift as u32;
        let magnitude = ApInt::from_u128(width, top).shl(shift as u32);
        let negative = value.is_negative() && top != 0;
        let result = if negative { magnitude.neg() } else { magnitude };
        (needed <= width && negative == (signed && result.is_negative())).then_some(result)
    }

    /// The nearest value of another format, and whether nothing was lost. A signalling NaN becomes quiet.
    pub fn convert(self, format: FloatFormat) -> (Self, bool) {
        if format == self.format {
            return (self, true);
        }
        // Quad holds every other IEEE format, so going through it rounds only once.
        let quad = self.to_quad(Round::NearestTiesToEven);
        let mut lost = false;
        let bits = with_format!(format, F => FloatConvert::<F>::convert(quad.value, &mut lost).value.to_bits(), pair as Double);
        let mut result = Self::from_bits(format, bits);
        if format == FloatFormat::DoubleDouble && result.is_finite() {
            let rest = (quad.value - result.to_quad(Round::NearestTiesToEven).value).value;
            result.bits |= FloatConvert::<Double>::convert(rest, &mut lost).value.to_bits() << 64;
        }
        (result, !lost && quad.status == Status::OK)
    }

    fn to_quad(self, round: Round) -> StatusAnd<Quad> {
        // For a pair of doubles this reads the larger one.
        let widen = |bits: u128| -> StatusAnd<Quad> {
            with_format!(self.format, F => F::from_bits(bits & low_mask(F::BITS as u32)).convert(&mut false), pair as Double)
        };
        let value = widen(self.as_operand().bits);
        if self.format == FloatFormat::DoubleDouble && value.value.is_finite_non_zero() {
            return value.value.add_r(widen(self.bits >> 64).value, round);
        }
        value
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.convert(FloatFormat::Double).0.bits as u64)
    }
}

/// Inspection.
impl Float {
    /// Whether the sign bit is set, even in a zero or a NaN.
    pub fn is_negative(self) -> bool {
        let sign = if self.format == FloatFormat::DoubleDouble { 63 } else { self.format.bits() - 1 };
        self.bits >> sign & 1 != 0
    }

    pub fn is_zero(self) -> bool {
        with_format!(self.format, F => F::from_bits(self.bits).is_zero())
    }

    pub fn is_nan(self) -> bool {
        with_format!(self.format, F => F::from_bits(self.bits).is_nan())
    }

    pub fn is_signalling(self) -> bool {
        !self.is_unnormal() && with_format!(self.format, F => F::from_bits(self.bits).is_signaling())
    }

    /// Whether this is an x87 value with an exponent but no leading one, which the processor takes for no number.
    fn is_unnormal(self) -> bool {
        self.format == FloatFormat::X87 && self.bits >> 64 & 0x7fff != 0 && self.bits >> 63 & 1 == 0
    }

    /// What arithmetic starts from. The x87 answers an unnormal with its default NaN, which is negative.
    fn as_operand(self) -> Self {
        if self.is_unnormal() { Self::nan(self.format).negated() } else { self }
    }

    pub fn is_infinite(self) -> bool {
        with_format!(self.format, F => F::from_bits(self.bits).is_infinite())
    }

    pub fn is_finite(self) -> bool {
        with_format!(self.format, F => F::from_bits(self.bits).is_finite())
    }

    pub fn is_denormal(self) -> bool {
        with_format!(self.format, F => F::from_bits(self.bits).is_denormal())
    }

    /// The one bit that stands for this value in the mask of `llvm.is.fpclass` and `nofpclass`.
    pub fn class(self) -> u32 {
        if self.is_nan() {
            return if self.is_signalling() { 1 } else { 2 };
        }
        // The classes run from negative infinity at bit 2 to positive infinity at bit 9.
        let size = [self.is_zero(), self.is_denormal(), self.is_finite()].iter().position(|&holds| holds).unwrap_or(3);
        1 << if self.is_negative() { 5 - size } else { 6 + size }
    }

    /// `None` if either is a NaN.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        with_format!(self.format, F => F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
    }
}

/// Arithmetic. All operands have one format.
impl Float {
    /// Changes only the sign, so a NaN keeps its payload.
    pub fn negated(self) -> Self {
        let second = if self.format == FloatFormat::DoubleDouble { 1 << 63 } else { 0 };
        Self::from_bits(self.format, self.bits ^ 1 << (self.format.bits() - 1) ^ second)
    }

    pub fn with_sign(self, negative: bool) -> Self {
        if self.is_negative() == negative { self } else { self.negated() }
    }

    pub fn plus(self, other: Self) -> Self {
        compute!(self, |a = self, b = other| (a + b).value)
    }

    pub fn minus(self, other: Self) -> Self {
        compute!(self, |a = self, b = other| (a - b).value)
    }

    pub fn times(self, other: Self) -> Self {
        compute!(self, |a = self, b = other| (a * b).value)
    }

    pub fn over(self, other: Self) -> Self {
        compute!(self, |a = self, b = other| (a / b).value)
    }

    /// The remainder of `frem` and C's `fmod`.
    pub fn remainder(self, other: Self) -> Self {
        compute!(self, |a = self, b = other| a.c_fmod(b).value)
    }

    /// `self * factor + addend`, rounded once.
    pub fn fused_multiply_add(self, factor: Self, addend: Self) -> Self {
        compute!(self, |a = self, b = factor, c = addend| a.mul_add(b, c).value)
    }

    pub fn round_to_integral(self, round: Round) -> Self {
        compute!(self, |a = self| a.round_to_integral(round).value)
    }

    /// `self` times two to the `exponent`.
    pub fn scaled(self, exponent: i32) -> Self {
        compute!(self, |a = self| a.scalbn(exponent))
    }

    /// The fraction, from a half up to 1, and the power of two that make up a number. Zero, infinity and NaN have the power 0.
    pub fn fraction_and_exponent(self) -> (Self, i32) {
        let mut exponent = 0;
        let fraction = compute!(self, |a = self| a.frexp(&mut exponent));
        (fraction, if self.is_finite() { exponent } else { 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::FloatFormat::{BFloat, Double, DoubleDouble, Half, Quad, Single, X87};
    use super::*;

    fn doubles() -> impl Iterator<Item = f64> {
        let mut rng = fastrand::Rng::with_seed(1);
        let edges = [0.0, 0.5, 1.0, 127.9, 128.0, 128.9, 129.0, 255.9, 256.0, 1e-40, 5e-324, 1e39, f64::INFINITY];
        let random = (0..500).map(move |_| rng.f64() * 2f64.powi(rng.i32(-20..140)));
        edges.into_iter().chain(random).flat_map(|value| [value, -value])
    }

    #[test]
    fn conversions_agree_with_the_host() {
        for value in doubles() {
            let float = Float::from_f64(value);
            let single = Float::from_bits(Single, (value as f32).to_bits().into());
            assert_eq!(float.convert(Single), (single, f64::from(value as f32) == value));
            for wider in [X87, Quad, DoubleDouble] {
                assert_eq!(float.convert(wider).0.convert(Double), (float, true));
            }
            let whole = value.trunc();
            let as_i8 = (-128.0..128.0).contains(&whole).then(|| ApInt::from_i64(8, whole as i64));
            let as_u128 = (0.0..2f64.powi(128)).contains(&whole).then(|| ApInt::from_u128(128, whole as u128));
            assert_eq!((float.to_int(8, true), float.to_int(128, false)), (as_i8, as_u128), "{value}");
            if let Some(wide) = float.to_int(200, true).filter(|wide| !wide.is_zero()) {
                assert_eq!(Float::from_int(Double, &wide, true), (Float::from_f64(whole), true));
            }
        }
    }

    #[test]
    fn a_distant_low_bit_breaks_a_tie() {
        let tie = ApInt::from_u64(300, 1 << 53 | 1).shl(200);
        assert_eq!(Float::from_int(Double, &tie, false), (Float::from_f64(2f64.powi(253)), false));
        let above = Float::from_int(Double, &tie.add(&ApInt::one(300)), false);
        assert_eq!(above, (Float::from_f64(2f64.powi(253).next_up()), false));
        assert_eq!(Float::from_int(Half, &tie, false), (Float::infinity(Half), false));
    }

    #[test]
    fn an_x87_unnormal_is_a_quiet_nan_and_a_pseudo_denormal_is_normal() {
        let [unnormal, pseudo_zero, pseudo_infinity, pseudo_nan, pseudo_denormal] =
            [0x3fff_7fff_ffff_ffff_ffff, 0x3fff << 64, 0x7fff << 64, 0x7fff_4000 << 48, 1 << 63]
                .map(|bits| Float::from_bits(X87, bits));
        for odd in [unnormal, pseudo_zero, pseudo_infinity, pseudo_nan] {
            assert_eq!((odd.class(), odd.compare(odd), odd.to_int(32, true)), (2, None, None));
            assert_eq!(odd.plus(Float::zero(X87)).class(), 2);
            assert_eq!(odd.convert(Double).0.class(), 2);
        }
        assert_eq!(pseudo_denormal.class(), 256);
        assert_eq!(pseudo_denormal.compare(Float::from_bits(X87, 3 << 63)), Some(Ordering::Equal));
    }

    #[test]
    fn every_format_has_signs_and_classes() {
        for format in [Half, BFloat, Single, Double, X87, Quad, DoubleDouble] {
            let [two, three, six] = [2, 3, 6].map(|value| Float::from_i64(format, value));
            assert_eq!(two.times(three.negated()).compare(six.negated()), Some(Ordering::Equal));
            let values = [Float::nan(format), Float::infinity(format).negated(), Float::zero(format), six];
            assert_eq!(values.map(Float::class), [2, 4, 64, 256]);
        }
    }
}
