//! The names of registers and conditions, and an instruction's operands in both syntaxes.

use std::fmt;

use assembler::Cursor;
use codegen::mir::Cond;

use super::{INTEL, Reader, Syntax, Value};

const LEGACY: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
const SEGMENTS: [(&str, u8); 6] = [("es", 0x26), ("cs", 0x2e), ("ss", 0x36), ("ds", 0x3e), ("fs", 0x64), ("gs", 0x65)];
const SIZES: [(&str, u8); 7] =
    [("byte", 1), ("word", 2), ("dword", 4), ("qword", 8), ("tbyte", 10), ("xmmword", 16), ("ymmword", 32)];
const CONDITIONS: [&str; 16] = [
    "o", "no", "b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "s", "ns", "p pe", "np po", "l nge", "ge nl",
    "le ng", "g nle",
];

pub fn condition_named(name: &str) -> Option<Cond> {
    CONDITIONS.iter().position(|names| names.split(' ').any(|known| known == name)).map(|code| Cond(code as u8))
}

pub fn condition_name(cond: Cond) -> &'static str {
    CONDITIONS[usize::from(cond.0)].split(' ').next().unwrap_or_default()
}

/// The prefix that selects a segment.
pub fn segment_named(name: &str) -> Option<u8> {
    SEGMENTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, prefix)| prefix)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    General,
    /// The second byte of one of the first four general registers.
    High,
    Vector,
    Rip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub bank: Bank,
    pub number: u8,
    pub bytes: u8,
}

impl Register {
    pub fn named(name: &str) -> Option<Self> {
        let name = &*name.to_ascii_lowercase();
        let legacy = |name: &str| LEGACY.iter().position(|&known| known == name).map(|number| number as u8);
        let numbered = |digits: &str| digits.parse().ok().filter(|&number: &u8| number < 16);
        let (bank, number, bytes) = match *name.as_bytes() {
            [b'r', b'i', b'p'] => (Bank::Rip, 5, 8),
            [b'x', b'm', b'm', ..] => (Bank::Vector, numbered(&name[3..])?, 16),
            [b'y', b'm', b'm', ..] => (Bank::Vector, numbered(&name[3..])?, 32),
            [b'r', b'1'..=b'9', ..] => {
                let digits = name[1..].strip_suffix(['b', 'w', 'd']).unwrap_or(&name[1..]);
                let size = ["b", "w", "d", ""].iter().position(|suffix| name.ends_with(suffix))?;
                (Bank::General, numbered(digits).filter(|&number| number >= 8)?, 1 << size)
            }
            [b'r', _, _] => (Bank::General, legacy(&name[1..])?, 8),
            [b'e', _, _] => (Bank::General, legacy(&name[1..])?, 4),
            [_, _, b'l'] => (Bank::General, legacy(&name[..2]).filter(|&number| number >= 4)?, 1),
            [letter, half @ (b'l' | b'h')] => {
                let number = b"acdb".iter().position(|&known| known == letter)? as u8;
                (if half == b'h' { Bank::High } else { Bank::General }, number, 1)
            }
            _ => (Bank::General, legacy(name)?, 2),
        };
        Some(Self { bank, number, bytes })
    }

    /// Whether a name may be that of a register which the built-in assembler and the allocators know nothing of.
    pub fn is_foreign(name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let stem = name.trim_end_matches(['b', 'w', 'd']).trim_end_matches(|c: char| c.is_ascii_digit());
        let is_numbered = name.contains(|c: char| c.is_ascii_digit());
        (is_numbered && ["r", "st", "mm", "xmm", "ymm", "zmm", "tmm", "k", "cr", "dr", "bnd"].contains(&stem))
            || ["st", "eip"].contains(&&*name)
            || segment_named(&name).is_some()
    }

    /// A parser of a register with a `%`, or without one if it may be `bare`.
    pub(super) fn parse_bare_if(bare: bool) -> impl Fn(&mut Cursor) -> Option<Self> {
        move |cursor| if cursor.eat("%") || bare { Self::named(cursor.word()?) } else { None }
    }

