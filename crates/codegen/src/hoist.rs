//! Moves out of innermost loops the machine instructions that compute the same each time round.
//!
//! The optimiser has hoisted all that it can see. What is left was made by the legaliser and the selector: constants,
//! addresses of globals, and the parts of an expansion that depend only on invariants. Equal instructions become one.
//! Each result takes a register for the whole loop, so hoisting stops when an estimate says that none is left. A loop that
//! calls anything is left alone.
//!
//! Needs unallocated machine IR in which each loop's blocks stand together. Linear in the size of the innermost loops,
//! and copies the function's instructions once if anything moves.

use std::ops::Range;

use ir::IdVec;
use smallvec::SmallVec;

use crate::mir::{Bank, Block, Class, Exit, Inst, Label, Mir, Opcode, Overlap, Reg, Registers, VirtualReg, span};

/// An instruction is hoisted if it runs on this share of a loop's rounds.
const LEAST_SHARE: f32 = 0.4;
/// The registers of each bank that are left over for what the estimate misses. Of the general ones, many would have to be
/// saved in the prologue.
const RESERVE: [i32; Bank::COUNT] = [4, 1, 1];
/// The most instructions that leave one loop.
const MOST_HOISTED: usize = 96;

/// What a back end says of its instructions.
pub trait Hoist: Opcode + PartialEq {
    /// Whether its result depends on nothing but its registers, and it has no other effect, not even on the flags.
    fn is_movable(inst: &Inst<Self>) -> bool;

    /// The load of a constant that an instruction reads from memory, with no result yet, and the input that would then
    /// take the constant's place.
    fn constant_operand(inst: &Inst<Self>) -> Option<(Inst<Self>, Class, usize)>;

    /// The instruction without that memory operand.
    fn without_memory(inst: &Inst<Self>) -> Inst<Self>;
}

/// What one loop does with a virtual register.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// The loop's number, from 1. The rest is stale if that is another's.
    stamp: u32,
    definitions: u32,
    /// How many instructions in the loop still read it, and the last of them.
    reads: u32,
    last_read: u32,
    /// Whether it is read before it is set, and so is live all the way round.
    is_carried: bool,
    /// What holds its value, once its instruction has left the loop.
    hoisted: Reg,
}

/// A loop with no other inside.
struct Loop {
    /// Its part of [`Mir::order`].
    blocks: Range<usize>,
    /// The blocks outside that go to its first.
    entries: SmallVec<[Label; 2]>,
    /// Whether those are the only ways in, and a block can be put on them.
    is_plain: bool,
    /// Its part of [`Hoister::hoisted`].
    hoisted: Range<usize>,
}

pub struct Hoister<Op> {
    positions: IdVec<Label, u32>,
    /// For each position, the last one from which control jumps back to it.
    latches: Vec<Option<u32>>,
    usages: IdVec<Reg, Usage>,
    stamp: u32,
    /// How many more registers of each bank the loop can spare.
    room: [i32; Bank::COUNT],
    /// The instructions that leave their loops, and where the present loop's start.
    hoisted: Vec<Inst<Op>>,
    first_hoisted: usize,
    /// The indices of those that are gone from their old places, in order.
    removed: Vec<usize>,
    renamed: IdVec<Reg, Reg>,
    output: Vec<Inst<Op>>,
}

impl<Op> Default for Hoister<Op> {
    fn default() -> Self {
        let (positions, latches, usages, stamp, room, hoisted, first_hoisted, removed, renamed, output) =
            Default::default();
        Self { positions, latches, usages, stamp, room, hoisted, first_hoisted, removed, renamed, output }
    }
}

impl<Op: Hoist> Hoister<Op> {
    pub fn run(&mut self, mir: &mut Mir<Op>, registers: &Registers, is_call: impl Fn(&Inst<Op>) -> bool) {
        self.hoisted.clear();
        self.removed.clear();
        self.renamed.clear();
        let mut loops = self.innermost_loops(mir);
        for found in loops.iter_mut().filter(|found| found.is_plain) {
            let (first, last) = (mir.order[found.blocks.start], mir.order[found.blocks.end - 1]);
            let insts = span(&(mir.blocks[first].insts.start..mir.blocks[last].insts.end));
            let body = &mir.insts[insts.clone()];
            if body.iter().any(&is_call)
                || !body.iter().any(|inst| Op::is_movable(inst) || Op::constant_operand(inst).is_some())
            {
                continue;
            }
            self.first_hoisted = self.hoisted.len();
            self.survey(mir, registers, insts);
            self.hoist(mir, found.blocks.clone());
            found.hoisted = self.first_hoisted..self.hoisted.len();
        }
        if !self.hoisted.is_empty() || !self.removed.is_empty() {
            loops.retain(|found| !found.hoisted.is_empty());
            self.rebuild(mir, &loops);
        }
    }

