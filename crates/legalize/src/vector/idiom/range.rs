//! What the lanes of a vector of integers can hold.

/// Each lane that is not poison equals, modulo its width, some number from `least` to `most`.
///
/// So one range serves for both signed and unsigned lanes. It never leaves the union of the two readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub least: i128,
    pub most: i128,
}

impl Range {
    pub fn only(number: i128) -> Self {
        Self { least: number, most: number }
    }

    pub fn up_to(most: i128) -> Self {
        Self { least: 0, most }
    }

    /// All that `width` bits can hold.
    pub fn of_type(width: u32, signed: bool) -> Self {
        let least = if signed { -1 << (width - 1) } else { 0 };
        Self { least, most: least + (1 << width) - 1 }
    }

    pub fn any(width: u32) -> Self {
        Self::of_type(width, true)
    }

    pub fn fits(self, width: u32, signed: bool) -> bool {
        let all = Self::of_type(width, signed);
        all.least <= self.least && self.most <= all.most
    }

    /// The numbers that lanes of `width` bits stand for when they are read as signed, or as unsigned.
    pub fn read(self, width: u32, signed: bool) -> Self {
        let shifted = [0, 1 << width, -1 << width].map(|shift| self.plus(Self::only(shift)));
        shifted.into_iter().find(|range| range.fits(width, signed)).unwrap_or(Self::of_type(width, signed))
    }

    /// What is left of the result of a computation in lanes of `width` bits.
    pub fn wrapped(self, width: u32) -> Self {
        if self.fits(width, true) || self.fits(width, false) { self } else { Self::any(width) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }

    pub fn negated(self) -> Self {
        Self { least: -self.most, most: -self.least }
    }

    pub fn times(self, other: Self) -> Self {
        let by = |factor: i128| {
            Self::only(self.least.saturating_mul(factor)).union(Self::only(self.most.saturating_mul(factor)))
        };
        by(other.least).union(by(other.most))
    }

    /// The image under a function that never decreases.
    pub fn map(self, function: impl Fn(i128) -> i128) -> Self {
        Self { least: function(self.least), most: function(self.most) }
    }

    /// The same for a function of two numbers.
    pub fn zip(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        Self { least: function(self.least, other.least), most: function(self.most, other.most) }
    }
}
