//! The pieces of an instruction's syntax, where each is in its bits, and how each is written.

use std::fmt::Write;

use emit::RelocationKind;

use super::forms::Form;
use crate::immediate::{self, low_bits};
use crate::registers::cc;
use crate::table::SYSTEM_REGISTERS;

pub enum Piece {
    Text(&'static str),
    /// These may be left out where their bits are zero.
    Optional(Vec<Piece>),
    Register(Register),
    Number(Number),
    /// A number that is written as a name. An empty name is none.
    Name(Number, &'static [&'static str]),
    Label(RelocationKind),
    /// With the size of the instruction.
    Special(Special, u8),
}

pub struct Register {
    /// What stands before its number and after it.
    pub prefix: char,
    pub suffix: String,
    /// A bit for the start of each field that holds it.
    pub starts: u32,
    pub width: u8,
    /// The name of general register 31, if that is allowed.
    pub last: &'static str,
    /// How many registers in a row are listed.
    pub count: u8,
}

/// `base + step * field`.
pub struct Number {
    /// The field's bits, from the lowest.
    pub bits: Vec<u8>,
    pub is_signed: bool,
    pub most: i64,
    pub base: i64,
    pub step: i64,
    /// Whether it is a lane's number, which has no `#`.
    pub is_index: bool,
}

/// The operands that have rules of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    /// A condition, whose opposite is encoded.
    Opposite,
    Addend,
    Negated,
    Mask,
    Complement,
    /// What `movz` makes, and `movn`.
    Wide,
    Inverted,
    /// The fields of `ubfm` and its kin: as a shift, and as the start and the width of what is taken out or put in.
    LeftShift,
    Extracted,
    Inserted,
    FloatZero,
    /// A small float, in a scalar instruction and in a vector one.
    Float,
    Floats,
    /// Eight bytes that are each all ones or all zeros.
    Bytes,
    System,
}

impl Number {
    pub fn in_bits(bits: &[u8]) -> Self {
        Self { bits: bits.into(), is_signed: false, most: i64::MAX, base: 0, step: 1, is_index: false }
    }

    pub fn at(start: u8, width: u8) -> Self {
        Self::in_bits(&Vec::from_iter(start..start + width))
    }

    pub fn times(self, step: i64) -> Self {
        Self { step, ..self }
    }

    pub fn from(self, base: i64) -> Self {
        Self { base, ..self }
    }

    fn spread(&self, field: i64) -> u32 {
        self.bits.iter().enumerate().map(|(position, &bit)| ((field >> position) as u32 & 1) << bit).sum()
    }

    fn value_in(&self, word: u32) -> Option<i64> {
        let mut field = self.bits.iter().rev().fold(0, |field, &bit| field << 1 | i64::from(word >> bit & 1));
        if self.is_signed && field >> (self.bits.len() - 1) != 0 {
            field -= 1 << self.bits.len();
        }
        (field <= self.most).then_some(self.base + self.step * field)
    }

    pub fn encode(&self, value: i64) -> Option<u32> {
        let bits = self.spread(value.checked_sub(self.base)?.checked_div(self.step)?);
        (self.value_in(bits) == Some(value)).then_some(bits)
    }

    /// Whether it is the scaled offset of a load or a store.
    pub fn is_offset(&self) -> bool {
        self.bits.len() == 12
    }
}

impl Register {
    pub fn is_general(&self) -> bool {
        matches!(self.prefix, 'w' | 'x')
    }

    /// The bit at which its first field starts.
    pub fn start(&self) -> u32 {
        self.starts.trailing_zeros()
    }

    pub fn name(&self, number: u32) -> Option<String> {
        if number == 31 && self.is_general() {
            return (!self.last.is_empty()).then(|| self.last.into());
        }
        Some(format!("{}{number}{}", self.prefix, self.suffix))
    }

    /// A pair of general registers starts at an even one.
    pub fn encode(&self, number: u32) -> Option<u32> {
        let is_aligned = self.count == 1 || !self.is_general() || number.is_multiple_of(2);
        (number < 1 << self.width && is_aligned).then_some(number * self.starts)
    }
}

impl Piece {
    /// The bits of an instruction that hold it.
    pub fn fields(&self) -> u32 {
        match self {
            Self::Text(_) => 0,
            Self::Optional(pieces) => pieces.iter().fold(0, |fields, piece| fields | piece.fields()),
            Self::Register(register) => low_bits(register.width.into()) as u32 * register.starts,
            Self::Number(number) | Self::Name(number, _) => number.spread(-1),
            Self::Label(kind) => {
                kind.field().runs.iter().map(|run| (low_bits(run.width.into()) as u32) << run.start).sum()
            }
            Self::Special(special, size) => match special {
                Special::Opposite => 0xf << 12,
                Special::Addend | Special::Negated | Special::Mask | Special::Complement => immediate::MASK_FIELDS,
                Special::Wide | Special::Inverted => (0x8000 * u32::from(*size) - 1) << 5,
                Special::LeftShift | Special::Extracted | Special::Inserted => {
                    (8 * u32::from(*size) - 1) * (1 << 16 | 1 << 10)
                }
                Special::FloatZero => 0,
                Special::Float => 0xff << 13,
                Special::Floats | Special::Bytes => immediate::split_byte(0xff),
                Special::System => 0x7fff << 5,
            },
        }
    }

    /// Whether it can only be written for some values of its bits, as an alias's operands can.
    pub fn is_selective(&self) -> bool {
        matches!(self, Self::Special(..))
            || matches!(self, Self::Register(register) if register.starts.count_ones() > 1)
    }
}

