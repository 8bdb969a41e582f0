//! Finds where values are in allocated code, for debug info.
//!
//! Before allocation, each instruction that names a watched register gets a tag. Afterwards the same instruction shows
//! which physical register that has become, and copies, spills and reloads carry the knowledge further. Where paths
//! meet, only what holds on all of them is kept. Nothing is added to the code, and no value lives any longer for this.
//! The copy that defines a phi seldom survives, so the allocator is asked where each phi is as its block starts.
//!
//! Code that was allocated as it was selected has no tags. There the allocator has noted where each value arrives.

use std::ops::Range;

use ir::{Id, IdVec, InstId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::allocate::{Allocator, Arrival};
use crate::mir::{Exit, Inst, Label, Location, Mir, Opcode, Overlap, Reg, RegSet, SlotId, span};
use crate::select::arriving;

/// How many values are followed at once.
const MAX_KNOWN: usize = 96;
/// How many copies a value is followed back through.
const MAX_COPIES: usize = 8;

/// What an allocated instruction does besides writing registers.
pub enum Effect {
    None,
    /// Copies this many bytes, from the second location to the first.
    Move(Location, Location, u8),
    Overwrite(SlotId),
}

/// A tagged instruction, as it was before allocation.
struct Witness {
    /// The watched register in each operand, if there is one, and whether the operand is there at all.
    uses: [(Reg, bool); 4],
    def: Reg,
    /// The physical registers that it leaves watched values in. The copies that take them may not survive.
    leaves: Vec<(Location, Reg)>,
}

struct Phi {
    block: Label,
    /// The block's place in the order before allocation.
    position: u32,
    /// The register that the edges set.
    arriving: Reg,
    watched: Reg,
}

/// Locations, each with the virtual register whose value it holds.
type Known = Vec<(Location, Reg)>;

#[derive(Default)]
pub struct Tracer {
    /// The values that each watched register holds.
    watched: FxHashMap<Reg, Vec<InstId>>,
    witnesses: Vec<Witness>,
    on_entry: Known,
    phis: Vec<Phi>,
    /// Where the phis of each block are as it starts.
    joined: FxHashMap<Label, Known>,
    /// What holds in a block when this many of its instructions are still to run.
    arrivals: FxHashMap<(Label, usize), Known>,
    /// Whether a slot is the allocator's, as all are past the end. The program may write to the others through any pointer.
    is_spill_slot: Vec<bool>,
}

impl Tracer {
    /// Starts to watch values, each in the register that was asked for it. Call it just before allocation.
    pub fn new<Op>(mir: &mut Mir<Op>, values: impl Iterator<Item = (InstId, Reg)>) -> Self {
        let mut tracer = Self::default();
        let mut values = values.peekable();
        if values.peek().is_none() {
            return tracer;
        }
        tracer.is_spill_slot.resize(mir.slots.len(), false);
        let sources = Sources::new(mir);
        for (value, reg) in values {
            if let Some(source) = sources.of(reg) {
                tracer.watched.entry(source).or_default().push(value);
            }
        }
        for (position, &label) in mir.order.iter().enumerate() {
            let insts = &mut mir.insts[span(&mir.blocks[label].insts)];
            let mut last = None;
            for index in 0..insts.len() {
                let inst = &insts[index];
                let watched =
                    |reg: Reg| sources.of(reg).filter(|reg| tracer.watched.contains_key(reg)).unwrap_or(Reg::NONE);
                let (def, uses) = (watched(inst.def), inst.uses.map(|reg| (watched(reg), reg.is_some())));
                let is_copy = inst.overlap == Overlap::Copy && inst.def.is_virtual();
                if is_copy && def.is_some() && inst.uses[0] == arriving(inst.def) && mir.regs[inst.uses[0]].merged {
                    tracer.phis.push(Phi {
                        block: label,
                        position: position as u32,
                        arriving: inst.uses[0],
                        watched: def,
                    });
                }
                if is_copy && inst.uses[0].is_physical() && def.is_some() {
                    let fact = (Location::Reg(inst.uses[0]), def);
                    match last {
                        None if position == 0 => tracer.on_entry.push(fact),
                        Some(last) if let Some(witness) = tracer.witness(&mut insts[last]) => witness.leaves.push(fact),
                        _ => {}
                    }
                }
                if (def.is_some() || uses.iter().any(|used| used.0.is_some()))
                    && let Some(witness) = tracer.witness(&mut insts[index])
                {
                    (witness.def, witness.uses) = (def, uses);
                }
                last = if is_copy { last } else { Some(index) };
            }
        }
        tracer
    }

    /// Call it just after allocation.
    pub fn locate_phis<Op: Opcode>(&mut self, allocator: &mut Allocator<Op>) {
        let wanted = Vec::from_iter(self.phis.iter().map(|phi| (phi.position, phi.arriving)));
        for (phi, location) in self.phis.iter().zip(allocator.locate_at_starts(&wanted)) {
            self.joined.entry(phi.block).or_default().extend(location.map(|location| (location, phi.watched)));
        }
    }

    /// What holds as a block starts, given what holds on every way in.
    fn entering(&self, label: Label, mut known: Known) -> Known {
        for &fact in self.joined.get(&label).into_iter().flatten() {
            learn(&mut known, fact);
        }
        known
    }

    pub(crate) fn after_single_pass<Op>(mir: &Mir<Op>, arrivals: &[Arrival], values: Vec<(InstId, Reg)>) -> Self {
        let mut tracer = Self::default();
        for (value, reg) in values.into_iter().filter(|&(_, reg)| !mir.regs[reg].merged) {
            tracer.watched.entry(reg).or_default().push(value);
        }
        if tracer.watched.is_empty() {
            return tracer;
        }
        tracer.is_spill_slot.resize(mir.slots.len(), false);
        for slot in mir.regs.iter().filter_map(|reg| reg.home.slot) {
            tracer.is_spill_slot[slot.index()] = true;
        }
        for arrival in arrivals.iter().filter(|arrival| tracer.watched.contains_key(&arrival.value)) {
            let label = mir.order[mir.order.len() - 1 - arrival.later_blocks as usize];
            let facts = tracer.arrivals.entry((label, arrival.later_insts as usize)).or_default();
            facts.push((Location::Reg(arrival.reg), arrival.value));
        }
        tracer
    }

    /// The witness for an instruction, unless tags have run out.
    fn witness<Op>(&mut self, inst: &mut Inst<Op>) -> Option<&mut Witness> {
        if inst.tag == 0 {
            inst.tag = u16::try_from(self.witnesses.len() + 1).ok()?;
            self.witnesses.push(Witness { uses: [(Reg::NONE, false); 4], def: Reg::NONE, leaves: Vec::new() });
        }
        self.witnesses.get_mut(usize::from(inst.tag) - 1)
    }

    /// Where the values are, once the blocks are in their final order. Ranges count each instruction and each block's
    /// exit as one step, and those of one value do not overlap.
    pub fn finish<Op>(
        &self,
        mir: &Mir<Op>,
        effect: impl Fn(&Inst<Op>) -> Effect,
    ) -> Vec<(InstId, Range<usize>, Location)> {
        if self.watched.is_empty() {
            return Vec::new();
        }
        let step = |known: &mut Known, inst: &Inst<Op>| self.step(mir, known, inst, effect(inst));
        let mut at_start: IdVec<Label, Option<Known>> = IdVec::default();
        at_start.reset(mir.blocks.len(), None);
        at_start[mir.order[0]] = Some(self.on_entry.clone());
        let mut is_stale: IdVec<Label, bool> = IdVec::default();
        is_stale.reset(mir.blocks.len(), false);
        // What is known at a block's start only ever shrinks, which bounds how often the block is visited.
        let mut stale = std::collections::VecDeque::from([mir.order[0]]);
        while let Some(label) = stale.pop_front() {
            is_stale[label] = false;
            let mut known = self.entering(label, at_start[label].clone().unwrap_or_default());
            let insts = mir.insts_of(label);
            for (inst, left) in insts.iter().zip((1..=insts.len()).rev()) {
                for fact in self.arriving(label, left).chain(self.read_uses(inst)) {
                    learn(&mut known, fact);
                }
                step(&mut known, inst);
            }
            for fact in self.arriving(label, 0) {
                learn(&mut known, fact);
            }
            for (edge, &next) in mir.successors(label).iter().enumerate() {
                // An exception skips whatever was reloaded after the call.
                if edge == 1 && matches!(mir.blocks[label].exit, Exit::Invoke(..)) && !self.arrivals.is_empty() {
                    known.retain(|(location, _)| matches!(location, Location::Slot(_)));
                }
                let before = at_start[next].as_ref().map(Vec::len);
                let kept = at_start[next].get_or_insert_with(|| known.clone());
                kept.retain(|fact| known.contains(fact));
                if before != Some(kept.len()) && !std::mem::replace(&mut is_stale[next], true) {
                    stale.push_back(next);
                }
            }
        }

        let (mut found, mut position) = (Vec::new(), 0);
        for &label in &mir.order {
            let mut known = self.entering(label, at_start[label].take().unwrap_or_default());
            let mut open: Vec<_> = known.iter().map(|&fact| (fact, position)).collect();
            let mut unchanged_since = [position; RegSet::CAPACITY];
            let insts = mir.insts_of(label);
            for (inst, left) in insts.iter().zip((1..=insts.len()).rev()) {
                for fact @ (location, _) in self.arriving(label, left).chain(self.read_uses(inst)) {
                    // A register that turns out to hold a value has held it ever since it was written.
                    if let (Location::Reg(reg), false) = (location, known.contains(&fact)) {
                        open.push((fact, unchanged_since[reg.index()]));
                        learn(&mut known, fact);
                    }
                }
                position += 1;
                for reg in (mir.written_by(inst) | mir.implicit(inst).truncates).iter() {
                    unchanged_since[reg.index()] = position;
                }
                step(&mut known, inst);
                let ended = open.extract_if(.., |(fact, _)| !known.contains(fact));
                found.extend(ended.map(|((location, reg), start)| (reg, start..position, location)));
                // Whatever was learnt last stands at the end.
                let learnt = known.iter().rev().take_while(|&fact| !open.iter().any(|open| open.0 == *fact));
                let learnt: Vec<_> = learnt.map(|&fact| (fact, position)).collect();
                open.extend(learnt);
            }
            position += 1;
            found.extend(open.into_iter().map(|((location, reg), start)| (reg, start..position, location)));
        }
        self.without_overlaps(found)
    }

    fn without_overlaps(&self, mut found: Vec<(Reg, Range<usize>, Location)>) -> Vec<(InstId, Range<usize>, Location)> {
        found.sort_by_key(|(reg, steps, _)| (reg.index(), steps.start, std::cmp::Reverse(steps.end)));
        let mut homes = Vec::new();
        for own in found.chunk_by(|a, b| a.0 == b.0) {
            let mut parts: Vec<(Range<usize>, Location)> = Vec::new();
            for &(_, Range { start, end }, location) in own {
                match parts.last_mut() {
                    Some((last, _)) if last.end >= end => {}
                    Some((last, place)) if last.end >= start && *place == location => last.end = end,
                    last => {
                        let start = last.map_or(start, |last| last.0.end.max(start));
                        parts.push((start..end, location));
                    }
                }
            }
            for &value in &self.watched[&own[0].0] {
                homes.extend(parts.iter().map(|(steps, location)| (value, steps.clone(), *location)));
            }
        }
        homes
    }

    fn arriving(&self, label: Label, insts_left: usize) -> impl Iterator<Item = (Location, Reg)> {
        self.arrivals.get(&(label, insts_left)).into_iter().flatten().copied()
    }

    fn witness_of<Op>(&self, inst: &Inst<Op>) -> Option<&Witness> {
        self.witnesses.get(usize::from(inst.tag).checked_sub(1)?)
    }

    /// What an instruction's operands show, unless the allocator has given it another form.
    fn read_uses<Op>(&self, inst: &Inst<Op>) -> impl Iterator<Item = (Location, Reg)> {
        let is_unchanged = |witness: &&Witness| witness.uses.map(|used| used.1) == inst.uses.map(Reg::is_some);
        let uses =
            self.witness_of(inst).filter(is_unchanged).into_iter().flat_map(|witness| witness.uses).zip(inst.uses);
        uses.filter(|((watched, _), now)| watched.is_some() && now.is_physical())
            .map(|((watched, _), now)| (Location::Reg(now), watched))
    }

    fn step<Op>(&self, mir: &Mir<Op>, known: &mut Known, inst: &Inst<Op>, effect: Effect) {
        let mut moved = SmallVec::<[_; 2]>::new();
        let overwritten = match effect {
            Effect::None => None,
            Effect::Overwrite(slot) | Effect::Move(Location::Slot(slot), ..)
                if self.is_spill_slot.get(slot.index()) == Some(&false) =>
            {
                None
            }
            Effect::Overwrite(slot) => Some(Location::Slot(slot)),
            Effect::Move(to, from, bytes) => {
                let whole = known.iter().filter(|fact| fact.0 == from && mir.regs[fact.1].class.bytes <= bytes);
                moved.extend(whole.map(|fact| (to, fact.1)));
                Some(to)
            }
        };
        let (written, truncated) = (mir.written_by(inst), mir.implicit(inst).truncates);
        known.retain(|&(location, value)| match location {
            Location::Reg(reg) if written.contains(reg) || (truncated.contains(reg) && mir.is_wide(value)) => false,
            _ => Some(location) != overwritten,
        });
        let witness = self.witness_of(inst);
        let target = if inst.def.is_physical() { Some(Location::Reg(inst.def)) } else { overwritten };
        let defined = target.zip(witness.map(|witness| witness.def).filter(|def| def.is_some()));
        let left = witness.into_iter().flat_map(|witness| witness.leaves.iter().copied());
        for fact in moved.into_iter().chain(defined).chain(left) {
            learn(known, fact);
        }
    }
}

fn learn(known: &mut Known, fact: (Location, Reg)) {
    if known.len() < MAX_KNOWN && !known.contains(&fact) {
        known.push(fact);
    }
}

/// For each virtual register, how often it is set, and the one that it is a mere copy of.
struct Sources(IdVec<Reg, (u32, Reg)>);

impl Sources {
    fn new<Op>(mir: &Mir<Op>) -> Self {
        let mut regs: IdVec<Reg, (u32, Reg)> = IdVec::default();
        regs.reset(mir.regs.len(), (0, Reg::NONE));
        for inst in mir.insts.iter().filter(|inst| inst.second_def.is_virtual()) {
            regs[inst.second_def].0 += 1 + u32::from(mir.regs[inst.second_def].merged);
        }
        for inst in mir.insts.iter().filter(|inst| inst.def.is_virtual()) {
            let (own, source) = (mir.regs[inst.def], inst.uses[0]);
            let keeps_all = inst.overlap == Overlap::Copy && source.is_virtual() && {
                let class = mir.regs[source].class;
                class.bank == own.class.bank && class.bytes >= own.class.bytes
            };
            regs[inst.def] = (regs[inst.def].0 + 1 + u32::from(own.merged), if keeps_all { source } else { Reg::NONE });
        }
        Self(regs)
    }

    /// The first register to hold the value of `reg`, if that has one value only.
    fn of(&self, reg: Reg) -> Option<Reg> {
        let is_set_once = |reg: &Reg| reg.is_virtual() && self.0[*reg].0 == 1;
        let chain =
            std::iter::successors(Some(reg).filter(is_set_once), |&reg| Some(self.0[reg].1).filter(is_set_once));
        chain.take(MAX_COPIES).last()
    }
}
