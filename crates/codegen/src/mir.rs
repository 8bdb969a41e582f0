//! Machine IR: a target's instructions, with their register operands laid open to the allocators.
//!
//! An instruction names one result and four inputs at most. Whatever must be in a particular register is copied there
//! or back by an instruction of its own, so a physical register is only ever live for a short stretch of one block.
//! Condition flags never leave their block either, and nothing that an allocator inserts may change them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

use ir::{Align, IdVec, InstId};

ir::id! {
    /// A block of machine instructions.
    pub struct Label;
}

ir::id! {
    /// A part of the stack frame.
    pub struct SlotId;
}

/// A physical register, a virtual one, or none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(u32);

impl Reg {
    pub const NONE: Self = Self(RegSet::CAPACITY as u32);
    pub(crate) const FIRST_VIRTUAL: usize = RegSet::CAPACITY + 1;

    pub const fn physical(number: u8) -> Self {
        Self(number as u32)
    }

    #[inline]
    pub const fn is_physical(self) -> bool {
        self.0 < Self::NONE.0
    }

    #[inline]
    pub const fn is_virtual(self) -> bool {
        self.0 > Self::NONE.0
    }

    #[inline]
    pub const fn is_some(self) -> bool {
        self.0 != Self::NONE.0
    }

    /// The register that was made this many after this one.
    #[inline]
    pub const fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }

    /// The number of a physical register.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 as u8
    }
}

impl ir::Id for Reg {
    #[inline]
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl Default for Reg {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NONE => write!(out, "_"),
            Self(number) => write!(out, "{}{number}", if self.is_physical() { 'p' } else { 'v' }),
        }
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u32);

impl RegSet {
    pub const CAPACITY: usize = 32;
    pub const EMPTY: Self = Self(0);

    pub const fn of(mut regs: &[Reg]) -> Self {
        let mut set = Self::EMPTY;
        while let [first, rest @ ..] = regs {
            (set, regs) = (set.with(*first), rest);
        }
        set
    }

    /// Adding a register that is not physical changes nothing.
    #[inline]
    pub const fn with(self, reg: Reg) -> Self {
        if reg.is_physical() { Self(self.0 | 1 << reg.0) } else { self }
    }

    #[inline]
    pub const fn without(self, reg: Reg) -> Self {
        Self(self.0 & !Self::EMPTY.with(reg).0)
    }

    #[inline]
    pub const fn contains(self, reg: Reg) -> bool {
        self.0 & Self::EMPTY.with(reg).0 != 0
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// The member with the lowest number.
    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros()))
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl BitOr for RegSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// The kind of register that a value needs, and how many of its bytes have to survive a move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Class {
    /// An index into [`Registers::banks`].
    pub bank: u8,
    pub bytes: u8,
}

/// The registers that one function may use.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub banks: [RegSet; 2],
    /// Those that the function has to save before it uses them.
    pub preserved: RegSet,
    /// Those that may stand for an operand in [`Inst::narrow`].
    pub narrow: RegSet,
}

/// Which inputs may be in the register that the result goes to, or in one that the instruction overwrites.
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
    pub uses: [Reg; 4],
    /// The physical registers that it reads and writes without naming them.
    pub reads: RegSet,
    pub writes: RegSet,
    pub overlap: Overlap,
    /// A bit for each input, and then one for the result, that only some registers of its bank will do for.
    pub narrow: u8,
    /// The instruction of the IR that it was made for.
    pub origin: Option<InstId>,
    /// How [`crate::trace`] knows it again after allocation. It is 0 in a new instruction, and must decide nothing.
    pub tag: u16,
}

impl<Op> Inst<Op> {
    /// The bit of [`Self::narrow`] for the result.
    pub const NARROW_DEF: u8 = 1 << 4;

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

/// What the allocators need from a target. None of these instructions may change the condition flags.
pub trait Target: Copy + fmt::Debug {
    fn copy(to: Reg, from: Reg, class: Class) -> Inst<Self>;
    fn spill(slot: SlotId, from: Reg, class: Class) -> Inst<Self>;
    fn reload(to: Reg, slot: SlotId, class: Class) -> Inst<Self>;
    fn swap(first: Reg, second: Reg, class: Class) -> Inst<Self>;

