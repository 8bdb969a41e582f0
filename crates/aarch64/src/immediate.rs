//! The numbers that fit in an instruction. Each function that encodes one gives its fields in their places.

use smallvec::SmallVec;

use crate::table::{self as a64, Row, Shape};

/// The lowest `bits` bits.
#[inline]
pub fn low_bits(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// For `add` and `sub`: twelve bits, which may be shifted by twelve.
#[inline]
pub fn addend(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some((value as u32) << 10),
        0..0x100_0000 if value & 0xfff == 0 => Some(1 << 22 | (value as u32) >> 2),
        _ => None,
    }
}

/// For the logical instructions: one run of ones, rotated within a period of 2 to 64 bits that repeats.
#[inline]
pub fn mask(value: u64, size: u8) -> Option<u32> {
    let value = if size == 8 { value } else { repeated(value, 32) };
    // The bits at which a run starts. There is one in each period.
    let starts = value & !value.rotate_left(1);
    let runs = starts.count_ones();
    if !runs.is_power_of_two() || value.rotate_left(64 / runs) != value {
        return None;
    }
    let (period, ones) = (64 / runs, value.count_ones() / runs);
    let rotation = (period - starts.trailing_zeros()) % period;
    // The length's field starts with as many ones as the period is shorter than 32 bits.
    let length = !(2 * period - 1) & 0x3f | (ones - 1);
    Some((period / 64) << 22 | rotation << 16 | length << 10)
}

/// Undoes [`mask`].
pub fn mask_in(word: u32, size: u8) -> Option<u64> {
    let (is_long, rotation, length) = (word >> 22 & 1, word >> 16 & 0x3f, word >> 10 & 0x3f);
    let period = 1 << (is_long << 6 | !length & 0x3f).checked_ilog2()?;
    let value = repeated(low_bits(length % period + 1), period).rotate_right(rotation) & low_bits(8 * u32::from(size));
    (mask(value, size) == Some(word & MASK_FIELDS)).then_some(value)
}

pub const MASK_FIELDS: u32 = 0x1fff << 10;

/// The lowest `period` bits of a value, all through a word.
#[inline]
pub fn repeated(value: u64, period: u32) -> u64 {
    (value & low_bits(period)) * (u64::MAX / low_bits(period))
}

/// The instructions that put a number in a register, all but that register.
pub fn moves(value: u64, size: u8) -> SmallVec<[u32; 4]> {
    // A write of 32 bits clears the rest.
    let (value, size) = if size == 4 || value >> 32 == 0 { (value & low_bits(32), 4) } else { (value, 8) };
    let chunks = (0..u32::from(size) / 2).map(|number| (number, (value >> (16 * number)) as u32 & 0xffff));
    let differing = |background| chunks.clone().filter(move |&(_, chunk)| chunk != background);
    let (first, background) =
        if differing(0xffff).count() < differing(0).count() { (&a64::MOVN, 0xffff) } else { (&a64::MOVZ, 0) };
    let word = |row: &Row, (number, chunk): (u32, u32)| row.bits_for(Shape::scalar(size)) | number << 21 | chunk << 5;
    if differing(background).count() > 1
        && let Some(fields) = mask(value, size)
    {
        return SmallVec::from_elem(a64::MOV_MASK.bits_for(Shape::scalar(size)) | fields, 1);
    }
    let mut rest = differing(background);
    let (number, chunk) = rest.next().unwrap_or((0, background));
    std::iter::once(word(first, (number, chunk ^ background)))
        .chain(rest.map(|chunk| word(&a64::MOVK, chunk)))
        .collect()
}

/// The value of the eight bits that `fmov` takes: a sign, three bits of exponent and four of fraction.
pub fn small_float(byte: u8) -> f64 {
    let exponent = i32::from(byte >> 4 & 7 ^ 4) - 3;
    let magnitude = f64::from(16 + byte % 16) / 16.0 * 2f64.powi(exponent);
    if byte < 0x80 { magnitude } else { -magnitude }
}

