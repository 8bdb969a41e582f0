//! The bitstream container: nested blocks of records, each a code and a list of numbers.
//!
//! An abbreviation is turned into a decode plan once, when it is defined. A block's length is in its header, so a
//! nested block costs nothing until it is entered, and may be entered later, from any thread.
//!
//! A short record can be decoded from one machine word, straight into registers: see `short.rs`.
//!
//! Reading past the end of the input gives zeros. The position is checked once for each record, not for each field.

use std::sync::Arc;

use smallvec::SmallVec;

use super::codes::entry::{DEFINE_ABBREVIATION, END_BLOCK, ENTER_BLOCK, FIRST_ABBREVIATION, UNABBREVIATED};
use super::codes::{encoding, info};
use super::short::{Shape, Window};
use super::{Fault, Result};

/// An abbreviation may be all literals, so without a bound a few bits could stand for a record of any size.
const MAX_ABBREVIATED_FIELDS: u64 = 256;

/// How many bits one load gives, wherever in a byte they start.
pub const WINDOW: u32 = 57;

/// A position in the input, counted in bits.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline(always)]
    pub fn after(self, bits: usize) -> Self {
        Self { position: self.position + bits, ..self }
    }

    /// The next [`WINDOW`] bits, or more.
    #[inline(always)]
    pub fn peek(self) -> u64 {
        let byte = self.position >> 3;
        let word = match self.bytes.get(byte..byte + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
            None => last_word(self.bytes, byte),
        };
        word >> (self.position & 7)
    }

    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        self.field(Scalar::fixed(width))
    }

    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        if width == 6
            && let (value, used @ ..=VBR6_BITS) = split_vbr6(self.peek())
        {
            self.position += used as usize;
            return value;
        }
        self.field(Scalar::vbr(width))
    }

    #[inline(always)]
    pub fn field(&mut self, scalar: Scalar) -> u64 {
        let mut chunk = self.peek() & u64::from(scalar.mask);
        self.position += scalar.width as usize;
        let more = u64::from(scalar.more);
        if chunk & more == 0 {
            return chunk | scalar.literal;
        }
        let (mut value, mut shift) = (chunk ^ more, 0);
        while chunk & more != 0 && shift < u64::BITS {
            shift += scalar.width - 1;
            chunk = self.peek() & u64::from(scalar.mask);
            self.position += scalar.width as usize;
            value |= (chunk & !more).wrapping_shl(shift);
        }
        value
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

/// The longest number that [`split_vbr6`] decodes.
const VBR6_BITS: u32 = 24;

/// The number that a word starts with, in the commonest encoding, and its length. Most operands are written so, and
/// their lengths are as good as random, so this has no branch.
#[inline(always)]
pub const fn split_vbr6(word: u64) -> (u64, u32) {
    // A chunk whose top bit is clear is the last. The mark after them all gives a length that no window has.
    let last = (!word & 0x82_0820) | 1 << 62;
    let chunks = word & (last ^ (last - 1));
    let pairs = (chunks & 0x1_f01f) | (chunks >> 1 & 0x3e_03e0);
    ((pairs & 0x3ff) | (pairs >> 12) << 10, last.trailing_zeros() + 1)
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How one number is written. Literals, fixed and variable widths share one shape, so decoding does not ask which.
#[derive(Clone, Copy)]
pub struct Scalar {
    literal: u64,
    pub mask: u32,
    /// The bit of a chunk that says another follows.
    pub more: u32,
    pub width: u32,
    pub is_char6: bool,
}

impl Scalar {
    const fn literal(literal: u64) -> Self {
        Self { literal, mask: 0, more: 0, width: 0, is_char6: false }
    }

    const fn fixed(width: u32) -> Self {
        Self { mask: ((1u64 << width) - 1) as u32, width, ..Self::literal(0) }
    }

    pub const fn vbr(width: u32) -> Self {
        Self { more: ((1u64 << width) >> 1) as u32, ..Self::fixed(width) }
    }

    #[inline(always)]
    pub const fn is_vbr6(self) -> bool {
        self.more == 1 << 5
    }
}

/// What follows the scalar fields of a record.
#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
    /// An error only if it is used: Zig defines such abbreviations.
    Malformed,
}

/// The decode plan of an abbreviation.
pub struct Plan {
    code: Scalar,
    fields: Box<[Scalar]>,
    tail: Tail,
    has_char6_field: bool,
    pub shape: Shape,
}

/// Where a block is.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub id: u32,
    id_width: u32,
    start: usize,
    end: usize,
}

impl Header {
    pub fn bytes(self) -> usize {
        (self.end - self.start) / 8
    }
}

