//! AArch64 instructions in machine IR.
//!
//! An instruction holds its own bits, complete but for its registers and its offset. Its inputs are `first`, `second` and
//! `third`, or else a value to store and the base and index of the memory operand. One that works in place still names its
//! result apart from `first`: the encoder adds a move if they end up in different registers.

use std::fmt;

use codegen::mir::{self, Class, Cond, Mir, Opcode, Overlap, Reg, SlotId};
use emit::RelocationKind;
use ir::{GlobalId, Module};

use crate::print;
use crate::registers::cc;
use crate::table::{self as a64, Row, Shape, Traits, single};

pub type Inst = mir::Inst<Op>;

pub const FIRST: usize = 0;
pub const SECOND: usize = 1;
pub const THIRD: usize = 2;
pub const BASE: usize = 2;
pub const INDEX: usize = 3;

/// All of an instruction but its registers. It is packed so that an instruction fills one cache line.
#[derive(Clone, Copy, PartialEq)]
#[repr(Rust, packed(4))]
pub struct Op {
    pub row: &'static Row,
    /// A pseudo-instruction keeps what it likes here.
    pub bits: u32,
    pub anchor: Anchor,
    pub displacement: i32,
    /// The bytes that it works on, or that it loads or stores.
    pub size: u8,
    /// Whether an access has to stay one of its own, in its place.
    pub is_volatile: bool,
}

const _: () = assert!(size_of::<Inst>() == 64);

/// What a memory operand is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    /// There is no memory operand.
    None,
    /// Only its registers.
    Zero,
    Slot(SlotId),
    /// The arguments that the caller put on the stack.
    Incoming,
    /// Where arguments are put for a call.
    Outgoing,
    /// The linker fills in the instruction's field.
    Global(GlobalId, RelocationKind),
    Pool,
    /// The block of this function whose number is in the instruction's bits.
    Block(GlobalId),
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub anchor: Anchor,
    pub base: Reg,
    /// An address that has this has no displacement.
    pub index: Reg,
    /// The bits that say how the index is extended and scaled.
    pub mode: u32,
    pub displacement: i32,
}

impl Address {
    pub const fn at(anchor: Anchor, displacement: i32) -> Self {
        Self { anchor, base: Reg::NONE, index: Reg::NONE, mode: 0, displacement }
    }

    pub const fn based(base: Reg, displacement: i32) -> Self {
        Self { base, ..Self::at(Anchor::Zero, displacement) }
    }

    pub const fn indexed(base: Reg, index: Reg, mode: u32) -> Self {
        Self { index, mode, ..Self::based(base, 0) }
    }

    pub const fn slot(slot: SlotId) -> Self {
        Self::at(Anchor::Slot(slot), 0)
    }

    pub const fn global(id: GlobalId, kind: RelocationKind) -> Self {
        Self::at(Anchor::Global(id, kind), 0)
    }

    pub const fn plus(self, offset: i32) -> Self {
        Self { displacement: self.displacement + offset, ..self }
    }
}

/// An instruction on scalars, with no operands yet. [`Operands`] adds them.
#[inline(always)]
pub fn inst(row: &'static Row, size: u8) -> Inst {
    shaped(row, Shape::scalar(size))
}

/// The same for any shape.
#[inline(always)]
pub fn shaped(row: &'static Row, shape: Shape) -> Inst {
    let (bits, size) = (row.bits_for(shape), shape.bytes);
    let inst = Inst::new(Op { row, bits, anchor: Anchor::None, displacement: 0, size, is_volatile: false });
    if row.has(Traits::TIED) { Inst { overlap: Overlap::First, ..inst } } else { inst }
}

pub trait Operands: Sized {
    fn def(self, reg: Reg) -> Self;
    fn first(self, reg: Reg) -> Self;
    fn second(self, reg: Reg) -> Self;
    fn third(self, reg: Reg) -> Self;
    fn memory(self, address: Address) -> Self;
    /// Adds fields that are in their places, or the count of a pseudo-instruction.
    fn with(self, bits: u32) -> Self;

    fn cond(self, cond: Cond) -> Self {
        self.with(u32::from(cond.0) << 12)
    }

    /// The two numbers of `ubfm` and its kin.
    fn bitfield(self, rotation: u32, top: u32) -> Self {
        self.with(rotation << 16 | top << 10)
    }
}

impl Operands for Inst {
    #[inline]
    fn def(self, def: Reg) -> Self {
        Self { def, ..self }
    }

    #[inline]
    fn first(mut self, reg: Reg) -> Self {
        self.uses[FIRST] = reg;
        self
    }

    #[inline]
    fn second(mut self, reg: Reg) -> Self {
        self.uses[SECOND] = reg;
        self
    }

    #[inline]
    fn third(mut self, reg: Reg) -> Self {
        self.uses[THIRD] = reg;
        self
    }

    #[inline]
    fn memory(mut self, Address { anchor, base, index, mode, displacement }: Address) -> Self {
        (self.uses[BASE], self.uses[INDEX]) = (base, index);
        if index.is_some() {
            self.op.bits = self.op.bits & !single::SCALED | single::INDEXED | mode;
        }
        Self { op: Op { anchor, displacement, ..self.op }, ..self }
    }

