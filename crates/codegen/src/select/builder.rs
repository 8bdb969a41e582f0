//! The state of a selection: what is known of each value, the instructions so far, and what is left for later stages.

use std::ops::Range;

use ir::flow::{Cfg, DomTree, LoopForest};
use ir::{Align, AttrKind, AttrSet, BlockId, Effects, Flags, Function, Id, IdVec, InstId, Module, Op, OpClass, Value};
use legalize::Entry;

use super::Arguments;
use crate::exceptions::Exceptions;
use crate::frame::{Needs, STACK_ALIGN};
use crate::frequency::Frequencies;
use crate::mir::{Block, Class, Exit, Inst, Label, Mir, Reg, Slot, SlotId, VirtualReg, renew, span};
use crate::pool::Pool;
use crate::slots::share_variables;
use crate::{Policy, Settings, Unsupported};

/// A legal function, and what is asked of its code.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub module: &'a Module,
    pub f: &'a Function,
    pub entry: &'a Entry<'a>,
    pub settings: &'a Settings,
    pub policy: &'a Policy,
    /// The size of a pointer.
    pub word: u8,
    /// Whether it has debug info.
    pub is_described: bool,
}

impl<'a> Input<'a> {
    /// The function's own attributes.
    pub fn attrs(&self) -> &'a AttrSet {
        self.module.attrs.function(self.entry.attrs)
    }
}

/// Each entry is the distance of a block from the table's own start.
pub struct JumpTable {
    /// Where it is in the pool.
    pub offset: u32,
    /// Indices into [`Mir::targets`].
    pub entries: Vec<u32>,
}

impl JumpTable {
    pub const ENTRY_BYTES: usize = 4;
}

