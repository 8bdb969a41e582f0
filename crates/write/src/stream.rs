//! Bits, records and blocks.
//!
//! A block's contents start and end on a word, so each block is written apart and then copied into the one that holds it.

use ir::ApInt;
use read::codes::{MAGIC, encoding, entry};

use crate::abbreviations::{self, Abbreviation, Field};

/// The width of the id that opens an entry: outside any block, and inside one.
const OUTER_ID_BITS: u32 = 2;
const ID_BITS: u32 = 4;

#[derive(Default)]
pub struct Bits {
    bytes: Vec<u8>,
    /// Fewer than 32 bits, which come after the bytes.
    pending: u64,
    pending_count: u32,
}

impl Bits {
    /// `width` is at most 32.
    fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_count;
        self.pending_count += width;
        if self.pending_count >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_count -= 32;
        }
    }

    /// In chunks of `width` bits, of which the highest says that another chunk follows.
    pub fn vbr(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed((value % more) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending_count) % 32);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }

    fn enter(&mut self, id_bits: u32, mut block: Block) {
        block.bits.fixed(entry::END_BLOCK, ID_BITS);
        let contents = block.bits.finish();
        self.fixed(entry::ENTER_BLOCK, id_bits);
        self.vbr(block.id.into(), 8);
        self.vbr(ID_BITS.into(), 4);
        self.align();
        self.fixed(contents.len() as u64 / 4, 32);
        self.bytes.extend_from_slice(&contents);
    }
}

pub struct Block {
    id: u32,
    bits: Bits,
    abbreviations: &'static [Abbreviation],
    is_empty: bool,
}

impl Block {
    pub fn new(id: u32) -> Self {
        let mut block = Self { id, bits: Bits::default(), abbreviations: abbreviations::of(id), is_empty: true };
        if !abbreviations::SHARED.contains(&id) {
            block.define(block.abbreviations);
        }
        block
    }

    pub fn define(&mut self, abbreviations: &[Abbreviation]) {
        let bits = &mut self.bits;
        for &(code, fields) in abbreviations {
            let arrays = fields.iter().filter(|field| matches!(field, Field::Array(_))).count();
            bits.fixed(entry::DEFINE_ABBREVIATION, ID_BITS);
            bits.vbr((1 + fields.len() + arrays) as u64, 5);
            // The code is a literal.
            bits.fixed(1, 1);
            bits.vbr(code.into(), 8);
            for &field in fields {
                describe(bits, field);
            }
        }
    }

    /// Writes a record, with the first abbreviation that fits it.
    pub fn record(&mut self, code: u32, values: &[u64]) {
        let fits = |&(own, fields): &Abbreviation| own == code && abbreviations::fits(fields, values);
        self.is_empty = false;
        match self.abbreviations.iter().position(fits) {
            Some(index) => self.abbreviated(index, values),
            None => {
                self.bits.fixed(entry::UNABBREVIATED, ID_BITS);
                for &value in [code.into(), values.len() as u64].iter().chain(values) {
                    self.bits.vbr(value, 6);
                }
            }
        }
    }

    /// Writes a record that ends in bytes.
    pub fn blob(&mut self, code: u32, values: &[u64], bytes: &[u8]) {
        let index = self.abbreviations.iter().position(|&(own, _)| own == code);
        self.is_empty = false;
        self.abbreviated(index.expect("a record with a blob has an abbreviation"), values);
        self.bits.vbr(bytes.len() as u64, 6);
        self.bits.align();
        self.bits.bytes.extend_from_slice(bytes);
        self.bits.bytes.resize(self.bits.bytes.len().next_multiple_of(4), 0);
    }

    fn abbreviated(&mut self, index: usize, values: &[u64]) {
        self.bits.fixed(entry::FIRST_ABBREVIATION + index as u64, ID_BITS);
        for (position, &field) in self.abbreviations[index].1.iter().enumerate() {
            put(&mut self.bits, field, &values[position..]);
        }
    }

    /// Adds a block, unless it has nothing in it.
    pub fn nest(&mut self, inner: Self) {
        if !inner.is_empty {
            self.bits.enter(ID_BITS, inner);
        }
    }

    pub fn position(&self) -> u64 {
        8 * self.bits.bytes.len() as u64 + u64::from(self.bits.pending_count)
    }

    /// Fills in 64 bits that end at `position`. They were written as zeros, and at least 32 bits have followed.
    pub fn patch_before(&mut self, position: u64, value: u64) {
        let start = position - 64;
        let shifted = (u128::from(value) << (start % 8)).to_le_bytes();
        for (byte, bits) in self.bits.bytes[start as usize / 8..].iter_mut().zip(shifted) {
            *byte |= bits;
        }
    }
}

fn describe(bits: &mut Bits, field: Field) {
    let (kind, width) = match field {
        Field::Fixed(width) => (encoding::FIXED, Some(width)),
        Field::Vbr(width) => (encoding::VBR, Some(width)),
        Field::Array(_) => (encoding::ARRAY, None),
        Field::Blob => (encoding::BLOB, None),
    };
    bits.fixed(0, 1);
    bits.fixed(kind, 3);
    if let Some(width) = width {
        bits.vbr(width.into(), 5);
    }
    if let Field::Array(&element) = field {
        describe(bits, element);
    }
}

/// Writes the first of `values`, or all of them for an array.
fn put(bits: &mut Bits, field: Field, values: &[u64]) {
    match field {
        Field::Fixed(width) => bits.fixed(values[0], width),
        Field::Vbr(width) => bits.vbr(values[0], width),
        Field::Array(&element) => {
            bits.vbr(values.len() as u64, 6);
            for value in values {
                put(bits, element, std::slice::from_ref(value));
            }
        }
        Field::Blob => {}
    }
}

pub fn file(blocks: impl IntoIterator<Item = Block>) -> Vec<u8> {
    let mut bits = Bits { bytes: MAGIC.to_vec(), ..Bits::default() };
    for block in blocks {
        bits.enter(OUTER_ID_BITS, block);
    }
    bits.finish()
}

pub fn characters(text: &[u8]) -> impl Iterator<Item = u64> {
    text.iter().map(|&byte| byte.into())
}

/// A number with its sign in its lowest bit.
pub fn signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

/// The words of an integer of any width, short of the zeros at the top.
pub fn words(int: &ApInt) -> impl ExactSizeIterator<Item = u64> {
    let count = int.unsigned_bits().div_ceil(64).max(1) as usize;
    int.words()[..count].iter().map(|&word| signed(word as i64))
}