    /// The same instruction with `reg` kept in `slot` wherever it is named, if there is one.
    fn fold(inst: &Inst<Self>, reg: Reg, slot: SlotId, class: Class) -> Option<Inst<Self>>;
}

/// A target's number for a condition on the flags. Flipping the lowest bit gives the opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl Cond {
    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// Where control goes after a block's instructions.
#[derive(Clone, Debug, Default)]
pub enum Exit {
    /// Nowhere: the last instruction left the function, or is never passed.
    #[default]
    None,
    Jump(Label),
    /// To the first target if the condition holds, which it does with the given probability.
    Branch(Cond, [Label; 2], f32),
    /// To the first target, unless the last call unwinds to the second.
    Invoke([Label; 2]),
    /// The last instruction jumps to one of this part of [`Mir::targets`], which has no repeats.
    Computed(Range<u32>),
    /// The last instruction may do the same. Otherwise control goes to the first.
    Assembly(Range<u32>),
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Its part of [`Mir::insts`].
    pub insts: Range<u32>,
    pub exit: Exit,
    /// How often it runs for each call of the function.
    pub frequency: f32,
    /// Whether its address is kept somewhere that [`Mir::successors_mut`] does not reach.
    pub pinned: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub size: u64,
    pub align: Align,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct VirtualReg {
    pub class: Class,
    /// Whether it is set in more than one block, as the register for a phi is.
    pub merged: bool,
}

#[derive(Clone)]
pub struct Mir<Op> {
    pub insts: Vec<Inst<Op>>,
    pub blocks: IdVec<Label, Block>,
    /// The blocks that belong to the function. Until layout, each comes after those that dominate it.
    pub order: Vec<Label>,
    pub targets: Vec<Label>,
    pub regs: IdVec<Reg, VirtualReg>,
    pub slots: IdVec<SlotId, Slot>,
}

impl<Op> Default for Mir<Op> {
    fn default() -> Self {
        let (blocks, regs, slots) = Default::default();
        Self { insts: Vec::new(), blocks, order: Vec::new(), targets: Vec::new(), regs, slots }
    }
}

impl<Op> Mir<Op> {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.blocks.clear();
        self.order.clear();
        self.targets.clear();
        self.regs.reset(Reg::FIRST_VIRTUAL, VirtualReg::default());
        self.slots.clear();
    }

    #[inline]
    pub fn insts_of(&self, label: Label) -> &[Inst<Op>] {
        &self.insts[span(&self.blocks[label].insts)]
    }

    #[inline]
    pub fn successors(&self, label: Label) -> &[Label] {
        match &self.blocks[label].exit {
            Exit::None => &[],
            Exit::Jump(target) => std::slice::from_ref(target),
            Exit::Branch(_, targets, _) | Exit::Invoke(targets) => targets,
            Exit::Computed(range) | Exit::Assembly(range) => &self.targets[span(range)],
        }
    }

    pub fn successors_mut(&mut self, label: Label) -> &mut [Label] {
        match &mut self.blocks[label].exit {
            Exit::None => &mut [],
            Exit::Jump(target) => std::slice::from_mut(target),
            Exit::Branch(_, targets, _) | Exit::Invoke(targets) => targets,
            Exit::Computed(range) | Exit::Assembly(range) => &mut self.targets[span(range)],
        }
    }

    /// How often control leaves a block by its edge number `edge`.
    pub fn edge_frequency(&self, label: Label, edge: usize) -> f32 {
        let block = &self.blocks[label];
        match block.exit {
            Exit::Branch(_, _, taken) => block.frequency * if edge == 0 { taken } else { 1.0 - taken },
            _ => block.frequency.min(self.blocks[self.successors(label)[edge]].frequency),
        }
    }

    /// A slot that can hold a register of this class.
    pub fn add_spill_slot(&mut self, class: Class) -> SlotId {
        // Registers that are wider than the stack's own alignment are moved by instructions that do not need any.
        self.slots.add(Slot { size: class.bytes.into(), align: Align::covering(class.bytes.min(16).into()) })
    }

    /// Turns instructions and blocks that were added last one first the right way round.
    pub(crate) fn reverse(&mut self) {
        self.insts.reverse();
        let total = self.insts.len() as u32;
        for &label in &self.order {
            let insts = &mut self.blocks[label].insts;
            *insts = total - insts.end..total - insts.start;
        }
    }
}

/// Empties a buffer and gives it room, without the copying that growing it would take.
#[inline]
pub(crate) fn renew<T>(buffer: &mut Vec<T>, room: usize) {
    if buffer.capacity() < room {
        *buffer = Vec::new();
        buffer.reserve(room + room / 4);
    }
    buffer.clear();
}

#[inline]
pub(crate) fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl<Op: fmt::Debug> fmt::Debug for Mir<Op> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &label in &self.order {
            writeln!(out, "{label:?}: frequency {}", self.blocks[label].frequency)?;
            for inst in self.insts_of(label) {
                writeln!(out, "  {:?} = {:?} {:?}", inst.def, inst.op, inst.uses)?;
            }
            writeln!(out, "  {:?}", self.blocks[label].exit)?;
        }
        Ok(())
    }
}
