//! What is known of an integer: its fixed bits, and its bounds in both orders.
//!
//! Each part tightens the others, so one query answers for known bits, sign bits, ranges and being non-zero. The
//! operations give what is known of a result that is not poison. None of this looks at the IR.

use ir::apint::low_mask;
use ir::{Flags, IntPredicate, Intrinsic, Op};

/// Facts about an integer or a pointer of at most 128 bits, or about every lane of a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub width: u32,
    pub zeros: u128,
    pub ones: u128,
    pub umin: u128,
    pub umax: u128,
    pub smin: i128,
    pub smax: i128,
}

/// The lowest `width` bits, read as signed.
#[inline]
pub fn signed(width: u32, bits: u128) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// [`Known::tightened`] in integers of one size, which hold all the bounds. Gives `None` for a contradiction.
macro_rules! tighten {
    ($known:expr, $unsigned:ty, $signed:ty) => {{
        let Known { width, zeros, ones, umin, umax, smin, smax } = *$known;
        let spare = <$unsigned>::BITS - width;
        let (mask, sign): ($unsigned, $unsigned) = (<$unsigned>::MAX >> spare, 1 << (width - 1));
        let (zeros, ones) = (zeros as $unsigned & mask, ones as $unsigned & mask);
        let (umin, umax, smin, smax) = (umin as $unsigned, umax as $unsigned, smin as $signed, smax as $signed);
        // Within each half of the numbers, the two orders agree.
        let (possible, aligned) = (!zeros & mask, <$unsigned>::MAX.unbounded_shl(zeros.trailing_ones()));
        let low = (umin.max(ones).max(smin.max(0) as $unsigned), umax.min(possible & !sign));
        let low = (low.0, low.1.min(smax as $unsigned) & aligned);
        let high = (umin.max(ones | sign).max(smin as $unsigned & mask), umax.min(possible));
        let high = (high.0, high.1.min(smax.min(-1) as $unsigned & mask) & aligned);
        let (has_low, has_high) = (smax >= 0 && low.0 <= low.1, smin < 0 && high.0 <= high.1);
        let (first, second) = (if has_low { low } else { high }, if has_high { high } else { low });
        let (umin, umax) = (first.0, second.1);
        let fixed = mask & !<$unsigned>::MAX.unbounded_shr((umin ^ umax).leading_zeros());
        let (zeros, ones) = (zeros | fixed & !umin, ones | fixed & umin);
        let signed = |bits: $unsigned| i128::from((bits << spare) as $signed >> spare);
        ((has_low || has_high) && zeros & ones == 0).then(|| Known {
            width,
            zeros: zeros.into(),
            ones: ones.into(),
            umin: umin.into(),
            umax: umax.into(),
            smin: signed(second.0),
            smax: signed(first.1),
        })
    }};
}

/// Construction.
impl Known {
    pub const MAX_WIDTH: u32 = 128;

    #[inline]
    pub fn nothing(width: u32) -> Self {
        let umax = low_mask(width);
        let smax = (umax >> 1) as i128;
        Self { width, zeros: 0, ones: 0, umin: 0, umax, smin: !smax, smax }
    }

    #[inline]
    pub fn constant(width: u32, bits: u128) -> Self {
        let (ones, number) = (bits & low_mask(width), signed(width, bits));
        Self { width, zeros: !bits & low_mask(width), ones, umin: ones, umax: ones, smin: number, smax: number }
    }

    pub fn from_bits(width: u32, zeros: u128, ones: u128) -> Self {
        Self { zeros, ones, ..Self::nothing(width) }.tightened()
    }

    /// The numbers from `first` up to and including `last`, wrapping.
    pub fn from_interval(width: u32, first: u128, last: u128) -> Self {
        let mut known = Self::nothing(width);
        if first <= last {
            (known.umin, known.umax) = (first, last);
        }
        if signed(width, first) <= signed(width, last) {
            (known.smin, known.smax) = (signed(width, first), signed(width, last));
        }
        known.tightened()
    }

