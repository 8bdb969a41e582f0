//! The state of a selection: what is known of each value, the instructions so far, and what is left for later stages.

use std::ops::Range;

use ir::flow::{Cfg, DomTree, LoopForest};
use ir::verify::{Census, Tally};
use ir::{
    Align, AttrKind, AttrListId, AttrSet, BlockId, Effects, Flags, Function, GlobalId, Id, IdVec, InstId, Module, Op,
    OpClass, TailKind, Type, Value,
};
use legalize::Entry;
use rustc_hash::FxHashMap;

use super::Arguments;
use crate::allocate::Fast;
use crate::exceptions::Exceptions;
use crate::frame::{Needs, STACK_ALIGN};
use crate::frequency::Frequencies;
use crate::mir::{
    Block, Class, Exit, ImplicitId, Inst, Label, Mir, Opcode, Reg, RegSet, Slot, SlotId, VirtualReg, span,
};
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

    /// A routine or a variable of the C library or of the unwinder.
    pub fn routine(&self, name: &str) -> GlobalId {
        self.module.declare(name.as_bytes(), self.module.types.function(Type::VOID, &[], true), AttrListId::EMPTY)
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
    /// The place of an `alloca` that is part of the frame.
    slot: Option<SlotId>,
    tally: Tally,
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
    /// Whether registers are allocated as it goes, and then which ones the code writes.
    pub is_single_pass: bool,
    pub(crate) written: RegSet,
    pub(crate) allocator: Fast<Op>,
    /// Whether any call is marked as one that may be a tail call.
    pub has_tail_marks: bool,
    pub pool: Pool,
    pub exceptions: Exceptions,
    pub(crate) jump_tables: Vec<JumpTable>,
    /// The label that each block's address stands for.
    pub(crate) addressed: Vec<(BlockId, Label)>,
    /// For debug info: the parameters that point into the caller's arguments, with their offsets.
    pub(crate) stack_arguments: Vec<(InstId, u32)>,
    /// The calls that have a stack map, each by the implicit registers of its machine instruction.
    pub(crate) points: FxHashMap<ImplicitId, InstId>,
    pub(super) error_slot: Option<SlotId>,
    /// These three are for a function with funclets: where each starts, a word that the runtime keeps its progress in, and
    /// the `sret` pointer.
    pub(crate) funclet_entries: Vec<Label>,
    pub(crate) funclet_state: Option<SlotId>,
    pub(super) result_slot: Option<SlotId>,
    /// The first thing that could not be compiled.
    pub refusal: Option<Unsupported>,

    pub(super) cfg: Cfg,
    /// These two are only computed when optimising.
    loops: LoopForest,
    pub(super) frequencies: Frequencies,
    dominators: DomTree,
    /// The reachable blocks of the IR, each after those that dominate it.
    pub(super) order: Vec<BlockId>,
    /// The stack of the search for that order, with whether each block's successors are done.
    unvisited: Vec<(BlockId, bool)>,
    pub(super) indirect_branches: u32,
    facts: IdVec<InstId, Facts>,
    /// Sorted by edge.
    phi_inputs: Vec<PhiInput>,
    phi_inputs_from: IdVec<BlockId, Range<u32>>,
    /// The block that is being walked, and how many of `order` are before it.
    pub(super) block: BlockId,
    earlier_blocks: usize,
    /// The instruction that code is being made for.
    pub(super) root: InstId,
    /// Where that code starts, and where each further block in it does.
    group_start: usize,
    pub(super) group_blocks: Vec<(Label, usize)>,
    /// The block that new instructions go to.
    pub(super) current: Label,
    /// In a single pass, the block that the walk has left, until it is known how control gets there.
    pub(super) open_block: Option<Label>,
    /// Where the instructions of the last finished block end.
    finished: u32,
}

impl<Op> Default for Builder<Op> {
    fn default() -> Self {
        Self {
            mir: Mir::default(),
            needs: Needs::default(),
            allocates_globally: false,
            is_single_pass: false,
            written: RegSet::EMPTY,
            allocator: Fast::default(),
            has_tail_marks: false,
            pool: Pool::default(),
            exceptions: Exceptions::default(),
            jump_tables: Vec::new(),
            addressed: Vec::new(),
            stack_arguments: Vec::new(),
            points: FxHashMap::default(),
            error_slot: None,
            funclet_entries: Vec::new(),
            funclet_state: None,
            result_slot: None,
            refusal: None,
            cfg: Cfg::default(),
            loops: LoopForest::default(),
            frequencies: Frequencies::default(),
            dominators: DomTree::default(),
            order: Vec::new(),
            unvisited: Vec::new(),
            indirect_branches: 0,
            facts: IdVec::default(),
            phi_inputs: Vec::new(),
            phi_inputs_from: IdVec::default(),
            block: BlockId::new(0),
            earlier_blocks: 0,
            root: InstId::new(0),
            group_start: 0,
            group_blocks: Vec::new(),
            current: Label::new(0),
            open_block: None,
            finished: 0,
        }
    }
}

