//! Wrapping integers of any width.
//!
//! An [`ApInt`] has no sign of its own: each operation says how it reads the bits, as the IR's instructions do. Both
//! operands of an operation must have the same width. Up to 128 bits an integer lives inline and uses the machine's
//! arithmetic; wider ones use the schoolbook algorithms, so multiplying, dividing and decimal text are quadratic.

mod long;
#[cfg(test)]
mod tests;
mod text;

use std::cmp::Ordering;

/// An integer modulo 2<sup>width</sup>.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ApInt(Repr);

/// Least significant word first. Bits above the width are always zero, so equal values have equal words.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Inline { width: u32, words: [u64; 2] },
    Heap { width: u32, words: Box<[u64]> },
}

const INLINE_BITS: u32 = 128;

fn word_count(width: u32) -> usize {
    width.div_ceil(64) as usize
}

/// The `count` lowest bits set, for a count of at most 128.
#[inline]
pub fn low_mask(count: u32) -> u128 {
    static MASKS: [u128; 129] = {
        let (mut masks, mut count) = ([0; 129], 1);
        while count < masks.len() {
            masks[count] = u128::MAX >> (128 - count);
            count += 1;
        }
        masks
    };
    // A shift of two words by a variable count takes a dozen instructions.
    MASKS[count.min(128) as usize]
}

/// Construction. Whatever does not fit the width is cut off.
impl ApInt {
    #[inline]
    pub fn from_u128(width: u32, value: u128) -> Self {
        if width > INLINE_BITS {
            return Self::from_words(width, &[value as u64, (value >> 64) as u64]);
        }
        let value = value & low_mask(width);
        Self(Repr::Inline { width, words: [value as u64, (value >> 64) as u64] })
    }

    #[inline]
    pub fn from_i128(width: u32, value: i128) -> Self {
        if width > INLINE_BITS {
            return Self::from_u128(INLINE_BITS, value as u128).sext(width);
        }
        Self::from_u128(width, value as u128)
    }

    #[inline]
    pub fn from_u64(width: u32, value: u64) -> Self {
        Self::from_u128(width, value.into())
    }

    #[inline]
    pub fn from_i64(width: u32, value: i64) -> Self {
        Self::from_i128(width, value.into())
    }

    #[inline]
    pub fn from_bool(value: bool) -> Self {
        Self::from_u128(1, value.into())
    }

    /// Least significant word first; missing words are zero.
    pub fn from_words(width: u32, words: &[u64]) -> Self {
        Self::from_fn(width, |index| words.get(index).copied().unwrap_or(0))
    }

    /// Least significant byte first; missing bytes are zero.
    pub fn from_le_bytes(width: u32, bytes: &[u8]) -> Self {
        let mut chunks = bytes.chunks(8);
        let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        Self::from_fn(width, |_| chunks.next().map_or(0, word))
    }

    /// Asks for each word in turn, least significant first.
    fn from_fn(width: u32, mut word: impl FnMut(usize) -> u64) -> Self {
        if width <= INLINE_BITS {
            return Self::from_u128(width, u128::from(word(0)) | u128::from(word(1)) << 64);
        }
        let mut words: Box<[u64]> = (0..word_count(width)).map(word).collect();
        words[words.len() - 1] &= u64::MAX >> (width.wrapping_neg() % 64);
        Self(Repr::Heap { width, words })
    }

    #[inline]
    pub fn zero(width: u32) -> Self {
        Self::from_u128(width, 0)
    }

    #[inline]
    pub fn one(width: u32) -> Self {
        Self::from_u128(width, 1)
    }

    #[inline]
    pub fn all_ones(width: u32) -> Self {
        Self::from_i128(width, -1)
    }

    /// Only bit `index` set.
    pub fn one_bit(width: u32, index: u32) -> Self {
        Self::one(width).shl(index)
    }

    /// The `count` lowest bits set.
    pub fn low_bits(width: u32, count: u32) -> Self {
        Self::all_ones(width).lshr(width.saturating_sub(count))
    }

    /// The `count` highest bits set.
    pub fn high_bits(width: u32, count: u32) -> Self {
        Self::all_ones(width).shl(width.saturating_sub(count))
    }

    pub fn signed_min(width: u32) -> Self {
        Self::high_bits(width, 1)
    }

