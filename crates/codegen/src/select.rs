//! What any instruction selector needs: registers for values, and a place to put instructions.
//!
//! Selection runs backward, from the last block of a reverse post-order to the first. Every use of a value is therefore
//! met before its definition, and a definition that nobody asked a register for is skipped. That is all there is to
//! folding: a user that absorbs an address, a compare or a load simply does not ask.

use std::ops::Range;

use ir::flow::{Cfg, DomTree, LoopForest};
use ir::{Align, BlockId, Flags, Function, Id, IdVec, InstId, Module, Op, OpClass, Value};

use crate::frequency::Frequencies;
use crate::mir::{Block, Class, Exit, Inst, Label, Mir, Reg, Slot, SlotId, VirtualReg, renew, span};
use crate::slots::share_variables;

#[derive(Clone, Copy, Default)]
struct Facts {
    /// Where its users expect the value. Its parts, if it has several, are in the registers that follow.
    reg: Reg,
    /// A bit for each part that has been asked for.
    parts: u32,
    uses: u32,
    /// The place of an `alloca` that is part of the frame.
    slot: Option<SlotId>,
    /// Two instructions of one epoch are in the same block, and see the same memory.
    epoch: u32,
}

/// A value that a phi receives along one edge.
#[derive(Clone, Copy)]
pub struct PhiInput {
    from: BlockId,
    pub to: BlockId,
    pub phi: InstId,
    pub value: Value,
}

pub struct Builder<Op> {
    pub mir: Mir<Op>,
    pub cfg: Cfg,
    /// These two are only computed when optimising.
    pub loops: LoopForest,
    pub frequencies: Frequencies,
    dominators: DomTree,
    /// The reachable blocks of the IR, each after those that dominate it.
    pub order: Vec<BlockId>,
    /// Whether some `alloca` is not part of the frame.
    pub has_dynamic_stack: bool,
    pub indirect_branches: u32,
    facts: IdVec<InstId, Facts>,
    /// Sorted by edge.
    phi_inputs: Vec<PhiInput>,
    phi_inputs_from: IdVec<BlockId, Range<u32>>,
    /// The instruction that code is being made for.
    root: InstId,
    /// Where that code starts, and where each further block in it does.
    group_start: usize,
    group_blocks: Vec<(Label, usize)>,
    /// The block that new instructions go to.
    current: Label,
    /// Where the instructions of the last finished block end.
    finished: u32,
}

impl<Op> Default for Builder<Op> {
    fn default() -> Self {
        Self {
            mir: Mir::default(),
            cfg: Cfg::default(),
            loops: LoopForest::default(),
            frequencies: Frequencies::default(),
            dominators: DomTree::default(),
            order: Vec::new(),
            has_dynamic_stack: false,
            indirect_branches: 0,
            facts: IdVec::default(),
            phi_inputs: Vec::new(),
            phi_inputs_from: IdVec::default(),
            root: InstId::new(0),
            group_start: 0,
            group_blocks: Vec::new(),
            current: Label::new(0),
            finished: 0,
        }
    }
}

/// The label at which a block of the IR starts.
#[inline]
pub fn label(block: BlockId) -> Label {
    Label::new(block.index())
}

/// Before and after.
impl<O> Builder<O> {
    /// Gets ready for a function. Where the stack pointer moves, nothing in the frame is aligned beyond `stack_align`.
    pub fn start(&mut self, module: &Module, f: &Function, optimize: bool, stack_align: Align) {
        self.mir.clear();
        renew(&mut self.mir.insts, f.inst_capacity());
        self.mir.blocks.reset(f.block_capacity(), Block::default());
        self.finished = 0;
        self.group_blocks.clear();
        self.order.clear();
        if optimize {
            self.cfg.compute(f);
            self.dominators.compute(&self.cfg, f.block_capacity());
            self.loops.compute(&self.cfg, &self.dominators, f.block_capacity());
            self.frequencies.compute(module, f, &self.cfg, &self.loops);
            self.order.extend_from_slice(self.loops.order());
            self.order.iter().for_each(|&block| self.mir.blocks[label(block)].frequency = self.frequencies.of(block));
        } else {
            self.cfg.search(f);
            self.order.extend_from_slice(self.cfg.rpo());
        }

        self.survey(module, f);
        self.index_phi_inputs(f);
        for id in f.insts(f.entry()).filter(|_| self.has_dynamic_stack) {
            if let Some(slot) = self.facts[id].slot.take_if(|slot| self.mir.slots[*slot].align > stack_align) {
                self.mir.slots[slot] = Slot { size: 0, align: Align::ONE };
            }
        }
    }