    /// Lets each part learn from the others. Facts that contradict each other describe no value, so any will do.
    fn tightened(self) -> Self {
        // Nearly all widths fit a machine word, in which this takes a third of the time.
        let tightened = if self.width <= 64 && self.has_narrow_bounds() {
            tighten!(&self, u64, i64)
        } else {
            self.tightened_widely()
        };
        tightened.unwrap_or_else(|| Self::constant(self.width, 0))
    }

    /// A bound may lie just outside the range of its width, where it admits no value.
    #[inline]
    fn has_narrow_bounds(&self) -> bool {
        (self.umin | self.umax) >> 64 == 0 && i64::try_from(self.smin).is_ok() && i64::try_from(self.smax).is_ok()
    }

    #[inline(never)]
    fn tightened_widely(&self) -> Option<Self> {
        tighten!(self, u128, i128)
    }

    /// What holds of a value of which both hold.
    pub fn meet(&self, other: &Self) -> Self {
        Self {
            width: self.width,
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            umin: self.umin.max(other.umin),
            umax: self.umax.min(other.umax),
            smin: self.smin.max(other.smin),
            smax: self.smax.min(other.smax),
        }
        .tightened()
    }

    /// What holds of a value of which either holds.
    pub fn join(&self, other: &Self) -> Self {
        Self {
            width: self.width,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
        }
    }

    /// The same, and not zero if `condition` holds.
    pub fn nonzero_if(self, condition: bool) -> Self {
        if condition && self.umin == 0 { Self { umin: 1, ..self }.tightened() } else { self }
    }

    /// What holds of a value that also stands in this relation to `other`.
    pub fn given(&self, predicate: IntPredicate, other: &Self) -> Self {
        use IntPredicate::*;
        let mut known = *self;
        match predicate {
            Eq => return self.meet(other),
            Ne if other.as_constant().is_some() => {
                known.umin = self.umin.saturating_add((self.umin == other.umin).into());
                known.umax = self.umax.saturating_sub((self.umax == other.umax).into());
                known.smin = self.smin.saturating_add((self.smin == other.smin).into());
                known.smax = self.smax.saturating_sub((self.smax == other.smax).into());
            }
            Ne => {}
            Ult | Ule => known.umax = self.umax.min(other.umax.saturating_sub((predicate == Ult).into())),
            Ugt | Uge => known.umin = self.umin.max(other.umin.saturating_add((predicate == Ugt).into())),
            Slt | Sle => known.smax = self.smax.min(other.smax.saturating_sub((predicate == Slt).into())),
            Sgt | Sge => known.smin = self.smin.max(other.smin.saturating_add((predicate == Sgt).into())),
        }
        known.tightened()
    }

    fn with_sign_bits(mut self, count: u32) -> Self {
        let greatest = low_mask(self.width - count) as i128;
        (self.smin, self.smax) = (self.smin.max(!greatest), self.smax.min(greatest));
        self
    }
}

/// Questions.
impl Known {
    #[inline]
    pub fn mask(&self) -> u128 {
        low_mask(self.width)
    }