    pub fn signed_max(width: u32) -> Self {
        Self::all_ones(width).lshr(1)
    }
}

/// Inspection.
impl ApInt {
    #[inline]
    pub fn width(&self) -> u32 {
        let (Repr::Inline { width, .. } | Repr::Heap { width, .. }) = self.0;
        width
    }

    /// As many words as the width needs, least significant first.
    #[inline]
    pub fn words(&self) -> &[u64] {
        match &self.0 {
            Repr::Inline { width, words } => &words[..word_count(*width)],
            Repr::Heap { words, .. } => words,
        }
    }

    /// As many bytes as the width needs, least significant first.
    pub fn le_bytes(&self) -> impl DoubleEndedIterator<Item = u8> + ExactSizeIterator {
        (0..self.width().div_ceil(8) as usize).map(|index| (self.word(index / 8) >> (index % 8 * 8)) as u8)
    }

    fn word(&self, index: usize) -> u64 {
        self.words().get(index).copied().unwrap_or(0)
    }

    #[inline]
    fn is_inline(&self) -> bool {
        matches!(self.0, Repr::Inline { .. })
    }

    /// The lowest 128 bits.
    #[inline]
    pub fn low_u128(&self) -> u128 {
        let (low, high) = match &self.0 {
            Repr::Inline { words, .. } => (words[0], words[1]),
            Repr::Heap { words, .. } => (words[0], words[1]),
        };
        u128::from(low) | u128::from(high) << 64
    }

    /// The lowest 64 bits.
    #[inline]
    pub fn low_u64(&self) -> u64 {
        self.low_u128() as u64
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        (self.is_inline() || self.unsigned_bits() <= 128).then(|| self.low_u128())
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i128(&self) -> Option<i128> {
        let spare = INLINE_BITS.saturating_sub(self.width());
        (self.is_inline() || self.signed_bits() <= 128)
            .then(|| (self.low_u128() as i128).unbounded_shl(spare).unbounded_shr(spare))
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        self.to_u128()?.try_into().ok()
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        self.to_i128()?.try_into().ok()
    }

    /// The unsigned value, or `limit` if that is smaller.
    #[inline]
    pub fn at_most(&self, limit: u32) -> u32 {
        self.to_u128().map_or(limit, |value| value.min(limit.into()) as u32)
    }

    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        self.word(index as usize / 64) >> (index % 64) & 1 != 0
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u128() == Some(0)
    }

    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_u128() == Some(1)
    }

    #[inline]
    pub fn is_all_ones(&self) -> bool {
        self.to_i128() == Some(-1)
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.width().wrapping_sub(1))
    }

    pub fn is_signed_min(&self) -> bool {
        self.trailing_zeros() + 1 == self.width()
    }

    pub fn is_signed_max(&self) -> bool {
        self.trailing_ones() + 1 == self.width() && !self.is_negative()
    }

    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    pub fn count_ones(&self) -> u32 {
        self.words().iter().map(|word| word.count_ones()).sum()
    }

    /// How many bits the unsigned value needs.
    pub fn unsigned_bits(&self) -> u32 {
        let words = self.words();
        words.iter().rposition(|&word| word != 0).map_or(0, |top| top as u32 * 64 + words[top].ilog2() + 1)
    }

    /// How many bits the signed value needs, its sign included.
    pub fn signed_bits(&self) -> u32 {
        self.width() - self.sign_bits() + 1
    }

    /// How many of the top bits equal the sign bit, itself included.
    pub fn sign_bits(&self) -> u32 {
        if self.is_negative() { self.leading_ones() } else { self.leading_zeros() }
    }

    pub fn leading_zeros(&self) -> u32 {
        self.width() - self.unsigned_bits()
    }

    pub fn leading_ones(&self) -> u32 {
        self.not().leading_zeros()
    }

    pub fn trailing_zeros(&self) -> u32 {
        let words = self.words();
        words
            .iter()
            .position(|&word| word != 0)
            .map_or(self.width(), |low| low as u32 * 64 + words[low].trailing_zeros())
    }

    pub fn trailing_ones(&self) -> u32 {
        self.not().trailing_zeros()
    }

    #[inline]
    pub fn unsigned_cmp(&self, other: &Self) -> Ordering {
        debug_assert_eq!(self.width(), other.width());
        if self.is_inline() {
            return self.low_u128().cmp(&other.low_u128());
        }
        self.words().iter().rev().cmp(other.words().iter().rev())
    }

    #[inline]
    pub fn signed_cmp(&self, other: &Self) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.unsigned_cmp(other))
    }
}

