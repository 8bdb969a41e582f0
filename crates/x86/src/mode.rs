//! What differs between x86-64, the same on Windows, and i686, besides the calling conventions and the way in which code finds a global.

use codegen::mir::{Class, Reg, RegSet};
use target::{Architecture, Target};

use crate::inst::{Address, Anchor, FS, GS};
use crate::registers::*;
use crate::table::{self as x86, Row};

pub struct Mode {
    pub architecture: Architecture,
    pub is_windows: bool,
    /// The size of a pointer in bytes, and its class.
    pub word: u8,
    pub pointer: Class,
    pub general: RegSet,
    pub vector: RegSet,
    /// The general registers whose lowest byte has a name.
    pub with_byte: RegSet,
    /// Those that may hold the target of a tail call, the best first.
    pub for_jumps: [Reg; 3],
    /// The one in which a prologue counts the pages that it probes.
    pub for_probes: Reg,
    /// How much below the stack pointer a function may use if it calls nothing.
    pub red_zone: u32,
    /// Where the C library keeps the thread pointer, and the stack protector's secret.
    pub thread_pointer: Address,
    pub secret: Address,
    /// The mark of a place that an indirect branch may go to.
    pub landing: &'static Row,
}

pub static X86_64: Mode = Mode {
    architecture: Architecture::X86_64,
    is_windows: false,
    word: 8,
    pointer: QWORD,
    general: GENERAL,
    vector: VECTOR,
    with_byte: GENERAL,
    for_jumps: [R11, R10, RAX],
    for_probes: R11,
    red_zone: 128,
    thread_pointer: in_segment(FS, 0),
    secret: in_segment(FS, 0x28),
    landing: &x86::ENDBR64,
};

/// Its thread pointer is that of the table of each module's thread-local block.
pub static WINDOWS: Mode = Mode { is_windows: true, red_zone: 0, thread_pointer: in_segment(GS, 0x58), ..X86_64 };

pub static I686: Mode = Mode {
    architecture: Architecture::I686,
    is_windows: false,
    word: 4,
    pointer: DWORD,
    general: RegSet(0xff).without(RSP),
    vector: RegSet(0xff << 16),
    with_byte: WITH_HIGH_BYTE,
    for_jumps: [RAX, RCX, RDX],
    for_probes: RSI,
    red_zone: 0,
    thread_pointer: in_segment(GS, 0),
    secret: in_segment(GS, 0x14),
    landing: &x86::ENDBR32,
};

const fn in_segment(segment: u8, displacement: i32) -> Address {
    Address { segment, ..Address::at(Anchor::Zero, displacement) }
}

impl Mode {
    pub fn of(target: Target) -> &'static Self {
        match target.architecture {
            Architecture::I686 => &I686,
            _ if target.is_windows() => &WINDOWS,
            _ => &X86_64,
        }
    }

    #[inline]
    pub fn is_64(&self) -> bool {
        self.word == 8
    }

    /// A register's number in debug and unwind information.
    pub fn dwarf_number(&self, reg: Reg) -> u8 {
        match (reg.number(), self.is_64()) {
            (number @ ..8, true) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
            (number @ ..16, _) => number,
            (number, true) => number + 1,
            (number, false) => number + 5,
        }
    }
}

impl Default for &'static Mode {
    fn default() -> Self {
        &X86_64
    }
}