    #[inline]
    fn with(mut self, bits: u32) -> Self {
        self.op.bits |= bits;
        self
    }
}

/// Puts a number in a register. At size 4 the upper half is cleared.
#[inline]
pub fn number(def: Reg, size: u8, value: i64) -> Inst {
    let mut inst = inst(&a64::NUMBER, size).def(def).with(value as u32);
    inst.op.displacement = if size > 4 { (value >> 32) as i32 } else { 0 };
    inst
}

impl Op {
    #[inline]
    pub fn is(&self, row: &'static Row) -> bool {
        std::ptr::eq(self.row, row)
    }

    /// The value of a [`number`].
    pub fn number(&self) -> u64 {
        u64::from(self.displacement as u32) << 32 | u64::from(self.bits)
    }

    pub fn cond(&self) -> Cond {
        Cond((self.bits >> 12 & 0xf) as u8)
    }

    /// Whether all that it does is to compute its result from its inputs and its anchor.
    #[inline]
    pub fn is_pure(&self) -> bool {
        !self.row.has(Traits::LOADS | Traits::STORES | Traits::FLAGS | Traits::TESTS | Traits::EFFECT)
    }
}

/// The instructions that move a class of value from and to memory.
#[inline]
pub fn moves(class: Class) -> (&'static Row, &'static Row) {
    if class.is_general() { (&a64::LDR, &a64::STR) } else { (&a64::LDR_V, &a64::STR_V) }
}

/// A sum or a difference in each of its forms. The last takes the opposite of its immediate.
pub struct Arithmetic {
    pub shifted: &'static Row,
    pub extended: &'static Row,
    pub immediate: &'static Row,
    pub negated: &'static Row,
}

const fn arithmetic([shifted, extended, immediate, negated]: [&'static Row; 4]) -> Arithmetic {
    Arithmetic { shifted, extended, immediate, negated }
}

pub static ADD: Arithmetic = arithmetic([&a64::ADD, &a64::ADD_EXTENDED, &a64::ADD_IMM, &a64::SUB_IMM]);
pub static SUB: Arithmetic = arithmetic([&a64::SUB, &a64::SUB_EXTENDED, &a64::SUB_IMM, &a64::ADD_IMM]);
pub static ADDS: Arithmetic = arithmetic([&a64::ADDS, &a64::ADDS_EXTENDED, &a64::ADDS_IMM, &a64::SUBS_IMM]);
pub static SUBS: Arithmetic = arithmetic([&a64::SUBS, &a64::SUBS_EXTENDED, &a64::SUBS_IMM, &a64::ADDS_IMM]);
pub static CMP: Arithmetic = arithmetic([&a64::CMP, &a64::CMP_EXTENDED, &a64::CMP_IMM, &a64::CMN_IMM]);

impl Arithmetic {
    /// The instruction that takes a number, if that fits one.
    #[inline]
    pub fn with_number(&self, size: u8, number: i64) -> Option<Inst> {
        let (row, magnitude) =
            if number < 0 { (self.negated, number.wrapping_neg()) } else { (self.immediate, number) };
        Some(inst(row, size).with(crate::immediate::addend(magnitude)?))
    }
}

impl Opcode for Op {
    #[inline]
    fn copy(to: Reg, from: Reg, class: Class) -> Inst {
        Inst { overlap: Overlap::Copy, ..inst(&a64::COPY, class.bytes).def(to).first(from) }
    }

    #[inline]
    fn spill(slot: SlotId, from: Reg, class: Class) -> Inst {
        inst(moves(class).1, class.bytes).first(from).memory(Address::slot(slot))
    }

    #[inline]
    fn reload(to: Reg, slot: SlotId, class: Class) -> Inst {
        inst(moves(class).0, class.bytes).def(to).memory(Address::slot(slot))
    }

    fn swap(first: Reg, second: Reg, class: Class) -> Inst {
        Inst { def: first, second_def: second, ..inst(&a64::SWAP, class.bytes).first(first).second(second) }
    }

    fn fold(original: &Inst, reg: Reg, slot: SlotId, class: Class) -> Option<Inst> {
        let (op, from) = (original.op, original.uses[FIRST]);
        if op.is(&a64::NUMBER) && op.number() == 0 {
            return Some(Self::spill(slot, crate::registers::ZERO, class));
        }
        if !op.is(&a64::COPY) {
            return None;
        }
        Some(if original.def == reg { Self::spill(slot, from, class) } else { Self::reload(original.def, slot, class) })
    }

    fn write(inst: &Inst, mir: &Mir<Self>, module: Option<&Module>, out: &mut String) -> fmt::Result {
        print::instruction(inst, mir, module, out)
    }

    fn write_register(reg: Reg, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        print::register(reg, out)
    }

    fn condition_name(cond: Cond) -> &'static str {
        cc::NAMES[usize::from(cond.0)]
    }
}