    fn survey(&mut self, module: &Module, f: &Function) {
        self.facts.reset(f.inst_capacity(), Facts::default());
        self.phi_inputs.clear();
        (self.has_dynamic_stack, self.indirect_branches) = (false, 0);
        let mut epoch = 0;
        for &block in &self.order {
            epoch += 1;
            for id in f.insts(block) {
                self.facts[id].epoch = epoch;
                for used in f.operands(id).iter().filter_map(|operand| operand.as_local()) {
                    self.facts[used].uses += 1;
                }
                match f[id].op {
                    Op::Load(access) if !access.is_atomic() && !f[id].flags.contains(Flags::VOLATILE) => {}
                    Op::Phi => {
                        let input = |(value, from)| PhiInput { from, to: block, phi: id, value };
                        self.phi_inputs.extend(f.incoming(id).map(input));
                    }
                    Op::Alloca(ty, align, _) => match module.as_u64(f.operand(id, 0)) {
                        Some(count) if block == f.entry() => {
                            let size = module.types.size_of(ty).saturating_mul(count).max(1);
                            self.facts[id].slot = Some(self.mir.slots.add(Slot { size, align }));
                        }
                        _ => self.has_dynamic_stack = true,
                    },
                    Op::IndirectBr => self.indirect_branches += 1,
                    op => epoch += u32::from(op.class() == OpClass::Memory),
                }
            }
        }
    }

    /// Lets variables with separate lifetimes share their slots.
    pub fn share_slots(&mut self, module: &Module, f: &Function) {
        if self.mir.slots.len() > 1 {
            let hosts = share_variables(module, f, &self.order, |id| self.facts[id].slot, &mut self.mir.slots);
            for id in f.insts(f.entry()).filter(|_| !hosts.is_empty()) {
                let slot = &mut self.facts[id].slot;
                *slot = slot.and_then(|slot| *hosts.at(slot)?).or(*slot);
            }
        }
    }

    fn index_phi_inputs(&mut self, f: &Function) {
        self.phi_inputs_from.reset(f.block_capacity(), 0..0);
        self.phi_inputs.sort_by_key(|input| (input.from.index(), input.to.index()));
        self.phi_inputs.dedup_by_key(|input| (input.from, input.phi));
        let mut start = 0;
        for inputs in self.phi_inputs.chunk_by(|a, b| a.from == b.from) {
            self.phi_inputs_from[inputs[0].from] = start..start + inputs.len() as u32;
            start += inputs.len() as u32;
        }
    }

    pub fn finish(&mut self) {
        self.mir.order.reverse();
        self.mir.reverse();
    }
}

/// Values.
impl<O> Builder<O> {
    #[inline]
    pub fn temp(&mut self, class: Class) -> Reg {
        self.mir.regs.add(VirtualReg { class, merged: false })
    }

    /// A register that more than one block may set.
    pub fn merged_temp(&mut self, class: Class) -> Reg {
        self.mir.regs.add(VirtualReg { class, merged: true })
    }

    /// The register in which a value has been asked for, if it has.
    #[inline]
    pub fn asked(&self, id: InstId) -> Option<Reg> {
        Some(self.facts[id].reg).filter(|reg| reg.is_some())
    }