/// The label at which a block of the IR starts.
#[inline]
pub fn label(block: BlockId) -> Label {
    Label::new(block.index())
}

/// The fields of a flat struct, or else the type itself.
#[inline]
pub fn parts_of<'t>(module: &'t Module, ty: &'t Type) -> &'t [Type] {
    match *ty {
        Type::VOID => &[],
        _ => module.types.as_struct(*ty).map_or(std::slice::from_ref(ty), |body| &body.fields),
    }
}

/// Before and after.
impl<O: Opcode> Builder<O> {
    /// Gets ready for a function.
    pub(crate) fn start(&mut self, input @ Input { module, f, policy, .. }: Input, census: Option<&Census>) {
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
        self.points.clear();
        (self.error_slot, self.refusal) = (None, None);
        self.mir.clear();
        self.mir.blocks.reset(f.block_capacity(), Block::default());
        (self.finished, self.is_single_pass, self.open_block) = (0, false, None);
        self.group_blocks.clear();
        self.order.clear();
        if policy.optimize {
            ir::renew(&mut self.mir.insts, f.inst_capacity());
            self.cfg.compute(f);
            self.dominators.compute(&self.cfg, f.block_capacity());
            self.loops.compute(&self.cfg, &self.dominators, f.block_capacity());
            self.frequencies.compute(module, f, &self.cfg, &self.loops);
            self.order.extend_from_slice(self.loops.order());
            for &block in &self.order {
                self.mir.blocks[label(block)].frequency = self.frequencies.of(block);
            }
        } else {
            self.order_blocks(f);
        }
        self.earlier_blocks = self.order.len();

        self.phi_inputs.clear();
        (self.indirect_branches, self.has_tail_marks) = (0, false);
        match census {
            Some(census) if !policy.optimize => self.adopt(module, f, census),
            _ => self.survey(module, f, policy.optimize),
        }
        self.index_phi_inputs(f);
        // With two computed gotos, a block could be entered from either and neither edge could be given code of its own.
        self.allocates_globally = policy.optimize && self.indirect_branches <= 1;
        if input.entry.funclets.is_some() {
            self.prepare_for_funclets();
        }
        if self.needs.dynamic {
            // Slots are reached from the frame pointer, which is only as aligned as the caller's stack.
            let align = if self.needs.realign { Align::covering(input.word.into()) } else { STACK_ALIGN };
            self.make_dynamic_beyond(f, align);
            // The global allocator has instructions read a spilled vector in place, which must then be aligned.
            self.allocates_globally &= align == STACK_ALIGN;
        }
    }

    /// A funclet has a stack pointer of its own, and reaches the slots from its parent's frame pointer.
    #[cold]
    fn prepare_for_funclets(&mut self) {
        self.needs.dynamic = true;
        self.funclet_entries.clear();
        let word = Slot { size: 8, align: Align::covering(8) };
        (self.funclet_state, self.result_slot) = (Some(self.mir.slots.add(word)), Some(self.mir.slots.add(word)));
    }