    #[inline]
    pub fn sign(&self) -> u128 {
        1 << (self.width - 1)
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible(&self) -> u128 {
        !self.zeros & self.mask()
    }

    #[inline]
    pub fn as_constant(&self) -> Option<u128> {
        (self.zeros | self.ones == self.mask()).then_some(self.ones)
    }

    #[inline]
    pub fn is_nothing(&self) -> bool {
        self.umin == 0 && self.umax == self.mask() && self.smax as u128 == self.umax >> 1 && self.smin == !self.smax
    }

    /// Whether not even a bit is known.
    #[inline]
    fn is_blank(&self) -> bool {
        self.zeros | self.ones == 0 && self.is_nothing()
    }

    #[inline]
    pub fn is_nonzero(&self) -> bool {
        self.umin > 0
    }

    #[inline]
    pub fn is_nonnegative(&self) -> bool {
        self.smin >= 0
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        self.smax < 0
    }

    /// Whether the value may be this one.
    pub fn admits(&self, bits: u128) -> bool {
        bits & self.zeros == 0
            && bits & self.ones == self.ones
            && (self.umin..=self.umax).contains(&bits)
            && (self.smin..=self.smax).contains(&signed(self.width, bits))
    }

    /// How many of the top bits are sure to equal the sign bit, itself included.
    pub fn sign_bits(&self) -> u32 {
        let magnitude = |number: i128| (number ^ number >> 127) as u128;
        (magnitude(self.smin) | magnitude(self.smax)).leading_zeros() - (128 - self.width)
    }

    #[inline]
    pub fn leading_zeros(&self) -> u32 {
        self.umax.leading_zeros() - (128 - self.width)
    }

    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// The answer of a comparison, if it is settled.
    pub fn compare(&self, predicate: IntPredicate, other: &Self) -> Option<bool> {
        use IntPredicate::*;
        let settled = |holds: bool, fails: bool| (holds || fails).then_some(holds);
        match predicate {
            Eq => settled(
                self.umin == other.umax && self.umax == other.umin,
                self.zeros & other.ones | self.ones & other.zeros != 0
                    || self.umax < other.umin
                    || other.umax < self.umin
                    || self.smax < other.smin
                    || other.smax < self.smin,
            ),
            Ult => settled(self.umax < other.umin, self.umin >= other.umax),
            Slt => settled(self.smax < other.smin, self.smin >= other.smax),
            Ugt | Sgt => other.compare(predicate.swapped(), self),
            Ne | Uge | Ule | Sge | Sle => self.compare(predicate.inverse(), other).map(|answer| !answer),
        }
    }

    /// Whether an `add`, a `sub` or a `mul` overflows, if that is settled. `flag` is `NUW` or `NSW`.
    pub fn overflows(&self, op: Op, flag: Flags, other: &Self) -> Option<bool> {
        let sides = if flag == Flags::NUW {
            self.unsigned_ends(op, other).map(|end| end.1)
        } else {
            self.signed_ends(op, other).map(|end| end.1)
        };
        (sides[0] == sides[1]).then_some(sides[0] != 0)
    }

    /// The least and the greatest exact result: each wrapped, and with -1 or 1 if it is below or above what fits.
    fn unsigned_ends(&self, op: Op, other: &Self) -> [(u128, i8); 2] {
        let mask = self.mask();
        let fit = |(bits, carry): (u128, bool)| (bits & mask, i8::from(carry || bits > mask));
        match op {
            Op::Add => [self.umin.overflowing_add(other.umin), self.umax.overflowing_add(other.umax)].map(fit),
            Op::Mul => [self.umin.overflowing_mul(other.umin), self.umax.overflowing_mul(other.umax)].map(fit),
            _ => [(self.umin, other.umax), (self.umax, other.umin)]
                .map(|(a, b)| (a.wrapping_sub(b) & mask, -i8::from(a < b))),
        }
    }

    fn signed_ends(&self, op: Op, other: &Self) -> [(i128, i8); 2] {
        let fit = |(number, overflow): (i128, bool), negative: bool| {
            let wrapped = signed(self.width, number as u128);
            (wrapped, i8::from(overflow || wrapped != number) * if negative { -1 } else { 1 })
        };
        match op {
            Op::Add => {
                [(self.smin, other.smin), (self.smax, other.smax)].map(|(a, b)| fit(a.overflowing_add(b), a < 0))
            }
            Op::Sub => {
                [(self.smin, other.smax), (self.smax, other.smin)].map(|(a, b)| fit(a.overflowing_sub(b), a < 0))
            }
            _ => {
                let mut corners = [
                    (self.smin, other.smin),
                    (self.smin, other.smax),
                    (self.smax, other.smin),
                    (self.smax, other.smax),
                ]
                .map(|(a, b)| fit(a.overflowing_mul(b), (a < 0) != (b < 0)));
                corners.sort_unstable_by_key(|&(number, side)| (side, number));
                [corners[0], corners[3]]
            }
        }
    }
}

/// Operations.
impl Known {
    /// An instruction of class `Binary` or `Division` on integers.
    pub fn binary(&self, op: Op, flags: Flags, other: &Self) -> Self {
        let (a, b, unknown) = (self, other, Self::nothing(self.width));
        let is_free = matches!(op, Op::Add | Op::Sub | Op::Xor) && flags.is_empty();
        if is_free && (a.is_blank() || b.is_blank()) {
            return unknown;
        }
        let logic = |known: Self| known.with_sign_bits(a.sign_bits().min(b.sign_bits()));
        match op {
            Op::And => {
                logic(Self { zeros: a.zeros | b.zeros, ones: a.ones & b.ones, umax: a.umax.min(b.umax), ..unknown })
            }
            Op::Or => logic(Self {
                zeros: a.zeros & b.zeros,
                ones: a.ones | b.ones,
                umin: a.umin.max(b.umin),
                umax: a.umax.saturating_add(b.umax).min(a.mask()),
                ..unknown
            }),
            Op::Xor if b.ones == a.mask() => return a.not(),
            Op::Xor => logic(Self {
                zeros: a.zeros & b.zeros | a.ones & b.ones,
                ones: a.zeros & b.ones | a.ones & b.zeros,
                ..unknown
            }),
            Op::Add | Op::Sub | Op::Mul => a.arithmetic(op, flags, b),
            Op::Shl | Op::LShr | Op::AShr => a.shift(op, flags, b),
            _ => a.division(op, flags, b),
        }
        .tightened()
    }

