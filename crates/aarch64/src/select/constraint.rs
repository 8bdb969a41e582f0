//! The constraints of inline assembly: where each operand may be.

use bstr::ByteSlice;
use codegen::mir::{Cond, Reg, RegSet};

use crate::assembly::split_register;
use crate::immediate;
use crate::registers::{GENERAL, LOW_VECTOR, VECTOR, cc, span, v, x};

/// One alternative of one constraint.
#[derive(Clone, Copy, Default)]
pub struct Allowed<'a> {
    pub registers: RegSet,
    /// What is asked for by name.
    pub named: Option<Named>,
    pub memory: bool,
    /// The output whose place an input shares.
    pub tie: Option<usize>,
    /// The letters that allow a constant.
    letters: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Register(Reg),
    Flag(Cond),
}

impl Named {
    fn of(name: &[u8]) -> Option<Self> {
        let name = name.to_str().ok()?.to_ascii_lowercase();
        if let Some(condition) = name.strip_prefix("@cc") {
            return cc::named(condition).map(Self::Flag);
        }
        // The low bits of a scalable vector register are a vector register.
        let name = name.strip_prefix('z').map_or(name.clone(), |number| format!("v{number}"));
        let (prefix, number, _) = split_register(&name)?;
        Some(Self::Register(if matches!(prefix, 'w' | 'x') { x(number as u8) } else { v(number as u8) }))
    }
}

impl<'a> Allowed<'a> {
    /// `code` has no prefixes. A letter that coldcast has no place for allows nothing.
    pub fn parse(code: &'a [u8]) -> Self {
        let mut allowed = Self::default();
        if let [b'{', name @ .., b'}'] = code {
            return Self { named: Named::of(name), ..allowed };
        }
        if let Some(output) = code.to_str().ok().and_then(|digits| digits.parse().ok()) {
            return Self { tie: Some(output), ..allowed };
        }
        // One of several letters starts with `@` and their number, or with `^`.
        if code.starts_with(b"@") || code.starts_with(b"^") {
            return allowed;
        }
        for letter in code {
            allowed.registers |= match letter {
                b'r' | b'g' | b'p' => GENERAL,
                b'w' => VECTOR,
                b'x' => LOW_VECTOR,
                b'y' => span(v(0), v(7)),
                b'X' => GENERAL | VECTOR,
                _ => RegSet::EMPTY,
            };
        }
        Self { letters: code, memory: code.find_byteset("mQoVgXp").is_some(), ..allowed }
    }

    pub fn allows_symbol(&self) -> bool {
        self.letters.find_byteset("isSgX").is_some()
    }

    pub fn allows_zero_register(&self) -> bool {
        self.letters.contains(&b'z')
    }

    /// A constant as it is to be written, if it is allowed. It is given extended by its sign, and by zeros.
    pub fn constant(&self, signed: i64, unsigned: u64) -> Option<i64> {
        let is_one_move = |size| immediate::moves(unsigned, size).len() == 1;
        let is_word = u32::try_from(unsigned).is_ok();
        self.letters.iter().find_map(|letter| match letter {
            b'i' | b'n' | b'g' | b'X' => Some(signed),
            b'I' => immediate::addend(unsigned as i64).map(|_| unsigned as i64),
            b'J' => immediate::addend(signed.wrapping_neg()).map(|_| signed),
            b'K' => (is_word && immediate::mask(unsigned, 4).is_some()).then_some(unsigned as i64),
            b'L' => immediate::mask(unsigned, 8).map(|_| unsigned as i64),
            b'M' => (is_word && is_one_move(4)).then_some(unsigned as i64),
            b'N' => is_one_move(8).then_some(unsigned as i64),
            b'Z' => (signed == 0).then_some(0),
            _ => None,
        })
    }
}