/// One step through a block.
pub enum Entry {
    /// A record with this code. Its fields are in the buffer that was passed in.
    Record(u32),
    /// A nested block, which has been stepped over.
    Block(Header),
    /// The definition of an abbreviation, which has been noted.
    Abbreviation,
    End,
}

/// The input, with the abbreviations that it gives to all blocks of an id.
pub struct Stream<'a> {
    bytes: &'a [u8],
    shared: Vec<Arc<[Plan]>>,
}

impl<'a> Stream<'a> {
    /// Abbreviations for higher ids are of no use: no such block is ever entered.
    const KNOWN_BLOCKS: u64 = 32;

    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: (0..Self::KNOWN_BLOCKS).map(|_| Arc::default()).collect() }
    }

    /// The blocks at the top level, which starts after the magic number.
    pub fn top_level(&self) -> impl Iterator<Item = Result<Header>> + use<'a> {
        let mut top = self.enter(Header { id: u32::MAX, id_width: 2, start: 32, end: self.bytes.len() * 8 });
        // Archivers pad their members, and no block is as short as its own header.
        std::iter::from_fn(move || {
            (top.bits.position + 64 < top.end && top.bits.fixed(2) == ENTER_BLOCK).then(|| top.step_over_block())
        })
    }

    #[inline]
    pub fn enter(&self, header: Header) -> Block<'a> {
        Block {
            // Whatever overruns the block soon reads zeros, which end it.
            bits: Bits { bytes: &self.bytes[..self.bytes.len().min(header.end / 8 + 16)], position: header.start },
            end: header.end,
            id_width: header.id_width,
            id_mask: Scalar::fixed(header.id_width).mask,
            shared: self.shared.get(header.id as usize).cloned().unwrap_or_default(),
            own: Vec::new(),
        }
    }

    /// How many fields a block's first entry has, if it is a record that says so itself.
    #[inline]
    pub fn first_field_count(&self, header: Header) -> Option<u64> {
        let mut bits = Bits { bytes: self.bytes, position: header.start };
        if bits.fixed(header.id_width) != UNABBREVIATED {
            return None;
        }
        let _code = bits.vbr(6);
        Some(bits.vbr(6))
    }

    /// Reads a block-info block, which defines abbreviations on behalf of other blocks.
    pub fn read_block_info(&mut self, header: Header) -> Result<()> {
        let mut block = self.enter(header);
        let mut plans: Vec<Vec<Plan>> = self.shared.iter().map(|_| Vec::new()).collect();
        let (mut fields, mut target) = (Vec::new(), u64::MAX);
        loop {
            match block.next(&mut fields)? {
                Entry::Record(info::SET_BLOCK_ID) => target = fields.first().copied().unwrap_or(u64::MAX),
                Entry::Abbreviation if target < Self::KNOWN_BLOCKS => plans[target as usize].append(&mut block.own),
                Entry::End => break,
                _ => block.own.clear(),
            }
        }
        self.shared = plans.into_iter().map(Arc::from).collect();
        Ok(())
    }
}

/// A block that is being read.
pub struct Block<'a> {
    pub bits: Bits<'a>,
    end: usize,
    pub id_width: u32,
    pub id_mask: u32,
    pub shared: Arc<[Plan]>,
    own: Vec<Plan>,
}

impl<'a> Block<'a> {
    /// Reads one entry. A record's fields replace those in `fields`.
    #[inline(always)]
    pub fn next(&mut self, fields: &mut Vec<u64>) -> Result<Entry> {
        // The cursor is copied so that it stays in registers while `fields` is written.
        let mut bits = self.bits;
        let id = bits.fixed(self.id_width);
        if id < UNABBREVIATED {
            self.bits.position = bits.position;
            return self.read_structure(id);
        }
        let code = self.read_record(id, &mut bits, fields)?;
        self.bits.position = bits.position;
        Ok(Entry::Record(code))
    }

    /// Moves to the position that a [short record](super::short::Record) ends at. If that is past the end, a later entry will say so.
    #[inline(always)]
    pub fn advance(&mut self, position: usize) {
        self.bits.position = position;
    }

