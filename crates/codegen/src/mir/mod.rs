//! Machine IR: a back end's instructions, with their register operands laid open to the allocators.
//!
//! An instruction names two results and four inputs at most. Whatever must be in a particular register is copied there
//! or back by an instruction of its own, so a physical register is only ever live for a short stretch of one block.
//! Condition flags never leave their block either, and nothing that an allocator inserts may change them.

mod inst;
mod print;
mod reg;

use std::ops::Range;

use ir::{Align, IdVec};

pub use self::inst::{Cond, Implicit, ImplicitId, Inst, Opcode, Overlap};
pub use self::reg::{Bank, Class, Reg, RegSet, Registers};
use crate::allocate::Home;

ir::id! {
    /// A block of machine instructions.
    pub struct Label;
}

ir::id! {
    /// A part of the stack frame.
    pub struct SlotId;
}

/// Where a value is, once registers are allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Reg(Reg),
    Slot(SlotId),
}

/// Where control goes after a block's instructions.
#[derive(Clone, Debug, Default)]
pub enum Exit {
    /// Nowhere: the last instruction left the function, or is never passed.
    #[default]
    None,
    Jump(Label),
    /// To the first target if the condition holds of the flags, which it does with the given probability.
    Branch(Cond, [Label; 2], f32),
    /// The same for a condition on the inputs of the last instruction, which is the branch itself and has no result.
    BranchOnRegister(Cond, [Label; 2], f32),
    /// To the first target, unless the last call unwinds to the second, with this action of the exception table.
    Invoke([Label; 2], u32),
    /// The last instruction jumps to one of this part of [`Mir::targets`], which has no repeats.
    Computed(Range<u32>),
    /// The last instruction may do the same. Otherwise control goes to the first.
    Assembly(Range<u32>),
}

impl Exit {
    /// `table` is [`Mir::targets`].
    #[inline]
    pub(crate) fn targets_mut<'a>(&'a mut self, table: &'a mut [Label]) -> &'a mut [Label] {
        match self {
            Self::None => &mut [],
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets, _) | Self::BranchOnRegister(_, targets, _) | Self::Invoke(targets, _) => targets,
            Self::Computed(range) | Self::Assembly(range) => &mut table[span(range)],
        }
    }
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
    /// Whether it ends in a computed goto, which unlike a jump through a table may be copied.
    pub is_dispatch: bool,
    /// For the single-pass allocator, which only asks whether there is more than one.
    pub edges_in: u32,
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
    /// For the single-pass allocator.
    pub(crate) home: Home,
}

impl VirtualReg {
    #[inline]
    pub fn new(class: Class) -> Self {
        Self { class, ..Self::default() }
    }

    pub fn merged(class: Class) -> Self {
        Self { merged: true, ..Self::new(class) }
    }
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
    pub implicits: IdVec<ImplicitId, Implicit>,
    /// How much is left of a register that an instruction [truncates](Implicit::truncates).
    pub kept_bytes: u8,
}

impl<Op> Default for Mir<Op> {
    fn default() -> Self {
        let (blocks, regs, slots, implicits) = Default::default();
        Self {
            insts: Vec::new(),
            blocks,
            order: Vec::new(),
            targets: Vec::new(),
            regs,
            slots,
            implicits,
            kept_bytes: 0,
        }
    }
}

impl<Op> Mir<Op> {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.blocks.clear();
        self.order.clear();
        self.targets.clear();
        // The entries for physical registers are never written.
        self.regs.resize(Reg::FIRST_VIRTUAL, VirtualReg::default());
        self.slots.clear();
        self.implicits.clear();
    }

    #[inline]
    pub fn implicit(&self, inst: &Inst<Op>) -> Implicit {
        inst.implicit.map_or(Implicit::NONE, |id| self.implicits[id])
    }

    /// The physical registers that an instruction overwrites, whether it names them or not.
    #[inline]
    pub fn written_by(&self, inst: &Inst<Op>) -> RegSet {
        self.implicit(inst).writes.with(inst.def).with(inst.second_def)
    }

    /// The physical registers that allocated code reads or writes. What a callee overwrites does not count.
    pub fn registers_used(&self, is_call: impl Fn(&Inst<Op>) -> bool) -> RegSet {
        let used_by = |inst: &Inst<Op>| {
            let Implicit { reads, writes, .. } = self.implicit(inst);
            let named: RegSet = inst.uses.into_iter().chain([inst.def]).collect();
            named | reads | if is_call(inst) { RegSet::EMPTY } else { writes }
        };
        self.order.iter().flat_map(|&label| self.insts_of(label)).fold(RegSet::EMPTY, |used, inst| used | used_by(inst))
    }

    /// Whether the value of a virtual register is lost where the register that holds it is truncated.
    #[inline]
    pub fn is_wide(&self, reg: Reg) -> bool {
        self.regs[reg].class.bytes > self.kept_bytes
    }

    #[inline]
    pub(crate) fn are_same(&self, a: &Inst<Op>, b: &Inst<Op>) -> bool
    where
        Op: PartialEq,
    {
        (a.def, a.second_def, a.uses, a.overlap) == (b.def, b.second_def, b.uses, b.overlap)
            && a.op == b.op
            && self.implicit(a) == self.implicit(b)
    }

    /// Puts each new block in the order, after the one that has the given position.
    pub(crate) fn insert_blocks(&mut self, added: Vec<(u32, Label)>) {
        if !added.is_empty() {
            let mut all: Vec<_> = (0..).zip(self.order.drain(..)).chain(added).collect();
            all.sort_by_key(|&(position, _)| position);
            self.order.extend(all.into_iter().map(|(_, label)| label));
        }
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
            Exit::Branch(_, targets, _) | Exit::BranchOnRegister(_, targets, _) | Exit::Invoke(targets, _) => targets,
            Exit::Computed(range) | Exit::Assembly(range) => &self.targets[span(range)],
        }
    }

    pub fn successors_mut(&mut self, label: Label) -> &mut [Label] {
        self.blocks[label].exit.targets_mut(&mut self.targets)
    }

    pub(crate) fn count_edges_from(&mut self, label: Label) {
        for edge in 0..self.successors(label).len() {
            let target = self.successors(label)[edge];
            self.blocks[target].edges_in += 1;
        }
    }

    /// How often control leaves a block by its edge number `edge`.
    pub fn edge_frequency(&self, label: Label, edge: usize) -> f32 {
        let block = &self.blocks[label];
        match block.exit {
            Exit::Branch(_, _, taken) | Exit::BranchOnRegister(_, _, taken) => {
                block.frequency * if edge == 0 { taken } else { 1.0 - taken }
            }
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

#[inline]
pub(crate) fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