    /// Asks for a value in `reg`.
    #[inline]
    pub fn ask(&mut self, id: InstId, reg: Reg) -> Reg {
        self.facts[id].reg = reg;
        reg
    }

    /// Asks for one part of a result whose registers have been asked for.
    pub fn ask_part(&mut self, id: InstId, part: usize) -> Reg {
        self.facts[id].parts |= 1 << part.min(31);
        self.facts[id].reg.plus(part)
    }

    pub fn asked_part(&self, id: InstId, part: usize) -> Option<Reg> {
        (self.facts[id].parts >> part.min(31) & 1 != 0).then(|| self.facts[id].reg.plus(part))
    }

    #[inline]
    pub fn slot(&self, alloca: InstId) -> Option<SlotId> {
        self.facts[alloca].slot
    }

    #[inline]
    pub fn use_count(&self, id: InstId) -> u32 {
        self.facts[id].uses
    }

    /// The instruction that code is being made for.
    #[inline]
    pub fn root(&self) -> InstId {
        self.root
    }

    /// Whether memory is the same at the root as it was at `id`, which is then in the same block.
    #[inline]
    pub fn sees_same_memory(&self, id: InstId) -> bool {
        self.facts[id].epoch == self.facts[self.root].epoch
    }

    /// The numbers of the [`Self::phi_input`]s on the edges that leave `from`, or on those among them that reach `to`.
    #[inline]
    pub fn phi_inputs(&self, from: BlockId, to: Option<BlockId>) -> Range<usize> {
        let all = span(&self.phi_inputs_from[from]);
        let Some(to) = to.filter(|_| !all.is_empty()) else { return all };
        let below = |limit| all.start + self.phi_inputs[all.clone()].partition_point(|input| input.to.index() < limit);
        below(to.index())..below(to.index() + 1)
    }

    pub fn phi_input(&self, number: usize) -> PhiInput {
        self.phi_inputs[number]
    }
}

/// Instructions and blocks. The code for one root is pushed in the order in which it runs.
impl<O> Builder<O> {
    /// Starts on a block, at its end.
    #[inline]
    pub fn enter(&mut self, label: Label) {
        self.current = label;
    }

    #[inline]
    pub fn begin_root(&mut self, root: InstId) {
        self.root = root;
        self.group_start = self.mir.insts.len();
    }

    #[inline]
    pub fn push(&mut self, inst: Inst<O>) {
        self.mir.insts.push(Inst { origin: Some(self.root), ..inst });
    }

    pub fn new_label(&mut self, frequency: f32) -> Label {
        self.mir.blocks.add(Block { frequency, ..Block::default() })
    }

    pub fn frequency(&self) -> f32 {
        self.mir.blocks[self.current].frequency
    }

    #[inline]
    pub fn exit(&mut self, exit: Exit) {
        self.mir.blocks[self.current].exit = exit;
    }

    /// Lists the targets of a computed jump.
    pub fn add_targets(&mut self, targets: impl IntoIterator<Item = Label>) -> Range<u32> {
        let start = self.mir.targets.len() as u32;
        self.mir.targets.extend(targets);
        start..self.mir.targets.len() as u32
    }

    /// Goes on in a further block. Only the code for a terminator may.
    pub fn continue_at(&mut self, label: Label) {
        self.group_blocks.push((label, self.mir.insts.len() - self.group_start));
        self.current = label;
    }

    #[inline]
    pub fn end_root(&mut self) {
        self.mir.insts[self.group_start..].reverse();
        while let Some((label, offset)) = self.group_blocks.pop() {
            self.close(label, self.mir.insts.len() - offset);
        }
    }

    /// Ends a block, at its start.
    #[inline]
    pub fn leave(&mut self, label: Label) {
        self.close(label, self.mir.insts.len());
    }

    #[inline]
    fn close(&mut self, label: Label, end: usize) {
        self.mir.blocks[label].insts = self.finished..end as u32;
        self.finished = end as u32;
        self.mir.order.push(label);
    }
}