    /// In the order of their blocks.
    fn innermost_loops(&mut self, mir: &Mir<Op>) -> Vec<Loop> {
        self.positions.reset(mir.blocks.len(), u32::MAX);
        self.latches.clear();
        self.latches.resize(mir.order.len(), None);
        for (&label, position) in mir.order.iter().zip(0..) {
            self.positions[label] = position;
            for &next in mir.successors(label).iter().filter(|&&next| self.positions[next] <= position) {
                self.latches[self.positions[next] as usize] = Some(position);
            }
        }
        let (mut loops, mut loop_at) = (Vec::new(), vec![usize::MAX; mir.order.len()]);
        let mut next_header = usize::MAX;
        for (header, &latch) in self.latches.iter().enumerate().rev() {
            let Some(latch) = latch.map(|latch| latch as usize) else { continue };
            if latch < std::mem::replace(&mut next_header, header) {
                loop_at[header..=latch].fill(loops.len());
                let is_plain = header > 0 && !mir.blocks[mir.order[header]].pinned;
                loops.push(Loop { blocks: header..latch + 1, entries: SmallVec::new(), is_plain, hoisted: 0..0 });
            }
        }
        for (position, &label) in mir.order.iter().enumerate() {
            for &next in mir.successors(label) {
                let target = self.positions[next] as usize;
                if let Some(found) = loops.get_mut(loop_at[target]).filter(|found| !found.blocks.contains(&position)) {
                    let is_branch = matches!(mir.blocks[label].exit, Exit::Jump(_) | Exit::Branch(..));
                    found.is_plain &= target == found.blocks.start && is_branch;
                    found.entries.push(label);
                }
            }
        }
        loops.reverse();
        loops
    }

    fn usage(&mut self, reg: Reg) -> &mut Usage {
        let usage = self.usages.grow_to(reg);
        if usage.stamp != self.stamp {
            *usage = Usage { stamp: self.stamp, ..Usage::default() };
        }
        usage
    }

    /// Notes how the loop uses each register, and how many it can spare.
    fn survey(&mut self, mir: &Mir<Op>, registers: &Registers, insts: Range<usize>) {
        self.stamp = self.stamp.checked_add(1).unwrap_or_else(|| {
            self.usages.clear();
            1
        });
        let bank = |reg: Reg| mir.regs[reg].class.bank as usize;
        let mut live = [0; Bank::COUNT];
        for index in insts.clone() {
            let inst = &mir.insts[index];
            for reg in inst.uses.into_iter().filter(|reg| reg.is_virtual()) {
                let usage = self.usage(reg);
                if usage.definitions == 0 && usage.reads == 0 {
                    usage.is_carried = true;
                    live[bank(reg)] += 1;
                }
                (usage.reads, usage.last_read) = (usage.reads + 1, index as u32);
            }
            for reg in [inst.def, inst.second_def].into_iter().filter(|reg| reg.is_virtual()) {
                self.usage(reg).definitions += 1;
            }
        }
        let mut most = live;
        for index in insts {
            let inst = &mir.insts[index];
            for (operand, &reg) in inst.uses.iter().enumerate().filter(|(_, reg)| reg.is_virtual()) {
                let usage = self.usages[reg];
                let is_invariant = usage.definitions == 0;
                if usage.last_read == index as u32 && !is_invariant && !inst.uses[..operand].contains(&reg) {
                    live[bank(reg)] -= 1;
                }
            }
            if inst.def.is_virtual() {
                live[bank(inst.def)] += 1;
                most[bank(inst.def)] = most[bank(inst.def)].max(live[bank(inst.def)]);
            }
        }
        for (bank, room) in self.room.iter_mut().enumerate() {
            *room = registers.banks[bank].len() as i32 - RESERVE[bank] - most[bank];
        }
    }

    /// Whole instructions go first, since each of those saves more than a memory operand costs.
    fn hoist(&mut self, mir: &mut Mir<Op>, blocks: Range<usize>) {
        let least = mir.blocks[mir.order[blocks.start]].frequency * LEAST_SHARE;
        let hot = mir.order[blocks].iter().map(|&label| &mir.blocks[label]).filter(|block| block.frequency >= least);
        let hot = Vec::from_iter(hot.map(|block| span(&block.insts)));
        let mut staying = Vec::new();
        for index in hot.into_iter().flatten() {
            let inst = mir.insts[index];
            if self.hoist_whole(mir, inst) {
                self.removed.push(index);
            } else {
                staying.push(index);
            }
        }
        for index in staying {
            let Some((load, class, operand)) = Op::constant_operand(&mir.insts[index]) else { continue };
            let reg = self.find(&load).or_else(|| {
                self.take_room(class.bank, 0)?;
                let def = mir.regs.add(VirtualReg::new(class));
                self.hoisted.push(Inst { def, ..load });
                Some(def)
            });
            if let Some(reg) = reg {
                mir.insts[index] = Op::without_memory(&mir.insts[index]);
                mir.insts[index].uses[operand] = reg;
            }
        }
    }