    pub fn not(&self) -> Self {
        let Self { width, zeros, ones, umin, umax, smin, smax } = *self;
        let mask = self.mask();
        Self { width, zeros: ones, ones: zeros, umin: umax ^ mask, umax: umin ^ mask, smin: !smax, smax: !smin }
    }

    fn arithmetic(&self, op: Op, flags: Flags, other: &Self) -> Self {
        let mut known = Self::nothing(self.width);
        (known.zeros, known.ones) = match op {
            Op::Add => self.sum_bits(other, 0),
            Op::Sub => self.sum_bits(&other.not(), 1),
            _ => self.product_bits(other),
        };
        // A sum wraps at most once, so ends that wrap alike stay in order.
        let usable =
            |flag: Flags, sides: [i8; 2]| {
                sides.map(|side| {
                    if flags.contains(flag) { side == 0 } else { sides == [if op == Op::Mul { 0 } else { side }; 2] }
                })
            };
        let [least, greatest] = self.unsigned_ends(op, other);
        let [low, high] = usable(Flags::NUW, [least.1, greatest.1]);
        known.umin = if low { least.0 } else { known.umin };
        known.umax = if high { greatest.0 } else { known.umax };
        let [least, greatest] = self.signed_ends(op, other);
        let [low, high] = usable(Flags::NSW, [least.1, greatest.1]);
        known.smin = if low { least.0 } else { known.smin };
        known.smax = if high { greatest.0 } else { known.smax };
        let nonzero = match op {
            Op::Mul => flags.intersects(Flags::NUW | Flags::NSW) || (self.ones | other.ones) & 1 != 0,
            _ => false,
        };
        if nonzero && self.is_nonzero() && other.is_nonzero() || op == Op::Sub && self.umax == 0 && other.is_nonzero() {
            known.umin = known.umin.max(1);
        }
        known
    }

    /// A bit of a sum is known when both inputs are, and the least and the greatest sum carry alike into it.
    fn sum_bits(&self, other: &Self, carry: u128) -> (u128, u128) {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let greatest = self.possible().wrapping_add(other.possible()).wrapping_add(carry);
        let fixed = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ greatest);
        (fixed & !least, fixed & least)
    }

    fn product_bits(&self, other: &Self) -> (u128, u128) {
        let reach = |a: &Self, b: &Self| (a.zeros | a.ones).trailing_ones() + b.trailing_zeros();
        let fixed = low_mask(reach(self, other).min(reach(other, self)).min(self.width));
        let product = self.ones.wrapping_mul(other.ones);
        (fixed & !product, fixed & product)
    }