/// Those eight bits for a float of `bytes` bytes, which is given by its own bits.
pub fn float(bits: u64, bytes: u8) -> Option<u32> {
    let (width, fraction_bits) = (8 * u32::from(bytes), [10, 23, 52][bytes.ilog2() as usize - 1]);
    let bias = low_bits(width - fraction_bits - 2);
    let exponent = ((bits & low_bits(width - 1)) >> fraction_bits).checked_sub(bias - 3)?;
    let fraction = bits >> (fraction_bits - 4) & 0xf;
    let fits = exponent < 8 && bits.trailing_zeros() >= fraction_bits - 4;
    fits.then_some(((bits >> (width - 1) & 1) << 7 | (exponent ^ 4) << 4 | fraction) as u32)
}

/// Where the vector instructions keep a byte.
pub fn split_byte(byte: u32) -> u32 {
    (byte >> 5) << 16 | (byte & 0x1f) << 5
}

/// The one instruction that fills both halves of a vector register with these bits, if there is one.
pub fn vector(half: u64) -> Option<(&'static Row, u32)> {
    let repeats = |bits| repeated(half, bits) == half;
    let bytes = half.to_le_bytes();
    if bytes.iter().all(|&byte| byte == 0 || byte == 0xff) {
        let ones = bytes.iter().rev().fold(0, |ones, &byte| ones << 1 | u32::from(byte & 1));
        return Some((&a64::MOVI_MASK, split_byte(ones)));
    }
    if repeats(8) {
        return Some((&a64::MOVI_BYTES, split_byte(bytes[0].into())));
    }
    let shifted = [(16, [&a64::MOVI_HALVES, &a64::MVNI_HALVES]), (32, [&a64::MOVI_WORDS, &a64::MVNI_WORDS])];
    for (bits, rows) in shifted.into_iter().filter(|&(bits, _)| repeats(bits)) {
        for (row, lane) in rows.into_iter().zip([half, !half].map(|half| (half & low_bits(bits)) as u32)) {
            let position = lane.trailing_zeros() / 8;
            if lane >> (8 * position) <= 0xff {
                return Some((row, position << 13 | split_byte(lane >> (8 * position))));
            }
        }
    }
    let single = if repeats(32) { float(half & low_bits(32), 4).map(|byte| (&a64::FMOV_SINGLES, byte)) } else { None };
    single.or(float(half, 8).map(|byte| (&a64::FMOV_DOUBLES, byte))).map(|(row, byte)| (row, split_byte(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_as_many_masks_as_the_architecture_says() {
        let count = |size| (0..1 << 13).filter(|fields| mask_in(fields << 10, size).is_some()).count();
        assert_eq!((count(4), count(8)), (1302, 5334));
        for value in [0, u64::MAX, 0b101, 0x0001_0000_0000_0001, 0x00ff_00ff_00ff_00fe] {
            assert_eq!(mask(value, 8), None, "{value:#x}");
        }
    }

    #[test]
    fn moves_build_their_number() {
        let chunks = [0, 1, 0x5555, 0x8000, 0xffff];
        for choice in 0..chunks.len().pow(4) {
            let value = (0..4).fold(0u64, |value, place| value << 16 | chunks[choice / 5usize.pow(place) % 5]);
            let built = moves(value, 8).into_iter().fold(0, |built: u64, word| {
                let (size, shift) = (4 << (word >> 31), 16 * (word >> 21 & 3));
                let chunk = u64::from(word >> 5 & 0xffff) << shift;
                let all = match word & 0x7f80_0000 {
                    0x1280_0000 => !chunk,
                    0x5280_0000 => chunk,
                    0x7280_0000 => built & !(0xffff << shift) | chunk,
                    _ => mask_in(word, size).unwrap(),
                };
                all & low_bits(8 * u32::from(size))
            });
            assert_eq!(built, value);
        }
    }

    #[test]
    fn each_small_float_is_found_in_every_format() {
        for byte in 0..=255 {
            let value = small_float(byte);
            assert_eq!(float(value.to_bits(), 8), Some(byte.into()));
            assert_eq!(float((value as f32).to_bits().into(), 4), Some(byte.into()));
        }
        assert_eq!(float(0x3c00, 2).map(|byte| small_float(byte as u8)), Some(1.0));
        assert_eq!([0.0, 0.1, 32.0, 0.0625].map(|value: f64| float(value.to_bits(), 8)), [None; 4]);
    }
}
