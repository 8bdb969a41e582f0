//! The constraints of inline assembly: where each operand may be, and which registers that leaves.

use bstr::ByteSlice;
use codegen::mir::{Cond, Reg, RegSet};

use crate::assembly::{Bank, Register, condition_named};
use crate::mode::Mode;
use crate::registers::{GENERAL, R8, R9, R10, R11, RAX, RBP, RBX, RCX, RDI, RDX, RSI, VECTOR, WITH_HIGH_BYTE, xmm};

const LEGACY: RegSet = WITH_HIGH_BYTE.with(RSI).with(RDI);
/// The registers that need no saving, which are handed out first.
pub const SCRATCH: RegSet = RegSet(RegSet::of(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]).0 | VECTOR.0);

/// One alternative of one constraint.
#[derive(Clone, Copy, Default)]
pub struct Allowed<'a> {
    pub registers: RegSet,
    /// A register that is asked for by name.
    pub named: Option<Named>,
    /// Any place on the x87 stack.
    pub float: bool,
    pub memory: bool,
    /// The output whose place an input shares.
    pub tie: Option<usize>,
    /// The letters that allow a constant.
    letters: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Register(Reg),
    /// `ah` and its kin.
    High(Reg),
    Float(u8),
    Flag(Cond),
    /// One that never holds a value of coldcast's.
    Foreign,
}

impl Named {
    pub fn of(name: &[u8]) -> Option<Self> {
        let name = name.to_str().ok()?.to_ascii_lowercase().replace("zmm", "xmm");
        if let Some(condition) = name.strip_prefix("@cc") {
            return condition_named(condition).map(Self::Flag);
        }
        match (name.as_bytes(), Register::named(&name)) {
            (b"st", _) => Some(Self::Float(0)),
            ([b's', b't', b'(', depth @ b'0'..=b'7', b')'], _) => Some(Self::Float(depth - b'0')),
            (_, Some(Register { bank: Bank::General, number, .. })) => Some(Self::Register(Reg::physical(number))),
            (_, Some(Register { bank: Bank::High, number, .. })) => Some(Self::High(Reg::physical(number))),
            (_, Some(Register { bank: Bank::Vector, number, .. })) => Some(Self::Register(xmm(number))),
            _ => Register::is_foreign(&name).then_some(Self::Foreign),
        }
    }

    pub fn reg(self) -> Reg {
        if let Self::Register(reg) | Self::High(reg) = self { reg } else { Reg::NONE }
    }
}

impl<'a> Allowed<'a> {
    /// `code` has no prefixes. A letter that coldcast has no place for allows nothing.
    pub fn parse(mode: &Mode, code: &'a [u8]) -> Self {
        let mut allowed = Self::default();
        if let [b'{', name @ .., b'}'] = code {
            return Self { named: Named::of(name), ..allowed };
        }
        if let Some(output) = code.to_str().ok().and_then(|digits| digits.parse().ok()) {
            return Self { tie: Some(output), ..allowed };
        }
        let mut rest = code;
        while !rest.is_empty() {
            let letter;
            (letter, rest) = rest.split_at(if rest[0] == b'^' { rest.len().min(3) } else { 1 });
            allowed.registers |= match letter {
                b"q" => mode.with_byte.without(RBP),
                b"r" | b"l" | b"g" | b"p" | b"^jr" | b"^jR" => GENERAL.without(RBP),
                b"x" | b"v" | b"^Yi" | b"^Yt" | b"^Y2" => VECTOR,
                b"X" => (GENERAL | VECTOR).without(RBP),
                b"Q" => WITH_HIGH_BYTE,
                b"R" => LEGACY,
                _ => RegSet::EMPTY,
            };
            let named = [(b'a', RAX), (b'A', RAX), (b'b', RBX), (b'c', RCX), (b'd', RDX), (b'S', RSI), (b'D', RDI)];
            match *letter {
                [b'^', b'Y', b'z' | b'0'] => allowed.named = Some(Named::Register(xmm(0))),
                [b't'] => allowed.named = Some(Named::Float(0)),
                [b'u'] => allowed.named = Some(Named::Float(1)),
                [b'f'] => allowed.float = true,
                [b'm' | b'o' | b'V' | b'g' | b'X'] => allowed.memory = true,
                [letter] => {
                    allowed.registers |=
                        named.iter().filter(|name| name.0 == letter).fold(RegSet::EMPTY, |set, name| set.with(name.1))
                }
                _ => {}
            }
        }
        // An address is written as the memory there.
        Self { letters: code, memory: allowed.memory || code == b"p", ..allowed }
    }

    pub fn allows_symbol(&self) -> bool {
        self.letters.find_byteset("isgX").is_some() && self.letters != b"^Yi"
    }

    /// A constant as it is to be written, if it is allowed. It is given extended by its sign, and by zeros.
    pub fn constant(&self, signed: i64, unsigned: u64) -> Option<i64> {
        let letters = if self.letters.starts_with(b"^") { &[] } else { self.letters };
        letters.iter().find_map(|letter| match (letter, unsigned) {
            (b'i' | b'n' | b'g' | b'X', _) => Some(signed),
            (b'K', _) => i8::try_from(signed).ok().map(i64::from),
            (b'e', _) => i32::try_from(signed).ok().map(i64::from),
            (b'I', ..32) | (b'J', ..64) | (b'M', ..4) | (b'N', ..256) | (b'O', ..128) => Some(unsigned as i64),
            (b'L', 0xff | 0xffff | 0xffff_ffff) | (b'Z', ..=0xffff_ffff) => Some(unsigned as i64),
            _ => None,
        })
    }
}
