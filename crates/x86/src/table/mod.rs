//! The instruction table. A row gives an instruction's syntax and opcode as Intel's manual does, and says how it treats
//! its operands. The strings are parsed while coldcast is compiled.
//!
//! Where the syntax gives no size (`r`, `r/m`, `m`, `xmm/m`), the instruction's own size holds.

mod float;
mod fused;
mod integer;
mod special;
mod vector;
mod written;

use codegen::mir::{Implicit, Reg, RegSet};

pub use self::float::*;
pub use self::fused::*;
pub use self::integer::*;
pub use self::special::*;
pub use self::vector::*;

/// Every row that stands for one machine instruction, and that the compiler may choose.
pub fn all() -> impl Iterator<Item = &'static Row> {
    [INTEGER_ROWS, FLOAT_ROWS, FUSED_ROWS, VECTOR_ROWS, SPECIAL_ROWS].into_iter().flatten().copied()
}

/// Every row whose syntax, in assembly, means what the row does.
pub fn spelled() -> impl Iterator<Item = &'static Row> {
    // These leave out a prefix or an operand, or are named the other way round in AT&T syntax.
    let abridged = [&REP_MOVSB, &REP_STOSB, &FUCOMIP, &FSTP, &FSUBP, &FDIVP, &CALL, &JMP];
    all().filter(move |row| !row.has(Traits::LOCK) && !abridged.contains(row)).chain(written::WRITTEN_ROWS)
}

#[derive(Debug)]
pub struct Row {
    pub syntax: &'static str,
    pub form: Form,
    pub traits: Traits,
    /// 0x66, 0xf2, 0xf3 or 0.
    pub prefix: u8,
    /// 0 for a one-byte opcode, then 1, 2 and 3 for those after `0F`, `0F 38` and `0F 3A`.
    pub map: u8,
    pub opcode: u8,
    pub immediate: Immediate,
    /// The size of the memory operand, or 0 if it is the instruction's.
    pub memory_bytes: u8,
    pub implicit: Implicit,
}

/// Where an instruction's result, `first` and `second` go in its encoding. Memory can stand in for the r/m operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The result, or else `first`, is the register operand. `second` is the r/m operand.
    Load,
    /// `second`, or else the result, is the register operand. The result, or else `first`, is the r/m operand.
    Store,
    /// The register field holds more of the opcode. The result, or else `first`, is the r/m operand.
    Digit(u8),
    /// The result, or else `first`, is added to the opcode.
    InOpcode,
    /// No operand is encoded. There may be a further byte of opcode.
    Plain(Option<u8>),
    /// The opcode is followed by the distance to the anchor.
    Relative,
    /// Not one instruction, or not always the same one.
    Pseudo(Pseudo),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pseudo {
    Copy,
    Swap,
    /// The immediate is the low half of the number, and the displacement its high half.
    Number,
    Zero,
    /// `cmov` for vector registers.
    MoveIf,
    /// Takes `first` bytes from the stack, aligned as the immediate says.
    Allocate,
    Return,
    /// Leaves the frame, moves the stack pointer by the immediate, and jumps as a call would.
    TailCall,
    /// The prologue of a funclet, and an epilogue. That of a handler has the block for its parent to go on at.
    EnterFunclet,
    LeaveFunclet,
    /// On Windows, the stack pointer as the prologue left it, by which the unwinder knows a frame.
    FrameBase,
    /// Calls the anchor if the condition holds. It does not return.
    FailIf,
    /// These two work on the [`Halves`](crate::abi::Halves) whose numbers are the immediate's two bytes.
    JoinHalves,
    SplitHalves,
    /// The sequences that a linker recognises for finding thread-local storage. Its symbol is the routine.
    ThreadLocal,
    /// Finds the global offset table, on i686. Its symbol is that table.
    FindGot,
    /// As many bytes of `nop`s as the immediate says, which a runtime may replace with a call.
    Room,
    /// A statement of inline assembly.
    Assembly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    Byte,
    /// As wide as the operation, up to 32 bits.
    Full,
    /// A byte that names the third register.
    Register,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// The size picks 16, 32 or 64 bits.
        const SIZED = 1 << 0;
        /// Clearing the opcode's lowest bit gives an 8-bit form.
        const BYTE = 1 << 1;
        /// Setting the opcode's second bit gives a form whose immediate is one signed byte.
        const SHORT = 1 << 2;
        /// It works in place on `first`. Under VEX, `first` is an operand of its own.
        const TIED = 1 << 3;
        /// `first` and `second` may be exchanged, if any condition is inverted too.
        const COMMUTES = 1 << 4;
        /// It leaves nothing of the condition flags that were set before it.
        const FLAGS = 1 << 5;
        /// It reads the condition flags.
        const TESTS = 1 << 6;
        /// It is encoded with VEX in a function that has AVX, where size 32 picks the 256-bit form.
        const SSE = 1 << 7;
        /// It is always encoded with VEX.
        const VEX = 1 << 8;
        /// With memory for its r/m operand it does something else, or does not exist.
        const REGISTER_ONLY = 1 << 9;
        const CALLS = 1 << 10;
        /// It works in place even under VEX, whose own operand is `second`. The r/m operand is a third register.
        const ACCUMULATES = 1 << 11;
        /// The rest come from the opcode: `W`, `F0` and `+cc`.
        const WIDE = 1 << 12;
        const LOCK = 1 << 13;
        const CONDITIONAL = 1 << 14;
        /// It reads or writes a register that it does not name.
        const IMPLICIT = 1 << 15;
        /// Unless it is written with VEX, it has no prefix but REX, and an opcode of one byte or two.
        const PLAIN = 1 << 16;
        /// It has an opcode of one byte, and moves a register from or to memory, or takes the memory's address.
        const MOVES = 1 << 17;
    }
}

