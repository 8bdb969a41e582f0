//! Where in some bytes a relocation puts its value: all of them, or runs of bits within an instruction.

/// The values that a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Range {
    Signed,
    Unsigned,
    /// Those of both.
    Either,
    /// Any. The bits that do not fit are another relocation's to place.
    Wrapping,
}

/// Adjacent bits of a little-endian word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub start: u8,
    pub width: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The size of the word, up to 8.
    pub bytes: u8,
    /// How many of a value's lowest bits are left out. They have to be zero.
    pub scale: u8,
    /// Where the other bits go, the lowest first.
    pub runs: &'static [Run],
    pub range: Range,
}

/// A value is too large for its field, or is not aligned as the field needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfRange;

impl Run {
    fn mask(self) -> u64 {
        (u64::MAX >> (64 - self.width)) << self.start
    }
}

impl Field {
    /// A field that is a whole word.
    pub const fn whole<const BITS: u8>(range: Range) -> Self {
        Self { bytes: BITS / 8, scale: 0, runs: &[Run { start: 0, width: BITS }], range }
    }

    fn width(self) -> u32 {
        self.runs.iter().map(|run| u32::from(run.width)).sum()
    }

    #[inline]
    pub fn holds(self, value: i64) -> bool {
        let (scaled, width) = (i128::from(value >> self.scale), self.width());
        let (signed_end, unsigned_end) = (1i128 << width >> 1, 1i128 << width);
        let fits = match self.range {
            Range::Signed => (-signed_end..signed_end).contains(&scaled),
            Range::Unsigned => (0..unsigned_end).contains(&scaled),
            Range::Either => (-signed_end..unsigned_end).contains(&scaled),
            Range::Wrapping => true,
        };
        fits && value.trailing_zeros() >= self.scale.into()
    }

    /// Puts a value in the field at the start of `bytes`, and leaves all other bits alone.
    #[inline]
    pub fn patch(self, bytes: &mut [u8], value: i64) -> Result<(), OutOfRange> {
        if !self.holds(value) {
            return Err(OutOfRange);
        }
        self.patch_wrapping(bytes, value);
        Ok(())
    }

    /// The same for as many bits of the value as fit.
    #[inline]
    pub fn patch_wrapping(self, bytes: &mut [u8], value: i64) {
        let (mut word, mut rest) = (self.word(bytes), (value >> self.scale) as u64);
        for run in self.runs {
            word = word & !run.mask() | (rest << run.start) & run.mask();
            rest = rest.unbounded_shr(run.width.into());
        }
        bytes[..self.bytes.into()].copy_from_slice(&word.to_le_bytes()[..self.bytes.into()]);
    }

    /// The value in the field at the start of `bytes`, extended by its sign.
    pub fn read(self, bytes: &[u8]) -> i64 {
        let (word, mut value) = (self.word(bytes), 0u64);
        for run in self.runs.iter().rev() {
            value = value.unbounded_shl(run.width.into()) | (word & run.mask()) >> run.start;
        }
        let unused = 64 - self.width();
        (value << unused) as i64 >> unused << self.scale
    }

    #[inline]
    fn word(self, bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..self.bytes.into()].copy_from_slice(&bytes[..self.bytes.into()]);
        u64::from_le_bytes(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RelocationKind::{Call26, InPage64, Page};

    fn patched(field: Field, instruction: u32, value: i64) -> Result<u32, OutOfRange> {
        let mut bytes = instruction.to_le_bytes();
        field.patch(&mut bytes, value)?;
        assert!(field.range == Range::Wrapping || field.read(&bytes) == value);
        Ok(u32::from_le_bytes(bytes))
    }

    #[test]
    fn bit_fields_leave_the_rest_of_an_instruction_alone() {
        assert_eq!(patched(Call26.field(), 0x9400_0000, -4), Ok(0x97ff_ffff));
        assert_eq!(patched(Call26.field(), 0x97ff_ffff, 8), Ok(0x9400_0002));
        assert_eq!(patched(Page.field(), 0x9000_0003, 0x5000), Ok(0xb000_0023));
        assert_eq!(patched(Page.field(), 0x9000_0003, -0x1000), Ok(0xf0ff_ffe3));
        assert_eq!(patched(InPage64.field(), 0xf940_0020, 0x7_7ff8), Ok(0xf947_fc20));
    }

    #[test]
    fn a_value_that_is_too_far_or_misaligned_is_refused() {
        assert!(Call26.field().holds((1 << 27) - 4) && Call26.field().holds(-1 << 27));
        assert!(!Call26.field().holds(1 << 27) && !Call26.field().holds((-1 << 27) - 4) && !Call26.field().holds(2));
        assert!(!InPage64.field().holds(4));
        let byte = Field::whole::<8>(Range::Either);
        assert!(byte.holds(255) && byte.holds(-128) && !byte.holds(256) && !byte.holds(-129));
        assert!(!Field::whole::<32>(Range::Unsigned).holds(-1) && Field::whole::<64>(Range::Signed).holds(i64::MIN));
    }
}
