//! x86 instructions in machine IR.
//!
//! The four inputs are `first`, `second`, and the base and index of the memory operand. An instruction that works in
//! place still names its result apart from `first`: the encoder adds a move if they end up in different registers.

use std::fmt;

use codegen::mir::{self, Class, Cond, Mir, Opcode, Overlap, Reg, SlotId};
use emit::RelocationKind;
use ir::{BlockId, GlobalId, Id, Module};

use crate::print;
use crate::table::{self as x86, Form, Row, Traits};

pub type Inst = mir::Inst<Op>;

pub const FIRST: usize = 0;
pub const SECOND: usize = 1;
pub const BASE: usize = 2;
pub const INDEX: usize = 3;

/// All of an instruction but its registers. It is packed so that an instruction fills one cache line.
#[derive(Clone, Copy, PartialEq)]
#[repr(Rust, packed(4))]
pub struct Op {
    pub row: &'static Row,
    pub anchor: Anchor,
    pub displacement: i32,
    /// An instruction that has none may keep something else here: see [`Operands`].
    pub immediate: i32,
    /// The size of the operation, in bytes.
    pub size: u8,
    pub scale: u8,
    /// A segment's prefix byte, or 0.
    pub segment: u8,
    pub cond: Cond,
}

const _: () = assert!(size_of::<Inst>() == 64);

/// What a memory operand is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// The rest take no registers on x86-64. On i686 they are absolute or, with a base, counted from the global offset table.
    Global(GlobalId, RelocationKind),
    Pool,
    /// A block of this function.
    Block(GlobalId),
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub anchor: Anchor,
    pub base: Reg,
    pub index: Reg,
    pub scale: u8,
    pub segment: u8,
    pub displacement: i32,
}

/// The prefixes that count an address from the start of a segment.
pub const FS: u8 = 0x64;
pub const GS: u8 = 0x65;

impl Address {
    pub const fn at(anchor: Anchor, displacement: i32) -> Self {
        Self { anchor, base: Reg::NONE, index: Reg::NONE, scale: 1, segment: 0, displacement }
    }

    pub const fn based(base: Reg, displacement: i32) -> Self {
        Self { base, ..Self::at(Anchor::Zero, displacement) }
    }

    pub const fn indexed(base: Reg, index: Reg, scale: u8) -> Self {
        Self { index, scale, ..Self::based(base, 0) }
    }

    pub const fn slot(slot: SlotId) -> Self {
        Self::at(Anchor::Slot(slot), 0)
    }

    pub const fn plus(self, offset: i32) -> Self {
        Self { displacement: self.displacement + offset, ..self }
    }
}

/// An operand that may be a register or memory.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Reg(Reg),
    Memory(Address),
}

impl From<Reg> for Source {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<Address> for Source {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

/// An instruction with no operands yet. [`Operands`] adds them.
#[inline]
pub fn inst(row: &'static Row, size: u8) -> Inst {
    let (anchor, cond) = (Anchor::None, Cond(0));
    Inst::new(Op { row, anchor, displacement: 0, immediate: 0, size, scale: 1, segment: 0, cond })
}

pub trait Operands: Sized {
    fn def(self, reg: Reg) -> Self;
    fn first(self, source: impl Into<Source>) -> Self;
    fn second(self, source: impl Into<Source>) -> Self;
    /// A further register, for an instruction that has no memory operand.
    fn third(self, reg: Reg) -> Self;
    fn memory(self, address: Address) -> Self;
    fn imm(self, immediate: i32) -> Self;
    fn cond(self, cond: Cond) -> Self;

    // These take the place of an immediate. [`Op`] gives them back.

    /// The bytes of arguments that a return, or the callee of a call, takes off the stack.
    fn popping(self, bytes: u32) -> Self {
        self.imm(bytes as i32)
    }

    /// The block whose address an [`Anchor::Block`] is.
    fn of_block(self, block: BlockId) -> Self {
        self.imm(block.index() as i32)
    }

    /// A second global that a pseudo-instruction names.
    fn symbol(self, symbol: GlobalId) -> Self {
        self.imm(symbol.index() as i32)
    }

