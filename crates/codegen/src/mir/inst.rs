//! One instruction, as an allocator sees it.

use std::fmt;

use ir::InstId;

use super::{Class, Mir, Reg, RegSet, SlotId};

ir::id! {
    /// An entry of [`Mir::implicits`].
    pub struct ImplicitId;
}

/// The physical registers that an instruction uses without naming them. Few instructions have any, so these are kept apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Implicit {
    pub reads: RegSet,
    pub writes: RegSet,
    /// Those of which only the lowest [`Mir::kept_bytes`] survive, as in a call that preserves half of a vector register.
    pub truncates: RegSet,
}

impl Implicit {
    pub const NONE: Self = Self::new(RegSet::EMPTY, RegSet::EMPTY);

    pub const fn new(reads: RegSet, writes: RegSet) -> Self {
        Self { reads, writes, truncates: RegSet::EMPTY }
    }

    pub const fn reading(reads: RegSet) -> Self {
        Self::new(reads, RegSet::EMPTY)
    }

    pub const fn writing(writes: RegSet) -> Self {
        Self::new(RegSet::EMPTY, writes)
    }
}

/// Which inputs may be in the register that a result goes to, or in one that the instruction overwrites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Any,
    /// Any, and the instruction only copies its first input.
    Copy,
    /// The first, which saves a move: the instruction works in place.
    First,
    /// Either of the first two, which may be exchanged.
    Either,
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst<Op> {
    pub op: Op,
    pub def: Reg,
    /// A further result, as of a load of two registers. It never shares a register with the first.
    pub second_def: Reg,
    pub uses: [Reg; 4],
    pub implicit: Option<ImplicitId>,
    pub overlap: Overlap,
    /// A bit for each input, and then one for the first result, that only some registers of its bank will do for.
    pub narrow: u8,
    /// The instruction of the IR that it was made for.
    pub origin: Option<InstId>,
    /// How [`crate::trace`] knows it again after allocation. It is 0 in a new instruction, and must decide nothing.
    pub tag: u16,
}

impl<Op> Inst<Op> {
    /// The bit of [`Self::narrow`] for the result.
    pub const NARROW_DEF: u8 = 1 << 4;

    /// An instruction with no operands yet.
    #[inline]
    pub const fn new(op: Op) -> Self {
        let (none, overlap) = (Reg::NONE, Overlap::Any);
        Self {
            op,
            def: none,
            second_def: none,
            uses: [none; 4],
            implicit: None,
            overlap,
            narrow: 0,
            origin: None,
            tag: 0,
        }
    }

    /// Replaces each register that it names.
    #[inline]
    pub fn rename(&mut self, mut rename: impl FnMut(Reg) -> Reg) {
        self.def = rename(self.def);
        if self.second_def.is_some() {
            self.second_def = rename(self.second_def);
        }
        self.uses = self.uses.map(rename);
    }

    /// Whether a register is one of the operands in [`Self::narrow`].
    #[inline]
    pub fn narrows(&self, reg: Reg) -> bool {
        let is_it = |(bit, &operand): (usize, &Reg)| self.narrow >> bit & 1 != 0 && operand == reg;
        self.narrow != 0 && self.uses.iter().chain([&self.def]).enumerate().any(is_it)
    }

    /// Whether an input is still needed once the instruction has begun to write.
    #[inline]
    pub fn reads_late(&self, operand: usize) -> bool {
        match self.overlap {
            Overlap::Any | Overlap::Copy => false,
            Overlap::First => self.uses[operand] != self.uses[0],
            Overlap::Either => operand > 1 && self.uses[operand] != self.uses[0],
            Overlap::None => true,
        }
    }
}

/// All of a back end's instruction but its registers. None of those that an allocator makes may change the condition flags.
pub trait Opcode: Copy + PartialEq {
    fn copy(to: Reg, from: Reg, class: Class) -> Inst<Self>;
    fn spill(slot: SlotId, from: Reg, class: Class) -> Inst<Self>;
    fn reload(to: Reg, slot: SlotId, class: Class) -> Inst<Self>;
    /// It has both registers as its results.
    fn swap(first: Reg, second: Reg, class: Class) -> Inst<Self>;

    /// The same instruction with `reg` kept in `slot` wherever it is named, if there is one.
    fn fold(inst: &Inst<Self>, reg: Reg, slot: SlotId, class: Class) -> Option<Inst<Self>>;

    /// The mnemonic and the inputs, for [`Mir::print`].
    fn write(inst: &Inst<Self>, mir: &Mir<Self>, module: Option<&ir::Module>, out: &mut String) -> fmt::Result;
    fn write_register(reg: Reg, out: &mut fmt::Formatter<'_>) -> fmt::Result;
    fn condition_name(cond: Cond) -> &'static str;
}

/// A back end's number for a condition. Flipping the lowest bit gives the opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl Cond {
    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}
