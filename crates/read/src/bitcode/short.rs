//! Records that are read field by field, straight from the input, so that no field is ever stored.

use super::codes::entry::{FIRST_ABBREVIATION, UNABBREVIATED};
use super::stream::{Bits, Block, Scalar, WINDOW, split_vbr6};

/// The widest field, or chunk of one, that a short record may have.
const WIDEST: u32 = 24;
/// The most scalars that it may have, not counting an array.
const MOST_SCALARS: usize = 7;

/// An abbreviation, as far as a [`Record`] needs it.
#[derive(Clone, Copy)]
pub struct Shape {
    /// 0, which no record has, if it is not for short records.
    code: u32,
    /// How many scalars there are, and how many of the first ones are in the encoding of operands.
    len: u32,
    operands: u32,
    /// Whether an array in that encoding follows.
    has_array: bool,
    scalars: [Scalar; MOST_SCALARS],
}

/// In a record that has no abbreviation, everything is in the encoding of operands.
static UNABBREVIATED_SHAPE: Shape =
    Shape { code: 0, len: 0, operands: u32::MAX, has_array: false, scalars: [Scalar::vbr(6); MOST_SCALARS] };

impl Shape {
    pub const NONE: Self = UNABBREVIATED_SHAPE;

    pub fn new(code: u32, fields: &[Scalar], has_array: bool) -> Self {
        let mut shape = Self { code, len: fields.len() as u32, has_array, ..Self::NONE };
        let is_plain = |field: &Scalar| (1..=WIDEST).contains(&field.width) && !field.is_char6;
        if fields.len() > MOST_SCALARS || !fields.iter().all(is_plain) {
            return Self::NONE;
        }
        shape.scalars[..fields.len()].copy_from_slice(fields);
        shape.operands = fields.iter().take_while(|field| field.is_vbr6()).count() as u32;
        shape
    }
}

/// For each twelve bits, the operand that they start with, above four bits for its length. 0 if it is longer.
static SHORT_OPERANDS: [u16; 1 << 12] = {
    let (mut table, mut bits) = ([0; 1 << 12], 0);
    while bits < table.len() {
        if let (value, length @ ..=12) = split_vbr6(bits as u64 | u64::MAX << 12) {
            table[bits] = (value as u16) << 4 | length as u16;
        }
        bits += 1;
    }
    table
};

/// A cursor that keeps the next bits in a register.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// Where `word` was loaded from, and how much of it has been taken since.
    start: Bits<'a>,
    used: u32,
    word: u64,
}

impl<'a> Window<'a> {
    #[inline(always)]
    pub fn new(start: Bits<'a>) -> Self {
        Self { start, used: 0, word: start.peek() }
    }

    #[inline(always)]
    pub fn end(self) -> Bits<'a> {
        self.start.after(self.used as usize)
    }

    /// Makes sure of the next [`WIDEST`] bits.
    #[inline(always)]
    fn refill(&mut self) {
        if self.used > WINDOW - WIDEST {
            *self = Self::new(self.end());
        }
    }

    #[inline(always)]
    fn take(&mut self, width: u32) {
        self.word >>= width;
        self.used += width;
    }

    /// A number in chunks of six bits, as every operand is.
    #[inline(always)]
    pub fn operand(&mut self) -> u64 {
        self.refill();
        let (value, length) = match SHORT_OPERANDS[self.word as usize % SHORT_OPERANDS.len()] {
            0 => split_vbr6(self.word),
            entry => ((entry >> 4).into(), (entry & 15).into()),
        };
        if length > WIDEST {
            return self.long_field(Scalar::vbr(6));
        }
        self.take(length);
        value
    }

    #[inline(always)]
    fn field(&mut self, scalar: Scalar) -> u64 {
        self.refill();
        let chunk = self.word as u32 & scalar.mask;
        if chunk & scalar.more != 0 {
            return self.long_field(scalar);
        }
        self.take(scalar.width);
        chunk.into()
    }

    #[inline(always)]
    fn long_field(&mut self, scalar: Scalar) -> u64 {
        #[cold]
        fn read(bytes: &[u8], position: usize, width: u32) -> (u64, usize) {
            let mut bits = Bits::new(bytes).after(position);
            (bits.field(Scalar::vbr(width)), bits.position)
        }
        let (value, position) = read(self.start.bytes, self.end().position, scalar.width);
        *self = Self::new(Bits { position, ..self.start });
        value
    }
}

/// A record that has been looked at, and is only read once [`Block::advance`] is given its end.
pub struct Record<'a> {
    /// 0 if the next entry is no short record.
    pub code: u32,
    /// How many scalars it has.
    pub len: u32,
    shape: &'a Shape,
    window: Window<'a>,
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn next_in(block: &'a Block) -> Self {
        let mut window = Window::new(block.bits);
        let id = window.word & u64::from(block.id_mask);
        window.take(block.id_width);
        if let Some(plan) = block.shared.get(id.wrapping_sub(FIRST_ABBREVIATION) as usize) {
            return Self { code: plan.shape.code, len: plan.shape.len, shape: &plan.shape, window };
        }
        let (code, len) = (window.operand(), window.operand());
        let is_short = id == UNABBREVIATED && code | len <= u8::MAX.into();
        Self { code: if is_short { code as u32 } else { 0 }, len: len as u32, shape: &UNABBREVIATED_SHAPE, window }
    }

    /// Whether it is nothing but scalars, of which this many at the start can be read as [operands](Self::operand).
    #[inline(always)]
    pub fn starts_with_operands(&self, count: u32) -> bool {
        self.shape.operands >= count && !self.shape.has_array
    }

    /// Whether its scalars are followed by an array of operands, which starts with its length.
    #[inline(always)]
    pub fn has_array(&self) -> bool {
        self.shape.has_array
    }

    #[inline(always)]
    pub fn operand(&mut self) -> u64 {
        self.window.operand()
    }

    /// The next field, which is the scalar with this number.
    #[inline(always)]
    pub fn field(&mut self, number: usize) -> u64 {
        self.window.field(self.shape.scalars[number])
    }

    /// The same for one that often takes several chunks.
    #[inline(always)]
    pub fn large_field(&mut self, number: usize) -> u64 {
        if self.shape.scalars[number].is_vbr6() { self.operand() } else { self.field(number) }
    }

    #[inline(always)]
    pub fn end(self) -> usize {
        self.window.end().position
    }
}