    fn shift(&self, op: Op, flags: Flags, amount: &Self) -> Self {
        let (width, mask) = (self.width, self.mask());
        let mut most = amount.umax.min((width - 1).into()) as u32;
        if flags.contains(Flags::EXACT) {
            most = most.min(self.ones.trailing_zeros());
        }
        let least = amount.umin.min(most.into()) as u32;
        let mut known = Self { zeros: mask, ones: mask, ..Self::nothing(width) };
        for by in (least..=most).filter(|&by| least == most || amount.admits(by.into())) {
            let moved = |bits: u128| match op {
                Op::Shl => bits << by,
                Op::LShr => bits >> by,
                _ => (signed(width, bits) >> by) as u128,
            };
            known.zeros &= !moved(self.possible());
            known.ones &= moved(self.ones);
            // With no bit known to be set, a longer shift says no less of the bits that it clears.
            if self.zeros | self.ones == 0 {
                break;
            }
        }
        match op {
            Op::LShr => (known.umin, known.umax) = (self.umin >> most, self.umax >> least),
            Op::AShr => {
                known.smin = (self.smin >> least).min(self.smin >> most);
                known.smax = (self.smax >> least).max(self.smax >> most);
            }
            _ => {
                if most <= self.leading_zeros() {
                    (known.umin, known.umax) = (self.umin << least, self.umax << most);
                } else if flags.contains(Flags::NUW) {
                    known.umin = self.umin;
                }
                if most < self.sign_bits() {
                    known.smin = (self.smin << least).min(self.smin << most);
                    known.smax = (self.smax << least).max(self.smax << most);
                } else if flags.contains(Flags::NSW) {
                    known.zeros |= self.zeros & self.sign();
                    known.ones |= self.ones & self.sign();
                }
            }
        }
        let keeps_a_bit = flags.intersects(Flags::NUW | Flags::NSW | Flags::EXACT)
            || op == Op::Shl && self.ones.trailing_zeros() + most < width;
        known.umin = known.umin.max((keeps_a_bit && self.is_nonzero()).into());
        known
    }

    fn division(&self, op: Op, flags: Flags, divisor: &Self) -> Self {
        let mut known = Self::nothing(self.width);
        let unsigned = matches!(op, Op::UDiv | Op::URem) || self.is_nonnegative() && divisor.is_nonnegative();
        match op {
            Op::UDiv | Op::SDiv => {
                if unsigned {
                    (known.umin, known.umax) = (self.umin / divisor.umax.max(1), self.umax / divisor.umin.max(1));
                } else if divisor.is_nonnegative() {
                    let (least, most) = (divisor.smin.max(1), divisor.smax.max(1));
                    known.smin = (self.smin / least).min(self.smin / most);
                    known.smax = (self.smax / least).max(self.smax / most);
                }
                known.umin = known.umin.max((flags.contains(Flags::EXACT) && self.is_nonzero()).into());
            }
            _ => {
                let kept = low_mask(divisor.trailing_zeros());
                (known.zeros, known.ones) = (self.zeros & kept, self.ones & kept);
                if unsigned {
                    known.umax = self.umax.min(divisor.umax.saturating_sub(1));
                } else {
                    let limit = divisor.smin.unsigned_abs().max(divisor.smax.unsigned_abs()).saturating_sub(1) as i128;
                    (known.smin, known.smax) = (self.smin.clamp(-limit, 0), self.smax.clamp(0, limit));
                }
            }
        }
        known
    }

    /// Zero-extends or truncates.
    pub fn resize(&self, width: u32) -> Self {
        if width > self.width {
            let zeros = (self.zeros | !self.mask()) & low_mask(width);
            return Self { width, zeros, smin: self.umin as i128, smax: self.umax as i128, ..*self };
        }
        let mut known = Self { zeros: self.zeros, ones: self.ones, ..Self::nothing(width) };
        if self.umin.unbounded_shr(width) == self.umax.unbounded_shr(width) {
            (known.umin, known.umax) = (self.umin & known.mask(), self.umax & known.mask());
        }
        if self.sign_bits() > self.width - width {
            (known.smin, known.smax) = (self.smin, self.smax);
        }
        known.tightened()
    }

    /// Sign-extends or truncates.
    pub fn resize_signed(&self, width: u32) -> Self {
        if width <= self.width {
            return self.resize(width);
        }
        let extend = |bits| signed(self.width, bits) as u128 & low_mask(width);
        let [zeros, ones, umin, umax] = [self.zeros, self.ones, self.umin, self.umax].map(extend);
        Self { width, zeros, ones, umin, umax, ..*self }
    }