/// Changes of width.
impl ApInt {
    /// Truncates or zero-extends.
    #[inline]
    pub fn resize(&self, width: u32) -> Self {
        if width <= INLINE_BITS {
            Self::from_u128(width, self.low_u128())
        } else {
            Self::from_words(width, self.words())
        }
    }

    /// Truncates or sign-extends.
    pub fn resize_signed(&self, width: u32) -> Self {
        if self.is_negative() { self.not().resize(width).not() } else { self.resize(width) }
    }

    #[inline]
    pub fn zext(&self, width: u32) -> Self {
        debug_assert!(width >= self.width());
        self.resize(width)
    }

    pub fn sext(&self, width: u32) -> Self {
        debug_assert!(width >= self.width());
        self.resize_signed(width)
    }

    #[inline]
    pub fn trunc(&self, width: u32) -> Self {
        debug_assert!(width <= self.width());
        self.resize(width)
    }

    /// The `width` bits that start at bit `offset`. Costs only the size of the result.
    pub fn extract(&self, offset: u32, width: u32) -> Self {
        let skipped = offset as usize / 64;
        Self::from_fn(width, |index| {
            let pair = u128::from(self.word(skipped + index)) | u128::from(self.word(skipped + index + 1)) << 64;
            (pair >> (offset % 64)) as u64
        })
    }
}

/// Logic and shifts. A shift by the width or more moves every bit out.
impl ApInt {
    #[inline]
    fn bitwise(&self, other: &Self, op: impl Fn(u128, u128) -> u128) -> Self {
        debug_assert_eq!(self.width(), other.width());
        if self.is_inline() {
            return Self::from_u128(self.width(), op(self.low_u128(), other.low_u128()));
        }
        Self::from_fn(self.width(), |index| op(self.word(index).into(), other.word(index).into()) as u64)
    }

    #[inline]
    pub fn not(&self) -> Self {
        self.bitwise(self, |a, _| !a)
    }

    #[inline]
    pub fn and(&self, other: &Self) -> Self {
        self.bitwise(other, |a, b| a & b)
    }

    #[inline]
    pub fn or(&self, other: &Self) -> Self {
        self.bitwise(other, |a, b| a | b)
    }

    #[inline]
    pub fn xor(&self, other: &Self) -> Self {
        self.bitwise(other, |a, b| a ^ b)
    }

    #[inline]
    pub fn shl(&self, amount: u32) -> Self {
        if self.is_inline() {
            return Self::from_u128(self.width(), self.low_u128().unbounded_shl(amount));
        }
        let below = |index: usize, back: usize| index.checked_sub(back).map_or(0, |index| u128::from(self.word(index)));
        let skipped = amount as usize / 64;
        Self::from_fn(self.width(), |index| {
            ((below(index, skipped) << 64 | below(index, skipped + 1)) << (amount % 64) >> 64) as u64
        })
    }

    #[inline]
    pub fn lshr(&self, amount: u32) -> Self {
        if self.is_inline() {
            return Self::from_u128(self.width(), self.low_u128().unbounded_shr(amount));
        }
        self.extract(amount, self.width())
    }

    pub fn ashr(&self, amount: u32) -> Self {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    /// The high half of `self:low` shifted left by `amount`, which is at most the width.
    pub fn funnel_shl(&self, low: &Self, amount: u32) -> Self {
        self.shl(amount).or(&low.lshr(self.width() - amount))
    }

    pub fn reverse_bits(&self) -> Self {
        self.reversed(u64::reverse_bits)
    }

    /// The width must be a whole number of bytes.
    pub fn swap_bytes(&self) -> Self {
        self.reversed(u64::swap_bytes)
    }

    fn reversed(&self, reverse_word: fn(u64) -> u64) -> Self {
        let padded = self.width().next_multiple_of(64);
        let mut words = self.words().iter().rev().copied().map(reverse_word);
        Self::from_fn(padded, |_| words.next().unwrap_or(0)).extract(padded - self.width(), self.width())
    }
}

/// Wrapping arithmetic. Division by zero gives `None`, and the signed minimum divided by -1 wraps.
impl ApInt {
    #[inline]
    pub fn add(&self, other: &Self) -> Self {
        debug_assert_eq!(self.width(), other.width());
        if self.is_inline() {
            return Self::from_u128(self.width(), self.low_u128().wrapping_add(other.low_u128()));
        }
        let mut carry = false;
        Self::from_fn(self.width(), |index| {
            let word;
            (word, carry) = self.word(index).carrying_add(other.word(index), carry);
            word
        })
    }