    fn hoist_whole(&mut self, mir: &Mir<Op>, original: Inst<Op>) -> bool {
        let def = original.def;
        let is_copy = original.overlap == Overlap::Copy;
        if !def.is_virtual() || mir.regs[def].merged || !(is_copy || Op::is_movable(&original)) {
            return false;
        }
        if self.usages[def].definitions != 1 || self.usages[def].is_carried {
            return false;
        }
        let mut inst = original;
        for reg in inst.uses.iter_mut().filter(|reg| reg.is_some()) {
            match self.usages.at(*reg) {
                Some(usage) if reg.is_virtual() && usage.hoisted.is_some() => *reg = usage.hoisted,
                Some(usage) if reg.is_virtual() && usage.definitions == 0 => {}
                _ => return false,
            }
        }
        let class = mir.regs[def].class;
        let equal = if is_copy { Some(inst.uses[0]) } else { self.find(&inst) };
        let holder = match equal.filter(|&other| mir.regs[other].class == class && !mir.regs[other].merged) {
            Some(other) => other,
            None if is_copy => return false,
            None => {
                // An input that the loop reads nowhere else gives up its register.
                let is_freed = |&&reg: &&Reg| {
                    reg.is_virtual() && self.usages[reg].reads == 1 && mir.regs[reg].class.bank == class.bank
                };
                let freed = original.uses.iter().filter(is_freed).count();
                if self.take_room(class.bank, freed as i32).is_none() {
                    return false;
                }
                self.hoisted.push(inst);
                def
            }
        };
        for reg in original.uses.into_iter().filter(|reg| reg.is_virtual()) {
            self.usages[reg].reads -= 1;
        }
        self.usages[def].hoisted = holder;
        if holder != def {
            // What an earlier loop computes may have been renamed itself.
            *self.renamed.grow_to(def) = self.renamed.at(holder).copied().filter(|new| new.is_some()).unwrap_or(holder);
        }
        true
    }

    /// The result of an equal instruction that has left this loop.
    fn find(&self, inst: &Inst<Op>) -> Option<Reg> {
        let mut others = self.hoisted[self.first_hoisted..].iter();
        others.find(|other| other.uses == inst.uses && other.op == inst.op).map(|other| other.def)
    }

    fn take_room(&mut self, bank: Bank, freed: i32) -> Option<()> {
        let room = &mut self.room[bank as usize];
        if (freed == 0 && *room <= 0) || self.hoisted.len() - self.first_hoisted >= MOST_HOISTED {
            return None;
        }
        *room += freed - 1;
        Some(())
    }

    /// Gives each of these loops a preheader with its hoisted instructions.
    fn rebuild(&mut self, mir: &mut Mir<Op>, loops: &[Loop]) {
        self.output.clear();
        let (mut loops, mut removed) = (loops.iter().peekable(), self.removed.iter().peekable());
        for (position, label) in std::mem::take(&mut mir.order).into_iter().enumerate() {
            if let Some(found) = loops.next_if(|found| found.blocks.start == position) {
                let start = self.output.len() as u32;
                // They belong to no one line of the source any more.
                self.output
                    .extend(self.hoisted[found.hoisted.clone()].iter().map(|&inst| Inst { origin: None, ..inst }));
                add_preheader(mir, label, &found.entries, start..self.output.len() as u32);
            }
            let (start, Range { start: mut from, end }) = (self.output.len() as u32, span(&mir.blocks[label].insts));
            while let Some(&gone) = removed.next_if(|&&gone| gone < end) {
                self.output.extend_from_slice(&mir.insts[from..gone]);
                from = gone + 1;
            }
            self.output.extend_from_slice(&mir.insts[from..end]);
            mir.blocks[label].insts = start..self.output.len() as u32;
            mir.order.push(label);
        }
        std::mem::swap(&mut mir.insts, &mut self.output);
        if !self.renamed.is_empty() {
            for inst in &mut mir.insts {
                inst.uses =
                    inst.uses.map(|reg| self.renamed.at(reg).copied().filter(|new| new.is_some()).unwrap_or(reg));
            }
        }
    }
}

/// Puts a block on the edges from `entries` to `header`, and at the end of the order.
fn add_preheader<Op>(mir: &mut Mir<Op>, header: Label, entries: &[Label], insts: Range<u32>) {
    let preheader = mir.blocks.add(Block { insts, exit: Exit::Jump(header), ..Block::default() });
    mir.order.push(preheader);
    for &entry in entries {
        for edge in 0..mir.successors(entry).len() {
            if mir.successors(entry)[edge] == header {
                let frequency = mir.edge_frequency(entry, edge);
                mir.blocks[preheader].frequency += frequency;
                mir.successors_mut(entry)[edge] = preheader;
            }
        }
    }
}
