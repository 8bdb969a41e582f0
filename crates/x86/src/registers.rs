//! The registers, by their names on x86-64, and the condition codes.

use codegen::mir::{Bank, Class, Cond, Reg, RegSet};
use ir::IntPredicate;

macro_rules! general {
    ($($name:ident = $number:literal),*) => { $(pub const $name: Reg = Reg::physical($number);)* };
}

general!(RAX = 0, RCX = 1, RDX = 2, RBX = 3, RSP = 4, RBP = 5, RSI = 6, RDI = 7);
general!(R8 = 8, R9 = 9, R10 = 10, R11 = 11, R12 = 12, R13 = 13, R14 = 14, R15 = 15);

pub const fn xmm(number: u8) -> Reg {
    Reg::physical(16 + number)
}

pub const GENERAL: RegSet = RegSet(0xffff).without(RSP);
pub const VECTOR: RegSet = RegSet(0xffff << 16);
pub const WITH_HIGH_BYTE: RegSet = RegSet::of(&[RAX, RCX, RDX, RBX]);

/// A value of up to 32 bits. Moving it clears the upper half of the register.
pub const DWORD: Class = Class { bank: Bank::General, bytes: 4 };
pub const QWORD: Class = Class { bank: Bank::General, bytes: 8 };
/// A float in the low half of a vector register.
pub const SCALAR: Class = Class { bank: Bank::Vector, bytes: 8 };
pub const XMMWORD: Class = Class { bank: Bank::Vector, bytes: 16 };
pub const YMMWORD: Class = Class { bank: Bank::Vector, bytes: 32 };

/// Condition codes, by the number that is added to an opcode.
pub mod cc {
    use super::Cond;

    pub const O: Cond = Cond(0);
    pub const B: Cond = Cond(2);
    pub const AE: Cond = Cond(3);
    pub const E: Cond = Cond(4);
    pub const NE: Cond = Cond(5);
    pub const BE: Cond = Cond(6);
    pub const A: Cond = Cond(7);
    pub const S: Cond = Cond(8);
    pub const P: Cond = Cond(10);
    pub const NP: Cond = Cond(11);
    pub const L: Cond = Cond(12);
    pub const GE: Cond = Cond(13);
    pub const LE: Cond = Cond(14);
    pub const G: Cond = Cond(15);
    /// Equality of floats and its opposite, which each take two tests.
    pub const E_AND_NP: Cond = Cond(16);
    pub const NE_OR_P: Cond = Cond(17);
}

/// The condition that holds after `cmp` when the predicate does.
pub fn condition_of(predicate: IntPredicate) -> Cond {
    [cc::E, cc::NE, cc::A, cc::AE, cc::B, cc::BE, cc::G, cc::GE, cc::L, cc::LE][predicate as usize]
}