    /// The code of the next record, or `None` at the end. Nested blocks are passed over.
    pub fn next_record(&mut self, fields: &mut Vec<u64>) -> Result<Option<u32>> {
        loop {
            match self.next(fields)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) | Entry::Abbreviation => {}
                Entry::End => return Ok(None),
            }
        }
    }

    pub fn position(&self) -> usize {
        self.bits.position
    }

    /// Moves forward to an entry of this block.
    pub fn skip(&mut self, bits: u64) -> Result<()> {
        self.bits = self.at(self.bits.position.saturating_add(bits as usize))?;
        Ok(())
    }

    /// Reads the record at a position that has been passed.
    pub fn record_at(&self, position: usize, fields: &mut Vec<u64>) -> Result<u32> {
        let mut bits = self.at(position)?;
        self.read_record(bits.fixed(self.id_width), &mut bits, fields)
    }

    /// As [`record_at`](Self::record_at), without reading the fields.
    pub fn code_at(&self, position: usize) -> Result<u32> {
        let mut bits = self.at(position)?;
        Ok(narrow(match bits.fixed(self.id_width) {
            UNABBREVIATED => bits.vbr(6),
            id => bits.field(self.plan(id)?.code),
        }))
    }

    /// The blob of a record. It is held as the last two fields: where it starts, and its length.
    pub fn blob(&self, fields: &[u64]) -> Result<&'a [u8]> {
        let blob = fields.last_chunk().and_then(|&[start, length]| {
            self.bits.bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
        });
        blob.ok_or_else(|| Fault::damaged("a record lacks its blob"))
    }

    fn at(&self, position: usize) -> Result<Bits<'a>> {
        if position < self.end { Ok(Bits { position, ..self.bits }) } else { Err(overrun()) }
    }

    #[inline(always)]
    fn plan(&self, id: u64) -> Result<&Plan> {
        let index = id.wrapping_sub(FIRST_ABBREVIATION) as usize;
        let plan = self.shared.get(index).or_else(|| self.own.get(index - self.shared.len()));
        plan.ok_or_else(|| Fault::damaged("a record uses an abbreviation that is not defined"))
    }

    #[inline(always)]
    fn read_record(&self, id: u64, bits: &mut Bits, fields: &mut Vec<u64>) -> Result<u32> {
        fields.clear();
        let code;
        if id == UNABBREVIATED {
            code = bits.vbr(6);
            let count = self.count(bits, 6)?;
            bits.position = read_operands(bits.bytes, bits.position, count, fields);
        } else {
            let plan = self.plan(id)?;
            code = bits.field(plan.code);
            for &scalar in &plan.fields {
                fields.push(bits.field(scalar));
            }
            if plan.has_char6_field {
                spell_char6_fields(&plan.fields, fields);
            }
            match plan.tail {
                Tail::None => {}
                Tail::Malformed => return Err(malformed()),
                Tail::Array(element) => {
                    let count = self.count(bits, element.width)?;
                    if element.is_vbr6() {
                        bits.position = read_operands(bits.bytes, bits.position, count, fields);
                    } else if element.more == 0 {
                        *bits = read_characters(*bits, element, count, fields);
                    } else {
                        fields.extend((0..count).map(|_| bits.field(element)));
                    }
                }
                Tail::Blob => {
                    let length = self.count(bits, 8)?;
                    bits.align();
                    fields.extend([bits.position as u64 / 8, length as u64]);
                    bits.position += length * 8;
                    bits.align();
                }
            }
        }
        if bits.position > self.end { Err(overrun()) } else { Ok(narrow(code)) }
    }

    /// Reads a count of items, and checks that the block has room for them.
    #[inline(always)]
    fn count(&self, bits: &mut Bits, item_width: u32) -> Result<usize> {
        let count = bits.vbr(6);
        let room = self.end.saturating_sub(bits.position) as u64;
        if count.saturating_mul(item_width.into()) > room { Err(overrun()) } else { Ok(count as usize) }
    }

    #[inline(never)]
    fn read_structure(&mut self, id: u64) -> Result<Entry> {
        if self.bits.position > self.end {
            return Err(overrun());
        }
        match id {
            END_BLOCK if self.bits.position.next_multiple_of(32) == self.end => Ok(Entry::End),
            ENTER_BLOCK => Ok(Entry::Block(self.step_over_block()?)),
            DEFINE_ABBREVIATION => {
                let plan = self.read_plan()?;
                self.own.push(plan);
                Ok(Entry::Abbreviation)
            }
            _ => Err(Fault::damaged("a block ends before the length in its header")),
        }
    }

    fn step_over_block(&mut self) -> Result<Header> {
        let (id, id_width) = (self.bits.vbr(8), self.bits.vbr(4));
        self.bits.align();
        let words = self.bits.fixed(32) as usize;
        let (start, end) = (self.bits.position, self.bits.position + words * 32);
        if end > self.end && self.end == self.bits.bytes.len() * 8 {
            return Err(Fault::damaged("the file is cut short: it ends in the middle of a block"));
        }
        if end > self.end || !(2..=32).contains(&id_width) {
            return Err(Fault::damaged("a block has a bad header"));
        }
        self.bits.position = end;
        Ok(Header { id: narrow(id), id_width: id_width as u32, start, end })
    }

    fn read_plan(&mut self) -> Result<Plan> {
        let count = self.bits.vbr(5);
        if count > MAX_ABBREVIATED_FIELDS {
            return Err(Fault::new(format!("an abbreviation is past the limit of {MAX_ABBREVIATED_FIELDS} fields")));
        }
        // Each function with debug info defines a few, so this allocates only what it keeps.
        let (mut scalars, mut rest) = (SmallVec::<[Scalar; 16]>::new(), SmallVec::<[Operand; 2]>::new());
        for _ in 0..count {
            match self.read_operand().ok_or_else(malformed)? {
                Operand::Scalar(scalar) if rest.is_empty() => scalars.push(scalar),
                operand => rest.push(operand),
            }
        }
        let (&code, fields) = scalars.split_first().ok_or_else(malformed)?;
        let tail = match rest[..] {
            [] => Tail::None,
            [Operand::Blob] => Tail::Blob,
            [Operand::Array, Operand::Scalar(element @ Scalar { width: 1.., .. })] => Tail::Array(element),
            _ => Tail::Malformed,
        };
        let has_char6_field = fields.iter().any(|field| field.is_char6);
        let shape = match tail {
            _ if code.width != 0 => Shape::NONE,
            Tail::None => Shape::new(narrow(code.literal), fields, false),
            Tail::Array(element) if element.is_vbr6() => Shape::new(narrow(code.literal), fields, true),
            _ => Shape::NONE,
        };
        Ok(Plan { code, fields: fields.into(), tail, has_char6_field, shape })
    }

    fn read_operand(&mut self) -> Option<Operand> {
        if self.bits.fixed(1) == 1 {
            return Some(Operand::Scalar(Scalar::literal(self.bits.vbr(8))));
        }
        Some(match self.bits.fixed(3) {
            kind @ (encoding::FIXED | encoding::VBR) => match (kind, self.bits.vbr(5)) {
                (encoding::FIXED, width @ ..=32) => Operand::Scalar(Scalar::fixed(width as u32)),
                (encoding::VBR, width @ (0 | 2..=32)) => Operand::Scalar(Scalar::vbr(width as u32)),
                _ => return None,
            },
            encoding::ARRAY => Operand::Array,
            encoding::CHAR6 => Operand::Scalar(Scalar { is_char6: true, ..Scalar::fixed(6) }),
            encoding::BLOB => Operand::Blob,
            _ => return None,
        })
    }
}