    /// Finds the reverse post-order, as [`Cfg`] would at three times the cost. It also counts the edges into each block,
    /// and leaves none to a block that has one, since the selector will count its own.
    fn order_blocks(&mut self, f: &Function) {
        if f.block_order.len() == 1 {
            return self.order.push(f.entry());
        }
        let (blocks, unvisited) = (&mut self.mir.blocks, &mut self.unvisited);
        unvisited.push((f.entry(), false));
        while let Some((block, is_finished)) = unvisited.pop() {
            if is_finished {
                self.order.push(block);
                continue;
            }
            blocks[label(block)].edges_in += 1;
            if blocks[label(block)].edges_in > 1 {
                continue;
            }
            unvisited.push((block, true));
            f.for_each_successor(block, |target| match &mut blocks[label(target)].edges_in {
                0 => unvisited.push((target, false)),
                edges_in => *edges_in += 1,
            });
        }
        self.order.reverse();
        for &block in &self.order {
            let edges_in = &mut blocks[label(block)].edges_in;
            *edges_in = if *edges_in > 1 { *edges_in } else { 0 };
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
        let mut table = std::mem::take(&mut self.facts);
        table.reset(f.inst_capacity(), Facts::default());
        let (facts, mut epoch) = (table.as_mut_slice(), 0);
        // At `-O0` the code must be the same as from a census, which counts the blocks that cannot be reached too.
        for position in 0..if optimize { self.order.len() } else { f.block_order.len() } {
            let block = if optimize { self.order[position] } else { f.block_order[position] };
            epoch += 1;
            for id in f.insts(block) {
                facts[id.index()].tally.epoch = epoch;
                // A value that is not local has an index that no table reaches.
                f.for_each_operand(id, |operand| {
                    if let Some(used) = facts.get_mut(operand.local_index()) {
                        used.tally.uses += 1;
                    }
                });
                let inst = &f[id];
                match inst.op {
                    Op::Load(access) => epoch += u32::from(access.is_atomic() || inst.flags.contains(Flags::VOLATILE)),
                    Op::Phi | Op::IndirectBr => self.note(f, id),
                    Op::Alloca(..) => facts[id.index()].slot = self.add_variable(module, f, id),
                    Op::Call(_) => {
                        self.note(f, id);
                        let is_pure =
                            || f.intrinsic(module, id).is_some_and(|callee| callee.effects() == Effects::None);
                        epoch += u32::from(!optimize || !is_pure());
                    }
                    op => epoch += u32::from(op.class() == OpClass::Memory),
                }
            }
        }
        self.facts = table;
    }

    /// Takes from a census what a survey would find.
    fn adopt(&mut self, module: &Module, f: &Function, census: &Census) {
        self.facts.clear();
        self.facts.extend(census.tallies.iter().map(|&tally| Facts { tally, ..Facts::default() }));
        for &id in &census.variables {
            self.facts[id].slot = self.add_variable(module, f, id);
        }
        for &id in &census.unusual {
            self.note(f, id);
        }
    }

    /// Notes a phi, a computed goto or a call that may be a tail call.
    #[inline(always)]
    fn note(&mut self, f: &Function, id: InstId) {
        match f[id].op {
            Op::Phi if let Some(to) = f.block_of(id) => {
                self.phi_inputs.extend(f.incoming(id).map(|(value, from)| PhiInput { from, to, phi: id, value }));
            }
            Op::IndirectBr => self.indirect_branches += 1,
            Op::Call(site) => {
                self.has_tail_marks |= matches!(f.call_site(site).tail, TailKind::Tail | TailKind::MustTail)
            }
            _ => {}
        }
    }

    /// The slot for an `alloca`, if it can be part of the frame.
    #[inline(always)]
    fn add_variable(&mut self, module: &Module, f: &Function, id: InstId) -> Option<SlotId> {
        let Op::Alloca(ty, align, _) = f[id].op else { return None };
        match module.as_u64(f.operand(id, 0)) {
            Some(count) if f.block_of(id) == Some(f.entry()) => {
                let size = module.types.size_of(ty).saturating_mul(count).max(1);
                Some(self.mir.slots.add(Slot { size, align }))
            }
            _ => {
                self.needs.dynamic = true;
                None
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
        self.phi_inputs_from.clear();
        if self.phi_inputs.is_empty() {
            return;
        }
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
        self.leave_block();
        if self.is_single_pass {
            self.written = self.finish_single_pass();
        } else {
            self.mir.order.reverse();
            self.mir.reverse();
        }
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
    #[inline(always)]
    pub fn temp(&mut self, class: Class) -> Reg {
        self.mir.regs.add(VirtualReg::new(class))
    }

    /// The register in which a value has been asked for, if it has.
    #[inline]
    pub fn asked(&self, id: InstId) -> Option<Reg> {
        Some(self.facts[id].reg).filter(|reg| reg.is_some())
    }

    /// The register for a result that is not in the frame. Asking is what makes its instruction be compiled.
    #[inline(always)]
    pub fn ask(&mut self, module: &Module, f: &Function, id: InstId, class_of: impl Fn(Type) -> Class) -> Reg {
        if let Some(reg) = self.asked(id) {
            return reg;
        }
        if let Op::ExtractValue = f[id].op {
            return self.ask_for_part(module, f, id, class_of);
        }
        let class = class_of(f[id].ty);
        let reg = self.temp(class);
        self.facts[id].reg = reg;
        // A phi takes its value from the next register, which each edge sets.
        if let Op::Phi = f[id].op {
            self.mir.regs.add(VirtualReg::merged(class));
        }
        reg
    }

    /// The register for the part of a result that an `extractvalue` names.
    #[inline(never)]
    fn ask_for_part(
        &mut self,
        module: &Module,
        f: &Function,
        extract: InstId,
        class_of: impl Fn(Type) -> Class,
    ) -> Reg {
        if let &[whole, index] = f.operands(extract)
            && let Some(whole) = whole.as_local()
        {
            let part = index.as_small_int().unwrap_or(0) as usize;
            self.ask_for_parts(module, f, whole, class_of);
            self.facts[whole].parts |= 1 << part.min(LAST_PART);
            return self.facts[whole].reg.plus(part);
        }
        self.refuse("a part of a constant");
        self.temp(class_of(f[extract].ty))
    }

    /// Gives registers to the parts of a result, and so makes its instruction be compiled.
    pub fn ask_for_parts(&mut self, module: &Module, f: &Function, id: InstId, class_of: impl Fn(Type) -> Class) {
        if self.asked(id).is_none() {
            self.facts[id].reg = Reg::new(self.mir.regs.len());
            for &ty in parts_of(module, &f[id].ty) {
                self.temp(class_of(ty));
            }
        }
    }

    /// Refuses the root. Selection goes on regardless, and its result is dropped.
    #[cold]
    pub fn refuse(&mut self, what: impl Into<String>) {
        let inst = Some(self.root);
        self.refusal.get_or_insert_with(|| Unsupported { what: what.into(), inst });
    }

    #[inline]
    pub fn asked_part(&self, id: InstId, part: usize) -> Option<Reg> {
        (self.facts[id].parts >> part.min(LAST_PART) & 1 != 0).then(|| self.facts[id].reg.plus(part))
    }

    #[inline]
    pub fn slot(&self, alloca: InstId) -> Option<SlotId> {
        self.facts[alloca].slot
    }

    /// The same for a value of any kind.
    #[inline(always)]
    pub fn slot_of(&self, pointer: Value) -> Option<SlotId> {
        self.facts.get(pointer.local_index())?.slot
    }

    #[inline]
    pub fn use_count(&self, id: InstId) -> u32 {
        self.facts[id].tally.uses
    }

    /// The instruction that code is being made for.
    #[inline]
    pub fn root(&self) -> InstId {
        self.root
    }

    /// Whether memory is the same at the root as it was at `id`, which is then in the same block.
    #[inline]
    pub fn sees_same_memory(&self, id: InstId) -> bool {
        self.facts[id].tally.epoch == self.facts[self.root].tally.epoch
    }

    /// The numbers of the [`Self::phi_input`]s on the edges that leave `from`, or on those among them that reach `to`.
    #[inline]
    pub(super) fn phi_inputs(&self, from: BlockId, to: Option<BlockId>) -> Range<usize> {
        let all = self.phi_inputs_from.at(from).map_or(0..0, span);
        let Some(to) = to else { return all };
        if all.is_empty() {
            return all;
        }
        let below = |limit| all.start + self.phi_inputs[all.clone()].partition_point(|input| input.to.index() < limit);
        below(to.index())..below(to.index() + 1)
    }

    /// Whether an edge that leaves the root's block gives a phi its value.
    #[inline]
    pub fn sets_phis(&self) -> bool {
        self.phi_inputs_from.at(self.block).is_some_and(|inputs| !inputs.is_empty())
    }

    pub(super) fn phi_input(&self, number: usize) -> PhiInput {
        self.phi_inputs[number]
    }
}

/// Instructions and blocks. The code for one root is pushed in the order in which it runs.
impl<O: Opcode> Builder<O> {
    /// Goes from the start of a block to the end of the one before it, and gives its terminator, if there is one.
    #[inline(always)]
    pub fn previous_block(&mut self, f: &Function) -> Option<InstId> {
        if self.earlier_blocks == 0 {
            return None;
        }
        self.leave_block();
        self.enter_block(f)
    }

    /// Starts on the last block that has not been walked, and gives its terminator.
    #[inline(always)]
    pub(super) fn enter_block(&mut self, f: &Function) -> Option<InstId> {
        self.earlier_blocks -= 1;
        self.block = self.order[self.earlier_blocks];
        self.current = label(self.block);
        f.last(self.block)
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
        if self.is_single_pass {
            return self.allocate_group();
        }
        self.mir.insts[self.group_start..].reverse();
        while let Some((label, offset)) = self.group_blocks.pop() {
            self.close(label, self.mir.insts.len() - offset);
        }
    }

    #[inline(always)]
    fn leave_block(&mut self) {
        if self.is_single_pass {
            self.open_block = Some(label(self.block));
        } else {
            self.close(label(self.block), self.mir.insts.len());
        }
    }

    #[inline]
    fn close(&mut self, label: Label, end: usize) {
        self.mir.blocks[label].insts = self.finished..end as u32;
        self.finished = end as u32;
        self.mir.order.push(label);
    }
}