/// Declares rows as `NAME = "syntax", "opcode", [TRAIT | TRAIT], reads [..], writes [..];`, and a list of them.
macro_rules! rows {
    ($list:ident; $(
        $(#[$doc:meta])*
        $name:ident = $syntax:literal, $opcode:literal $(, [$($traits:ident)|*])?
        $(, reads [$($reads:expr),*])? $(, writes [$($writes:expr),*])?;
    )*) => {
        $($(#[$doc])* pub static $name: super::Row = super::Row::parse(
            $syntax,
            $opcode,
            super::Traits::empty()$($(.union(super::Traits::$traits))*)?,
            &[$($($reads),*)?],
            &[$($($writes),*)?],
        );)*

        pub static $list: &[&super::Row] = &[$(&$name),*];
    };
}
use rows;

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Row {
    #[inline]
    pub const fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether a register as its r/m operand is a byte, whatever the instruction's size.
    #[inline]
    pub fn names_byte_register(&self) -> bool {
        self.memory_bytes == 1 && !self.has(Traits::SSE.union(Traits::VEX))
    }

    pub fn is_x87(&self) -> bool {
        self.map == 0 && (0xd8..=0xdf).contains(&self.opcode)
    }

    pub fn mnemonic(&self) -> &'static str {
        self.syntax.split(' ').next().unwrap_or_default()
    }

    pub fn operand_kinds(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.syntax.split([' ', ',']).filter(|kind| !kind.is_empty()).skip(1)
    }

    /// Whether there is a 256-bit form, in which each `xmm` with no stated size is a `ymm`.
    pub fn has_wide_form(&self) -> bool {
        const NARROW: &str = "movd movq movhps insertps extractps aesimc aeskeygenassist phminposuw dppd maskmovdqu cvtpd2ps cvtpd2dq \
            cvttpd2dq pcmpestri pcmpestrm pcmpistri pcmpistrm";
        let name = self.mnemonic();
        let is_scalar = ["ss", "sd", "si"].iter().any(|end| name.ends_with(end)) && !name.starts_with('p');
        let is_lane = name.starts_with("pinsr") || name.starts_with("pextr");
        !is_scalar && !is_lane && !NARROW.split(' ').any(|narrow| narrow == name)
    }

    const fn pseudo(syntax: &'static str, pseudo: Pseudo, traits: Traits) -> Self {
        Self { form: Form::Pseudo(pseudo), ..Self::parse(syntax, "00", traits, &[], &[]) }
    }

    const fn parse(syntax: &'static str, opcode: &str, traits: Traits, reads: &[Reg], writes: &[Reg]) -> Self {
        let implicit = Implicit::new(RegSet::of(reads), RegSet::of(writes));
        let traits = if reads.is_empty() && writes.is_empty() { traits } else { traits.union(Traits::IMPLICIT) };
        let (memory_first, memory_bytes) = memory_operand(syntax.as_bytes());
        let (form, immediate) = (Form::Plain(None), Immediate::None);
        let mut row = Self { syntax, form, traits, prefix: 0, map: 0, opcode: 0, immediate, memory_bytes, implicit };
        let (mut rest, mut has_opcode) = (opcode.as_bytes(), false);
        while !rest.is_empty() {
            let word;
            (word, rest) = split(rest, b' ');
            match *word {
                [b'W'] => row.traits = row.traits.union(Traits::WIDE),
                [b'+', b'c', b'c'] => row.traits = row.traits.union(Traits::CONDITIONAL).union(Traits::TESTS),
                [b'+', b'r'] => row.form = Form::InOpcode,
                [b'/', b'r'] => row.form = if memory_first { Form::Store } else { Form::Load },
                [b'/', digit] => row.form = Form::Digit(digit - b'0'),
                [b'c', b'd'] => row.form = Form::Relative,
                [b'i', b'b'] => row.immediate = Immediate::Byte,
                [b'i', b's', b'4'] => row.immediate = Immediate::Register,
                [b'i', b'z'] => row.immediate = Immediate::Full,
                _ => match (number(word, 16) as u8, row.map) {
                    (byte, _) if has_opcode => row.form = Form::Plain(Some(byte)),
                    (0xf0, 0) => row.traits = row.traits.union(Traits::LOCK),
                    (byte @ (0x66 | 0xf2 | 0xf3), 0) => row.prefix = byte,
                    (0x0f, 0) => row.map = 1,
                    (0x38, 1) => row.map = 2,
                    (0x3a, 1) => row.map = 3,
                    (byte, _) => (row.opcode, has_opcode) = (byte, true),
                },
            }
        }
        if row.prefix == 0 && row.map <= 1 && !row.has(Traits::LOCK.union(Traits::VEX)) {
            row.traits = row.traits.union(Traits::PLAIN);
        }
        row
    }
}