/// Appends `count` numbers in the commonest encoding, and gives the position after them.
#[inline(never)]
fn read_operands(bytes: &[u8], position: usize, count: usize, fields: &mut Vec<u64>) -> usize {
    let mut window = Window::new(Bits { bytes, position });
    let start = fields.len();
    fields.resize(start + count, 0);
    for field in &mut fields[start..] {
        *field = window.operand();
    }
    window.end().position
}

/// Appends an array of fixed width, which is nearly always a string, taking a window at a time.
#[inline(never)]
fn read_characters<'a>(mut bits: Bits<'a>, element: Scalar, count: usize, fields: &mut Vec<u64>) -> Bits<'a> {
    let start = fields.len();
    fields.resize(start + count, 0);
    for group in fields[start..].chunks_mut((WINDOW / element.width) as usize) {
        let mut word = bits.peek();
        bits.position += group.len() * element.width as usize;
        for field in group {
            *field = word & u64::from(element.mask);
            word >>= element.width;
        }
    }
    if element.is_char6 {
        for field in &mut fields[start..] {
            *field = encoding::CHAR6_ALPHABET[*field as usize].into();
        }
    }
    bits
}

/// One item of an abbreviation's definition.
enum Operand {
    Scalar(Scalar),
    Array,
    Blob,
}

#[cold]
fn spell_char6_fields(scalars: &[Scalar], fields: &mut [u64]) {
    for (field, _) in fields.iter_mut().zip(scalars).filter(|(_, scalar)| scalar.is_char6) {
        *field = encoding::CHAR6_ALPHABET[*field as usize].into();
    }
}

/// A code or an id. None that is known is anywhere near the largest.
fn narrow(number: u64) -> u32 {
    number.min(u32::MAX.into()) as u32
}

#[cold]
fn overrun() -> Fault {
    Fault::damaged("a record runs past the end of its block")
}

#[cold]
fn malformed() -> Fault {
    Fault::damaged("an abbreviation is malformed")
}
