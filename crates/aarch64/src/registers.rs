//! The registers, their classes, and the conditions on the flags.

use codegen::mir::{Bank, Class, Cond, Reg, RegSet};
use ir::IntPredicate;

pub const fn x(number: u8) -> Reg {
    Reg::physical(number)
}

pub const fn v(number: u8) -> Reg {
    Reg::physical(32 + number)
}

/// The encoder's own, for an offset or a number that fits no instruction. It holds nothing from one instruction to the next.
pub const SCRATCH: Reg = x(16);
/// It is never allocated either. It holds the target of a tail call, and serves the loops that the encoder writes.
pub const SPARE: Reg = x(17);
/// Apple keeps it for the system.
pub const PLATFORM: Reg = x(18);
pub const FP: Reg = x(29);
pub const LR: Reg = x(30);
/// One number means either of these, as the instruction says. A copy takes it for the stack pointer.
pub const SP: Reg = x(31);
pub const ZERO: Reg = x(31);

/// The registers from `first` to `last`.
pub const fn span(first: Reg, last: Reg) -> RegSet {
    RegSet((u64::MAX >> (63 - last.number())) & (u64::MAX << first.number()))
}

pub const VECTOR: RegSet = span(v(0), v(31));
/// The general registers that hold values.
pub const GENERAL: RegSet = span(x(0), x(28)).without(SCRATCH).without(SPARE);
/// The only ones whose lanes of 16 bits an instruction can multiply by.
pub const LOW_VECTOR: RegSet = span(v(0), v(15));

pub const W: Class = Class { bank: Bank::General, bytes: 4 };
pub const X: Class = Class { bank: Bank::General, bytes: 8 };
/// A float of up to 64 bits. That much of `v8` to `v15` survives a call.
pub const SCALAR: Class = Class { bank: Bank::Vector, bytes: 8 };
pub const QUAD: Class = Class { bank: Bank::Vector, bytes: 16 };

/// A register's number in an instruction. That of no register is zero, so it leaves a field as it is.
#[inline(always)]
pub const fn code(reg: Reg) -> u32 {
    reg.number() as u32 % 32
}

pub fn dwarf_number(reg: Reg) -> u8 {
    if VECTOR.contains(reg) { reg.number() + 32 } else { reg.number() }
}

/// The conditions, by their numbers in an instruction. A branch on a register takes the first two for zero and the rest.
pub mod cc {
    use codegen::mir::Cond;

    pub const EQ: Cond = Cond(0);
    pub const NE: Cond = Cond(1);
    pub const HS: Cond = Cond(2);
    pub const LO: Cond = Cond(3);
    pub const MI: Cond = Cond(4);
    pub const PL: Cond = Cond(5);
    pub const VS: Cond = Cond(6);
    pub const VC: Cond = Cond(7);
    pub const HI: Cond = Cond(8);
    pub const LS: Cond = Cond(9);
    pub const GE: Cond = Cond(10);
    pub const LT: Cond = Cond(11);
    pub const GT: Cond = Cond(12);
    pub const LE: Cond = Cond(13);

    pub const NAMES: [&str; 16] =
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"];

    pub fn named(name: &str) -> Option<Cond> {
        match name {
            "cs" => Some(HS),
            "cc" => Some(LO),
            _ => NAMES.iter().position(|&known| known == name).map(|number| Cond(number as u8)),
        }
    }

    /// Values of N, Z, C and V under which a condition holds.
    pub fn flags_where(cond: Cond) -> u32 {
        match cond {
            EQ | LE => 0b0100,
            HS | HI => 0b0010,
            MI | LT => 0b1000,
            VS => 0b0001,
            _ => 0,
        }
    }
}

#[inline]
pub fn condition_of(predicate: IntPredicate) -> Cond {
    match predicate {
        IntPredicate::Eq => cc::EQ,
        IntPredicate::Ne => cc::NE,
        IntPredicate::Ugt => cc::HI,
        IntPredicate::Uge => cc::HS,
        IntPredicate::Ult => cc::LO,
        IntPredicate::Ule => cc::LS,
        IntPredicate::Sgt => cc::GT,
        IntPredicate::Sge => cc::GE,
        IntPredicate::Slt => cc::LT,
        IntPredicate::Sle => cc::LE,
    }
}