    /// A `trunc`, a `zext` or a `sext`.
    pub fn cast(&self, op: Op, flags: Flags, width: u32) -> Self {
        let mut source = *self;
        if flags.contains(Flags::NUW) {
            source = Self { umax: source.umax.min(low_mask(width)), ..source }.tightened();
        }
        if flags.contains(Flags::NSW) {
            source = source.with_sign_bits(self.width - width + 1).tightened();
        }
        if flags.contains(Flags::NNEG) && source.smin < 0 {
            source = Self { smin: source.smin.max(0), ..source }.tightened();
        }
        let known = if op == Op::SExt { source.resize_signed(width) } else { source.resize(width) };
        known.nonzero_if(flags.contains(Flags::NSW) && self.is_nonzero())
    }

    /// A lane-wise intrinsic whose result has the width of its first argument, which is `self`.
    pub fn intrinsic(&self, intrinsic: Intrinsic, rest: &[Self]) -> Self {
        use Intrinsic::*;
        let (a, width, unknown) = (self, self.width, Self::nothing(self.width));
        let between = |least: u32, most: u32| Self { umin: least.into(), umax: most.into(), ..unknown };
        let spare = 128 - width;
        let permuted = |reverse: fn(u128) -> u128| Self {
            zeros: reverse(a.zeros) >> spare,
            ones: reverse(a.ones) >> spare,
            umin: a.umin.min(1),
            ..unknown
        };
        match (intrinsic, rest) {
            (Umin, [b]) => Self { umax: a.umax.min(b.umax), ..a.join(b) },
            (Umax, [b]) => Self { umin: a.umin.max(b.umin), ..a.join(b) },
            (Smin, [b]) => Self { smax: a.smax.min(b.smax), ..a.join(b) },
            (Smax, [b]) => Self { smin: a.smin.max(b.smin), ..a.join(b) },
            (Abs, [poison]) => Self {
                zeros: low_mask(a.trailing_zeros()),
                umin: a.umin.min(1),
                umax: a.smin.unsigned_abs().max(a.smax.unsigned_abs()).min(a.sign() - poison.ones),
                ..unknown
            },
            (Ctpop, []) => between(a.ones.count_ones().max(a.is_nonzero().into()), a.possible().count_ones()),
            (Ctlz, [poison]) => between(a.leading_zeros(), a.umin.max(poison.ones).leading_zeros() - spare),
            (Cttz, [poison]) => {
                let most = if a.is_nonzero() || poison.ones == 1 { a.umax.max(1).ilog2() } else { width };
                between(a.trailing_zeros(), a.ones.trailing_zeros().min(most))
            }
            (Bswap, []) => permuted(u128::swap_bytes),
            (Bitreverse, []) => permuted(u128::reverse_bits),
            (Fshl | Fshr, [b, amount]) => {
                let Some(amount) = amount.as_constant().map(|amount| (amount % u128::from(width)) as u32) else {
                    return unknown;
                };
                let up = if intrinsic == Fshl { amount } else { width - amount };
                let funnel = |high: u128, low: u128| high.unbounded_shl(up) | low.unbounded_shr(width - up);
                Self { zeros: funnel(a.zeros, b.zeros), ones: funnel(a.ones, b.ones), ..unknown }
            }
            (UaddSat | UsubSat, [b]) => {
                let ends = a.unsigned_ends(if intrinsic == UaddSat { Op::Add } else { Op::Sub }, b);
                let [umin, umax] = ends.map(|(bits, side)| [0, bits, unknown.umax][(side + 1) as usize]);
                Self { umin, umax, ..unknown }
            }
            (SaddSat | SsubSat, [b]) => {
                let ends = a.signed_ends(if intrinsic == SaddSat { Op::Add } else { Op::Sub }, b);
                let [smin, smax] = ends.map(|(number, side)| [unknown.smin, number, unknown.smax][(side + 1) as usize]);
                Self { smin, smax, ..unknown }
            }
            _ => return unknown,
        }
        .tightened()
    }
}