    /// Its number in an encoding.
    pub(super) fn code(self) -> u8 {
        if self.bank == Bank::High { self.number + 4 } else { self.number }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, size) = (self.number, self.bytes.ilog2() as usize);
        match (self.bank, LEGACY.get(usize::from(number))) {
            (Bank::Rip, _) => write!(out, "rip"),
            (Bank::Vector, _) => write!(out, "{}mm{number}", ['x', 'y', 'z'][size.max(4) - 4]),
            (Bank::High, Some(name)) => write!(out, "{}h", &name[..1]),
            (_, Some(name)) if size == 0 => write!(out, "{}l", name.trim_end_matches('x')),
            (_, Some(name)) => write!(out, "{}{name}", ["", "e", "r"][size - 1]),
            (_, None) => write!(out, "r{number}{}", ["b", "w", "d", ""][size]),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Immediate(Value),
    Memory(Memory),
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub address: Value,
    pub segment: Option<u8>,
    pub bytes: Option<u8>,
    /// Whether it is a mere expression, which a branch takes to be its target.
    pub is_bare: bool,
}

impl Reader<'_, '_> {
    pub fn operand(&mut self, cursor: &mut Cursor) -> Option<Operand> {
        let is_intel = self.dialect.syntax == Syntax::Intel;
        let is_indirect = !is_intel && cursor.eat("*");
        if let Some(register) = cursor.attempt(Register::parse_bare_if(is_intel)) {
            return Some(Operand::Register(register));
        }
        if is_intel { self.intel_operand(cursor) } else { self.att_operand(cursor, is_indirect) }
    }

    fn att_operand(&mut self, cursor: &mut Cursor, is_indirect: bool) -> Option<Operand> {
        if cursor.eat("$") {
            return self.expression(cursor).map(Operand::Immediate);
        }
        let segment = cursor.attempt(|cursor| cursor.expect("%").and_then(|()| segment(cursor)));
        let mut ahead = *cursor;
        let starts_registers = ahead.eat("(") && (ahead.starts_with("%") || ahead.starts_with(","));
        let mut address = if starts_registers { Value::number(0) } else { self.expression(cursor)? };
        if cursor.eat("(") {
            address.base = cursor.attempt(Register::parse_bare_if(false));
            if cursor.eat(",") {
                let index = cursor.attempt(Register::parse_bare_if(false))?;
                address.index = Some((index, if cursor.eat(",") { self.number(cursor)? } else { 1 }));
            }
            cursor.expect(")")?;
        }
        let is_bare = !is_indirect && segment.is_none() && !address.has_registers();
        Some(Operand::Memory(Memory { address, segment, bytes: None, is_bare }))
    }

    fn intel_operand(&mut self, cursor: &mut Cursor) -> Option<Operand> {
        if cursor.eat_keyword("offset") {
            return self.expression_in(&INTEL, cursor).filter(|value| !value.has_brackets).map(Operand::Immediate);
        }
        let bytes = cursor.attempt(|cursor| {
            let &(_, bytes) = SIZES.iter().find(|(name, _)| cursor.eat_keyword(name))?;
            cursor.eat_keyword("ptr").then_some(bytes)
        });
        let (segment, mut address) = (cursor.attempt(segment), self.expression_in(&INTEL, cursor)?);
        // The stack pointer cannot be an index, but the order of a sum says nothing.
        if let (Some(base), Some((index @ Register { number: 4, bank: Bank::General, .. }, 1))) =
            (address.base, address.index)
        {
            (address.base, address.index) = (Some(index), Some((base, 1)));
        }
        let is_bare = bytes.is_none() && segment.is_none() && !address.has_brackets;
        match address.as_number() {
            Some(_) if is_bare => Some(Operand::Immediate(address)),
            _ if address.has_registers() && !address.has_brackets => None,
            _ => Some(Operand::Memory(Memory { address, segment, bytes, is_bare })),
        }
    }
}

fn segment(cursor: &mut Cursor) -> Option<u8> {
    let prefix = segment_named(cursor.word()?)?;
    cursor.expect(":")?;
    Some(prefix)
}
