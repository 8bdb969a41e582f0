//! The fields of a record, and the small encodings that many kinds of record share.

use ir::{Align, ApInt, MAX_INT_WIDTH};

use super::{Fault, Result};

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    /// A field that older writers leave out.
    #[inline(always)]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    #[inline(always)]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(*array)
    }

    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        self.0.split_off(..count as usize).ok_or_else(too_short)
    }

    /// A length, then that many characters.
    pub fn counted_text(&mut self) -> Result<Vec<u8>> {
        let length = self.next()?;
        self.take(length).map(text)
    }

    /// Characters up to a zero.
    pub fn terminated_text(&mut self) -> Result<Vec<u8>> {
        let length = self.0.iter().position(|&field| field == 0).ok_or_else(too_short)?;
        Ok(text(&self.take(length as u64 + 1)?[..length]))
    }

    /// The two bounds of a range of integers.
    pub fn range(&mut self, width: u64) -> Result<(ApInt, ApInt)> {
        let words = if width > 64 { self.next()? } else { 1 << 32 | 1 };
        Ok((wide_int(width, self.take(words & 0xffff_ffff)?)?, wide_int(width, self.take(words >> 32)?)?))
    }

    /// A range whose bounds are byte offsets.
    pub fn offset_range(&mut self, width: u64) -> Result<(i64, i64)> {
        let (start, end) = self.range(width)?;
        start.to_i64().zip(end.to_i64()).ok_or_else(|| Fault::new("a range of offsets is past the limit of 64 bits"))
    }
}

#[cold]
pub fn too_short() -> Fault {
    Fault::damaged("a record has too few fields")
}

/// The item that a field names by its index.
#[inline(always)]
pub fn lookup<'t, T>(table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    table.get(index as usize).ok_or_else(|| missing(what))
}

#[cold]
pub fn missing(what: &str) -> Fault {
    Fault::damaged(&format!("a record names {what} that does not exist"))
}

pub fn text(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// A number whose sign is in its lowest bit. Minus zero is the least number.
#[inline]
pub fn signed(field: u64) -> i64 {
    match (field & 1, (field >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
}

pub fn int_width(field: u64) -> Result<u32> {
    let width = u32::try_from(field).ok().filter(|width| (1..=MAX_INT_WIDTH).contains(width));
    width.ok_or_else(|| Fault::new(format!("an integer of {field} bits is outside the limit of 1 to {MAX_INT_WIDTH}")))
}

pub fn wide_int(width: u64, words: &[u64]) -> Result<ApInt> {
    let words: Vec<u64> = words.iter().map(|&word| signed(word) as u64).collect();
    Ok(ApInt::from_words(int_width(width)?, &words))
}

/// An alignment's logarithm plus one, or zero for none.
#[inline]
pub fn alignment(field: u64) -> Result<Option<Align>> {
    let Some(log2) = field.checked_sub(1) else { return Ok(None) };
    let align = u32::try_from(log2).ok().and_then(Align::from_log2);
    align.map(Some).ok_or_else(|| Fault::damaged("an alignment is too large"))
}

pub fn address_space(field: u64) -> Result<u32> {
    if field >> 24 == 0 { Ok(field as u32) } else { Err(Fault::damaged("an address space is too large")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_is_the_lowest_bit() {
        assert_eq!([0, 2, 3, 1, u64::MAX].map(signed), [0, 1, -1, i64::MIN, -i64::MAX]);
    }

    #[test]
    fn a_length_past_the_record_is_an_error() {
        assert_eq!(Fields(&[2, 104, 105]).counted_text().unwrap(), b"hi");
        assert!(Fields(&[u64::MAX, 104]).counted_text().is_err());
        assert!(Fields(&[104, 105]).terminated_text().is_err());
    }
}