/// Whether the operand that may be memory comes first, and its stated size in bytes.
const fn memory_operand(syntax: &[u8]) -> (bool, u8) {
    let (mut rest, mut first) = (split(syntax, b' ').1, true);
    while !rest.is_empty() {
        let operand;
        (operand, rest) = split(rest, b',');
        let (register, memory) = split(operand.trim_ascii(), b'/');
        if let [b'm', bits @ ..] = if memory.is_empty() { register } else { memory } {
            return (first, if bits.is_empty() { 0 } else { (number(bits, 10) / 8) as u8 });
        }
        first = false;
    }
    (false, 0)
}

/// What comes before and after the first `separator`.
const fn split(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    let mut end = 0;
    while end < text.len() && text[end] != separator {
        end += 1;
    }
    match text.split_at(end) {
        (before, [_, after @ ..] | after) => (before, after),
    }
}

const fn number(digits: &[u8], radix: u32) -> u32 {
    if let Ok(digits) = str::from_utf8(digits)
        && let Ok(number) = u32::from_str_radix(digits, radix)
    {
        return number;
    }
    panic!("a row has a word that means nothing")
}

pub static COPY: Row = Row::pseudo("copy", Pseudo::Copy, Traits::empty());
pub static SWAP: Row = Row::pseudo("swap", Pseudo::Swap, Traits::empty());
pub static NUMBER: Row = Row::pseudo("number", Pseudo::Number, Traits::empty());
pub static ZERO: Row = Row::pseudo("zero", Pseudo::Zero, Traits::empty());
pub static MOVE_IF: Row = Row::pseudo("move-if", Pseudo::MoveIf, Traits::TESTS);
pub static ALLOCATE: Row = Row::pseudo("allocate", Pseudo::Allocate, Traits::FLAGS);
pub static JOIN_HALVES: Row = Row::pseudo("join-halves", Pseudo::JoinHalves, Traits::empty());
pub static SPLIT_HALVES: Row = Row::pseudo("split-halves", Pseudo::SplitHalves, Traits::empty());
pub static RETURN: Row = Row::pseudo("return", Pseudo::Return, Traits::FLAGS);
pub static TAIL_CALL: Row = Row::pseudo("tail-call", Pseudo::TailCall, Traits::FLAGS);
pub static ENTER_FUNCLET: Row = Row::pseudo("enter-funclet", Pseudo::EnterFunclet, Traits::FLAGS);
pub static LEAVE_FUNCLET: Row = Row::pseudo("leave-funclet", Pseudo::LeaveFunclet, Traits::FLAGS);
pub static FRAME_BASE: Row = Row::pseudo("frame-base", Pseudo::FrameBase, Traits::empty());
pub static FAIL_IF: Row = Row::pseudo("fail-if", Pseudo::FailIf, Traits::TESTS);
pub static ROOM: Row = Row::pseudo("room", Pseudo::Room, Traits::FLAGS);
pub static ASSEMBLY: Row = Row::pseudo("assembly", Pseudo::Assembly, Traits::FLAGS);
pub static THREAD_LOCAL: Row = Row::pseudo("thread-local", Pseudo::ThreadLocal, Traits::FLAGS);
pub static FIND_GOT: Row = Row::pseudo("find-got", Pseudo::FindGot, Traits::FLAGS);