/// How the operands are written that an instruction's bits do not settle.
pub trait Context {
    /// The target that is this far from the instruction.
    fn label(&self, distance: i64) -> String {
        format!(".{distance:+}")
    }

    /// What the linker puts in the instruction's field, if it has one to fill.
    fn relocated(&self) -> Option<String> {
        None
    }

    /// Another name for the register of this number.
    fn register(&self, _number: u32) -> Option<String> {
        None
    }
}

impl Context for () {}

impl Form {
    /// Those that are not optional.
    pub fn registers(&self) -> impl Iterator<Item = &Register> {
        self.pieces.iter().filter_map(|piece| if let Piece::Register(register) = piece { Some(register) } else { None })
    }

    /// `None` if its operands cannot be written for these bits.
    pub fn text(&self, word: u32, context: &impl Context) -> Option<String> {
        let mut text = self.mnemonic.clone();
        if !self.pieces.is_empty() {
            text.push(' ');
        }
        self.pieces.iter().try_for_each(|piece| write_piece(piece, word, context, &mut text))?;
        Some(text)
    }
}

fn write_piece(piece: &Piece, word: u32, context: &impl Context, out: &mut String) -> Option<()> {
    let can_be_relocated = |piece: &Piece| match piece {
        Piece::Number(number) => number.is_offset(),
        _ => matches!(piece, Piece::Label(_) | Piece::Special(Special::Addend, _)),
    };
    match piece {
        _ if can_be_relocated(piece)
            && let Some(operand) = context.relocated() =>
        {
            out.push_str(&operand)
        }
        Piece::Text(text) => out.push_str(text),
        Piece::Optional(pieces) => {
            if word & piece.fields() != 0 || (pieces.iter().any(can_be_relocated) && context.relocated().is_some()) {
                pieces.iter().try_for_each(|piece| write_piece(piece, word, context, out))?;
            }
        }
        Piece::Register(register) => {
            let first = word >> register.start() & low_bits(register.width.into()) as u32;
            if register.encode(first)? != word & piece.fields() {
                return None;
            }
            let name = |number| context.register(number).map(|name| name + &register.suffix).or(register.name(number));
            let names = (first..first + u32::from(register.count)).map(|number| name(number % 32));
            out.push_str(&names.collect::<Option<Vec<_>>>()?.join(", "));
        }
        Piece::Number(number) => {
            write!(out, "{}{}", if number.is_index { "" } else { "#" }, number.value_in(word)?).ok()?
        }
        Piece::Name(number, names) => {
            out.push_str(names.get(number.value_in(word)? as usize).filter(|name| !name.is_empty())?);
        }
        Piece::Label(kind) => out.push_str(&context.label(kind.field().read(&word.to_le_bytes()))),
        Piece::Special(special, size) => out.push_str(&special_text(*special, *size, word)?),
    }
    Some(())
}

fn special_text(special: Special, size: u8, word: u32) -> Option<String> {
    let (bits, field) = (8 * u32::from(size), |start: u32, width| word >> start & low_bits(width) as u32);
    let (rotation, top) = (field(16, 6), field(10, 6));
    let split_byte = (field(16, 3) << 5 | field(5, 5)) as u8;
    Some(match special {
        Special::Opposite => cc::NAMES[..14].get(field(12, 4) as usize ^ 1)?.to_string(),
        Special::Addend => format!("#{}{}", field(10, 12), if field(22, 1) == 1 { ", lsl #12" } else { "" }),
        Special::Mask => format!("#{:#x}", immediate::mask_in(word, size)?),
        Special::Wide | Special::Inverted => {
            let placed = u64::from(field(5, 16)) << (16 * field(21, 2));
            let value = if special == Special::Wide { placed } else { !placed } & low_bits(bits);
            if wide(value, size, special == Special::Inverted)? != word & Piece::Special(special, size).fields() {
                return None;
            }
            format!("#{}", (value << (64 - bits)) as i64 >> (64 - bits))
        }
        Special::LeftShift if top + 1 == rotation => format!("#{}", bits - rotation),
        Special::Extracted if top >= rotation => format!("#{rotation}, #{}", top - rotation + 1),
        Special::Inserted if top < rotation => format!("#{}, #{}", bits - rotation, top + 1),
        Special::FloatZero => "#0.0".into(),
        Special::Float => format!("#{:?}", immediate::small_float(field(13, 8) as u8)),
        Special::Floats => format!("#{:?}", immediate::small_float(split_byte)),
        Special::Bytes => {
            format!("#{:#x}", u64::from_le_bytes(std::array::from_fn(|byte| (split_byte >> byte & 1) * 0xff)))
        }
        Special::System => match SYSTEM_REGISTERS.iter().find(|&&(_, bits)| bits == field(5, 15) << 5) {
            Some((name, _)) => name.to_string(),
            None => {
                format!("s{}_{}_c{}_c{}_{}", 2 + field(19, 1), field(16, 3), field(12, 4), field(8, 4), field(5, 3))
            }
        },
        Special::Negated | Special::Complement | Special::LeftShift | Special::Extracted | Special::Inserted => {
            return None;
        }
    })
}

/// The fields with which `movz` makes a number. Those of `movn` are only given where `movz` will not do.
pub fn wide(value: u64, size: u8, is_inverted: bool) -> Option<u32> {
    if is_inverted {
        return if wide(value, size, false).is_some() {
            None
        } else {
            wide(!value & low_bits(8 * u32::from(size)), size, false)
        };
    }
    let chunk = value.trailing_zeros() % 64 / 16;
    Some(chunk << 21 | u32::from(u16::try_from(value >> (16 * chunk)).ok()?) << 5)
}