    #[inline]
    pub fn sub(&self, other: &Self) -> Self {
        self.not().add(other).not()
    }

    #[inline]
    pub fn neg(&self) -> Self {
        Self::zero(self.width()).sub(self)
    }

    pub fn abs(&self) -> Self {
        self.negated_if(self.is_negative())
    }

    fn negated_if(&self, negate: bool) -> Self {
        if negate { self.neg() } else { self.clone() }
    }

    #[inline]
    pub fn mul(&self, other: &Self) -> Self {
        debug_assert_eq!(self.width(), other.width());
        if self.is_inline() {
            return Self::from_u128(self.width(), self.low_u128().wrapping_mul(other.low_u128()));
        }
        Self::from_words(self.width(), &long::multiply(self.words(), other.words()))
    }

    /// The unsigned quotient and remainder.
    pub fn udivrem(&self, divisor: &Self) -> Option<(Self, Self)> {
        let width = self.width();
        debug_assert_eq!(width, divisor.width());
        if divisor.is_zero() {
            return None;
        }
        if let (Some(a), Some(b)) = (self.to_u128(), divisor.to_u128()) {
            return Some((Self::from_u128(width, a / b), Self::from_u128(width, a % b)));
        }
        let (quotient, remainder) = long::divide(self.words(), divisor.words());
        Some((Self::from_words(width, &quotient), Self::from_words(width, &remainder)))
    }

    /// The quotient rounded towards zero, and a remainder with the dividend's sign.
    pub fn sdivrem(&self, divisor: &Self) -> Option<(Self, Self)> {
        let (quotient, remainder) = self.abs().udivrem(&divisor.abs())?;
        Some((
            quotient.negated_if(self.is_negative() != divisor.is_negative()),
            remainder.negated_if(self.is_negative()),
        ))
    }

    pub fn udiv(&self, divisor: &Self) -> Option<Self> {
        Some(self.udivrem(divisor)?.0)
    }

    pub fn urem(&self, divisor: &Self) -> Option<Self> {
        Some(self.udivrem(divisor)?.1)
    }

    pub fn sdiv(&self, divisor: &Self) -> Option<Self> {
        Some(self.sdivrem(divisor)?.0)
    }

    pub fn srem(&self, divisor: &Self) -> Option<Self> {
        Some(self.sdivrem(divisor)?.1)
    }
}

/// Whether the wrapping result differs from the exact one.
impl ApInt {
    pub fn uadd_overflows(&self, other: &Self) -> bool {
        self.not().unsigned_cmp(other).is_lt()
    }

    pub fn sadd_overflows(&self, other: &Self) -> bool {
        self.is_negative() == other.is_negative() && self.add(other).is_negative() != self.is_negative()
    }

    pub fn usub_overflows(&self, other: &Self) -> bool {
        self.unsigned_cmp(other).is_lt()
    }

    pub fn ssub_overflows(&self, other: &Self) -> bool {
        self.is_negative() != other.is_negative() && self.sub(other).is_negative() != self.is_negative()
    }

    pub fn umul_overflows(&self, other: &Self) -> bool {
        let double = 2 * self.width();
        self.zext(double).mul(&other.zext(double)).unsigned_bits() > self.width()
    }

    pub fn smul_overflows(&self, other: &Self) -> bool {
        let double = 2 * self.width();
        self.sext(double).mul(&other.sext(double)).signed_bits() > self.width()
    }

    pub fn sdiv_overflows(&self, divisor: &Self) -> bool {
        self.is_signed_min() && divisor.is_all_ones()
    }

    pub fn ushl_overflows(&self, amount: u32) -> bool {
        amount > self.leading_zeros() && !self.is_zero()
    }

    pub fn sshl_overflows(&self, amount: u32) -> bool {
        amount >= self.sign_bits() && !self.is_zero()
    }
}