/// The parts from this one on share a bit of [`Facts::parts`].
const LAST_PART: usize = 31;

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
    pub needs: Needs,
    pub allocates_globally: bool,
    pub pool: Pool,
    pub exceptions: Exceptions,
    pub(crate) jump_tables: Vec<JumpTable>,
    /// The label that each block's address stands for.
    pub(crate) addressed: Vec<(BlockId, Label)>,
    /// For debug info: the parameters that point into the caller's arguments, with their offsets.
    pub(crate) stack_arguments: Vec<(InstId, u32)>,
    /// The first thing that could not be compiled.
    pub refusal: Option<Unsupported>,

    pub(super) cfg: Cfg,
    /// These two are only computed when optimising.
    loops: LoopForest,
    pub(super) frequencies: Frequencies,
    dominators: DomTree,
    /// The reachable blocks of the IR, each after those that dominate it.
    pub(super) order: Vec<BlockId>,
    pub(super) indirect_branches: u32,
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
            needs: Needs::default(),
            allocates_globally: false,
            pool: Pool::default(),
            exceptions: Exceptions::default(),
            jump_tables: Vec::new(),
            addressed: Vec::new(),
            stack_arguments: Vec::new(),
            refusal: None,
            cfg: Cfg::default(),
            loops: LoopForest::default(),
            frequencies: Frequencies::default(),
            dominators: DomTree::default(),
            order: Vec::new(),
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
    /// Gets ready for a function.
    pub(crate) fn start(&mut self, input @ Input { module, f, policy, .. }: Input) {
        self.needs = Needs {
            no_red_zone: input.attrs().has(AttrKind::NoRedZone),
            probes: policy.probes_stack,
            realign: policy.realigns_stack.is_some(),
            align: policy.realigns_stack.unwrap_or(STACK_ALIGN),
            ..Needs::default()
        };
        self.pool.take();
        self.exceptions.clear();
        self.jump_tables.clear();
        self.addressed.clear();
        self.stack_arguments.clear();
        self.refusal = None;
        self.mir.clear();
        renew(&mut self.mir.insts, f.inst_capacity());
        self.mir.blocks.reset(f.block_capacity(), Block::default());
        self.finished = 0;
        self.group_blocks.clear();
        self.order.clear();
        if policy.optimize {
            self.cfg.compute(f);
            self.dominators.compute(&self.cfg, f.block_capacity());
            self.loops.compute(&self.cfg, &self.dominators, f.block_capacity());
            self.frequencies.compute(module, f, &self.cfg, &self.loops);
            self.order.extend_from_slice(self.loops.order());
            for &block in &self.order {
                self.mir.blocks[label(block)].frequency = self.frequencies.of(block);
            }
        } else {
            self.cfg.search(f);
            self.order.extend_from_slice(self.cfg.rpo());
        }

        self.survey(module, f, policy.optimize);
        self.index_phi_inputs(f);
        // With two computed gotos, a block could be entered from either and neither edge could be given code of its own.
        self.allocates_globally = policy.optimize && self.indirect_branches <= 1;
        if self.needs.dynamic {
            // Slots are reached from the frame pointer, which is only as aligned as the caller's stack.
            let align = if self.needs.realign { Align::covering(input.word.into()) } else { STACK_ALIGN };
            self.make_dynamic_beyond(f, align);
            // The global allocator has instructions read a spilled vector in place, which must then be aligned.
            self.allocates_globally &= align == STACK_ALIGN;
        }
    }

    /// Takes out of the frame each variable that is more aligned than this.
    fn make_dynamic_beyond(&mut self, f: &Function, align: Align) {
        for id in f.insts(f.entry()) {
            if let Some(slot) = self.facts[id].slot.take_if(|slot| self.mir.slots[*slot].align > align) {
                self.mir.slots[slot] = Slot { size: 0, align: Align::ONE };
            }
        }
    }

    fn survey(&mut self, module: &Module, f: &Function, optimize: bool) {
        self.facts.reset(f.inst_capacity(), Facts::default());
        self.phi_inputs.clear();
        self.indirect_branches = 0;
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
                        _ => self.needs.dynamic = true,
                    },
                    Op::IndirectBr => self.indirect_branches += 1,
                    Op::Call(_)
                        if optimize
                            && f.intrinsic(module, id).is_some_and(|callee| callee.effects() == Effects::None) => {}
                    op => epoch += u32::from(op.class() == OpClass::Memory),
                }
            }
        }
    }

    /// Lets variables with separate lifetimes share their slots.
    pub(super) fn share_slots(&mut self, module: &Module, f: &Function) {
        let hosts = share_variables(module, f, &self.order, |id| self.facts[id].slot, &mut self.mir.slots);
        if hosts.is_empty() {
            return;
        }
        for id in f.insts(f.entry()) {
            if let Some(slot) = &mut self.facts[id].slot
                && let Some(&Some(host)) = hosts.at(*slot)
            {
                *slot = host;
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

    pub(super) fn finish(&mut self) {
        self.mir.order.reverse();
        self.mir.reverse();
        self.needs.align = self.mir.slots.iter().fold(self.needs.align, |align, slot| align.max(slot.align));
    }

    /// Known only when optimising.
    pub(crate) fn has_loops(&self) -> bool {
        !self.loops.loops.is_empty()
    }

    /// Notes that the function makes a call with these arguments.
    #[inline]
    pub fn make_room_for(&mut self, arguments: &impl Arguments) {
        self.needs.calls = true;
        self.needs.align = self.needs.align.max(arguments.stack_align());
        self.needs.outgoing = self.needs.outgoing.max(arguments.stack_size());
    }
}

/// Values.
impl<O> Builder<O> {
    #[inline]
    pub fn temp(&mut self, class: Class) -> Reg {
        self.mir.regs.add(VirtualReg { class, merged: false })
    }

    /// A register that more than one block may set.
    pub(super) fn merged_temp(&mut self, class: Class) -> Reg {
        self.mir.regs.add(VirtualReg { class, merged: true })
    }

    /// The register in which a value has been asked for, if it has.
    #[inline]
    pub fn asked(&self, id: InstId) -> Option<Reg> {
        Some(self.facts[id].reg).filter(|reg| reg.is_some())
    }

    /// Asks for a value in `reg`.
    #[inline]
    pub(super) fn ask(&mut self, id: InstId, reg: Reg) -> Reg {
        self.facts[id].reg = reg;
        reg
    }

    /// Asks for one part of a result whose registers have been asked for.
    pub(super) fn ask_part(&mut self, id: InstId, part: usize) -> Reg {
        self.facts[id].parts |= 1 << part.min(LAST_PART);
        self.facts[id].reg.plus(part)
    }

    pub(super) fn asked_part(&self, id: InstId, part: usize) -> Option<Reg> {
        (self.facts[id].parts >> part.min(LAST_PART) & 1 != 0).then(|| self.facts[id].reg.plus(part))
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
    pub(super) fn phi_inputs(&self, from: BlockId, to: Option<BlockId>) -> Range<usize> {
        let all = span(&self.phi_inputs_from[from]);
        let Some(to) = to else { return all };
        if all.is_empty() {
            return all;
        }
        let below = |limit| all.start + self.phi_inputs[all.clone()].partition_point(|input| input.to.index() < limit);
        below(to.index())..below(to.index() + 1)
    }

    pub(super) fn phi_input(&self, number: usize) -> PhiInput {
        self.phi_inputs[number]
    }
}

/// Instructions and blocks. The code for one root is pushed in the order in which it runs.
impl<O> Builder<O> {
    /// Starts on a block, at its end.
    #[inline]
    pub(super) fn enter(&mut self, label: Label) {
        self.current = label;
    }

    #[inline]
    pub(super) fn begin_root(&mut self, root: InstId) {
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

    /// A label for a block that runs this share of the times that the present one does.
    pub fn new_share(&mut self, share: f32) -> Label {
        self.new_label(self.frequency() * share)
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
    pub(super) fn end_root(&mut self) {
        self.mir.insts[self.group_start..].reverse();
        while let Some((label, offset)) = self.group_blocks.pop() {
            self.close(label, self.mir.insts.len() - offset);
        }
    }

    /// Ends a block, at its start.
    #[inline]
    pub(super) fn leave(&mut self, label: Label) {
        self.close(label, self.mir.insts.len());
    }

    #[inline]
    fn close(&mut self, label: Label, end: usize) {
        self.mir.blocks[label].insts = self.finished..end as u32;
        self.finished = end as u32;
        self.mir.order.push(label);
    }
}