    /// The number of a statement of inline assembly.
    fn statement(self, number: usize) -> Self {
        self.imm(number as i32)
    }
}

impl Operands for Inst {
    #[inline]
    fn def(self, def: Reg) -> Self {
        Self { def, ..self }
    }

    #[inline]
    fn first(self, source: impl Into<Source>) -> Self {
        with_source(self, FIRST, source.into())
    }

    #[inline]
    fn second(self, source: impl Into<Source>) -> Self {
        with_source(self, SECOND, source.into())
    }

    #[inline]
    fn third(self, reg: Reg) -> Self {
        with_source(self, BASE, reg.into())
    }

    #[inline]
    fn memory(mut self, Address { anchor, base, index, scale, segment, displacement }: Address) -> Self {
        (self.uses[BASE], self.uses[INDEX]) = (base, index);
        Self { op: Op { anchor, scale, segment, displacement, ..self.op }, ..self }
    }

    #[inline]
    fn imm(self, immediate: i32) -> Self {
        Self { op: Op { immediate, ..self.op }, ..self }
    }

    #[inline]
    fn cond(self, cond: Cond) -> Self {
        Self { op: Op { cond, ..self.op }, ..self }
    }
}

#[inline]
fn with_source(mut inst: Inst, operand: usize, source: Source) -> Inst {
    match source {
        Source::Reg(reg) => inst.uses[operand] = reg,
        Source::Memory(address) => inst = inst.memory(address),
    }
    inst
}

/// Puts a number in a register. At size 4 the upper half is cleared.
pub fn number(def: Reg, size: u8, value: i64) -> Inst {
    let mut inst = inst(&x86::NUMBER, size).def(def).imm(value as i32);
    inst.op.displacement = if size > 4 { (value >> 32) as i32 } else { 0 };
    inst
}

impl Op {
    #[inline]
    pub fn has_memory(&self) -> bool {
        !matches!(self.anchor, Anchor::None)
    }

    #[inline]
    pub fn is(&self, row: &'static Row) -> bool {
        std::ptr::eq(self.row, row)
    }

    pub fn popped(&self) -> u32 {
        self.immediate as u32
    }

    pub fn block(&self) -> BlockId {
        BlockId::new(self.immediate as usize)
    }

    pub fn symbol(&self) -> GlobalId {
        GlobalId::new(self.immediate as usize)
    }

    pub fn statement(&self) -> usize {
        self.immediate as usize
    }

    /// The value of a [`number`].
    pub fn number(&self) -> i64 {
        i64::from(self.displacement) << 32 | i64::from(self.immediate as u32)
    }
}

/// The instruction that calls a function, or the one whose address is in a GOT entry.
pub fn call_row(callee: Anchor) -> &'static Row {
    if let Anchor::Global(_, RelocationKind::Call) = callee { &x86::CALL } else { &x86::CALL_INDIRECT }
}

/// The instructions that move a class of value from and to memory.
pub fn moves(class: Class) -> (&'static Row, &'static Row) {
    match class.bytes {
        _ if class.is_general() => (&x86::MOV, &x86::MOV_STORE),
        ..=8 => (&x86::MOVSD, &x86::MOVSD_STORE),
        _ => (&x86::MOVUPS, &x86::MOVUPS_STORE),
    }
}

/// An arithmetic instruction in its three forms.
pub struct Arithmetic {
    pub load: &'static Row,
    pub store: &'static Row,
    pub immediate: &'static Row,
}

pub static ADD: Arithmetic = Arithmetic { load: &x86::ADD, store: &x86::ADD_STORE, immediate: &x86::ADD_IMM };
pub static SUB: Arithmetic = Arithmetic { load: &x86::SUB, store: &x86::SUB_STORE, immediate: &x86::SUB_IMM };
pub static AND: Arithmetic = Arithmetic { load: &x86::AND, store: &x86::AND_STORE, immediate: &x86::AND_IMM };
pub static OR: Arithmetic = Arithmetic { load: &x86::OR, store: &x86::OR_STORE, immediate: &x86::OR_IMM };
pub static XOR: Arithmetic = Arithmetic { load: &x86::XOR, store: &x86::XOR_STORE, immediate: &x86::XOR_IMM };
pub static CMP: Arithmetic = Arithmetic { load: &x86::CMP, store: &x86::CMP_STORE, immediate: &x86::CMP_IMM };

/// Exchanges the operands of an instruction that commutes.
pub fn commuted(mut inst: Inst) -> Inst {
    inst.uses.swap(FIRST, SECOND);
    inst.cond(inst.op.cond.inverse())
}

impl Opcode for Op {
    #[inline]
    fn copy(to: Reg, from: Reg, class: Class) -> Inst {
        Inst { overlap: Overlap::Copy, ..inst(&x86::COPY, class.bytes).def(to).first(from) }
    }

    #[inline]
    fn spill(slot: SlotId, from: Reg, class: Class) -> Inst {
        inst(moves(class).1, class.bytes).memory(Address::slot(slot)).second(from)
    }

    #[inline]
    fn reload(to: Reg, slot: SlotId, class: Class) -> Inst {
        inst(moves(class).0, class.bytes).def(to).memory(Address::slot(slot))
    }

    fn swap(first: Reg, second: Reg, class: Class) -> Inst {
        Inst { def: first, second_def: second, ..inst(&x86::SWAP, class.bytes).first(first).second(second) }
    }

    fn fold(original: &Inst, reg: Reg, slot: SlotId, class: Class) -> Option<Inst> {
        let (op, [first, second, third, _]) = (original.op, original.uses);
        let (row, defines) = (op.row, original.def == reg);
        if op.is(&x86::COPY) {
            return Some(if defines {
                Self::spill(slot, first, class)
            } else {
                Self::reload(original.def, slot, class)
            });
        }
        let bytes = match row.memory_bytes {
            _ if op.is(&x86::CALL_INDIRECT) => class.bytes,
            0 => op.size,
            bytes => bytes,
        };
        if op.has_memory() || third.is_some() || row.has(Traits::REGISTER_ONLY) || bytes > class.bytes {
            return None;
        }
        let without = |inst: Inst| {
            let clear = |other| if other == reg { Reg::NONE } else { other };
            Inst { def: clear(inst.def), uses: inst.uses.map(clear), ..inst }.memory(Address::slot(slot))
        };
        let as_row = |row| without(Inst { op: Op { row, ..op }, ..*original });
        // Only a write to all of the slot leaves it as the register would be.
        let in_place = if defines { bytes == class.bytes && class.is_general() } else { !original.def.is_some() };
        match row.form {
            _ if op.is(&x86::NUMBER) => {
                let value = if class.bytes > 4 { i32::try_from(op.number()).ok()? } else { op.immediate };
                Some(inst(&x86::MOV_IMM, class.bytes).memory(Address::slot(slot)).imm(value))
            }
            _ if op.is(&x86::TEST) && first == second => Some(as_row(&x86::CMP_IMM).imm(0)),
            Form::Load if second == reg && first != reg && !defines => Some(without(*original)),
            _ if first != reg || second == reg => None,
            Form::Load if row.has(Traits::COMMUTES) && !defines => Some(without(commuted(*original))),
            Form::Load if in_place => [&ADD, &SUB, &AND, &OR, &XOR, &CMP]
                .iter()
                .find(|forms| forms.load == row)
                .map(|forms| as_row(forms.store)),
            Form::Digit(_) if in_place && !row.has(Traits::VEX) => Some(without(*original)),
            _ => None,
        }
    }

    fn write(inst: &Inst, mir: &Mir<Self>, module: Option<&Module>, out: &mut String) -> fmt::Result {
        print::instruction(inst, mir, module, out)
    }

    fn write_register(reg: Reg, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        print::register(reg, out)
    }

    fn condition_name(cond: Cond) -> &'static str {
        print::condition(cond)
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { row, anchor, displacement, immediate, size, .. } = *self;
        write!(out, "{} (size {size}, {anchor:?}{displacement:+}, immediate {immediate})", row.syntax)
    }
}
