//! Checks an allocation by running it on symbols.
//!
//! Each register and slot holds a set of names: the original registers that it is known to equal on every path. Every
//! instruction must find the name that it used to read in the place that it now reads. The checker shares nothing with
//! the allocator but the list of what was done.

use ir::IdVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mir::{Inst, Label, Location, Mir, Overlap, Reg, RegSet, SlotId};

#[derive(Clone, Copy)]
pub enum Event {
    /// An original instruction, and where it is now unless it was dropped.
    Inst(usize, Option<usize>),
    Move {
        from: Location,
        to: Location,
    },
    Swap(Reg, Reg),
}

#[derive(Default)]
pub struct Trace {
    pub blocks: IdVec<Label, Vec<Event>>,
    /// The events of the block that is being written.
    pub pending: Vec<Event>,
    /// The slot that an original instruction now has for an operand.
    pub folded: FxHashMap<usize, SlotId>,
}

#[derive(Clone, Default)]
struct State(FxHashSet<(Location, Reg)>);

impl State {
    fn names(&self, place: Location) -> Vec<Reg> {
        self.0.iter().filter(|fact| fact.0 == place).map(|fact| fact.1).collect()
    }

    fn set(&mut self, place: Location, names: impl IntoIterator<Item = Reg>) {
        self.0.retain(|fact| fact.0 != place);
        self.0.extend(names.into_iter().map(|name| (place, name)));
    }

    /// Physical registers get new values, which go by the registers' own names.
    fn overwrite(&mut self, regs: RegSet) {
        self.0.retain(|&(place, name)| {
            !regs.contains(name) && !matches!(place, Location::Reg(reg) if regs.contains(reg))
        });
        self.0.extend(regs.iter().map(|reg| (Location::Reg(reg), reg)));
    }

    fn step<Op>(
        &mut self,
        mir: &Mir<Op>,
        old: &Inst<Op>,
        new: Option<&Inst<Op>>,
        slot: Option<SlotId>,
    ) -> Result<(), String> {
        let source = old.uses[0];
        if old.overlap == Overlap::Copy {
            // Whatever equals the source equals the copy, whether or not anything moves.
            let equal: Vec<_> = self.0.iter().filter(|fact| fact.1 == source).map(|fact| fact.0).collect();
            self.0.retain(|fact| fact.1 != old.def);
            self.0.extend(equal.into_iter().map(|place| (place, old.def)));
        }
        let Some(new) = new else { return Ok(()) };
        let implicit = mir.implicit(old);
        let mut inputs = implicit.reads.iter().map(|reg| (reg, vec![Location::Reg(reg)])).collect::<Vec<_>>();
        for (operand, &name) in old.uses.iter().enumerate().filter(|(_, name)| name.is_some()) {
            // Folding may have exchanged the operands.
            inputs.push(match slot {
                Some(slot) => {
                    (name, new.uses.iter().map(|&reg| Location::Reg(reg)).chain([Location::Slot(slot)]).collect())
                }
                None => (name, vec![Location::Reg(new.uses[operand])]),
            });
        }
        if let Some((name, _)) =
            inputs.iter().find(|(name, places)| places.iter().all(|&place| !self.0.contains(&(place, *name))))
        {
            return Err(format!("{name:?} is not where it is read"));
        }
        let is_clobbered = |operand: usize| mir.written_by(new).contains(new.uses[operand]);
        if let Some(operand) = (0..4).find(|&operand| {
            slot.is_none() && old.uses[operand].is_virtual() && old.reads_late(operand) && is_clobbered(operand)
        }) {
            return Err(format!("{:?} is overwritten before it is read", old.uses[operand]));
        }

        let target = match slot {
            Some(slot) if !new.def.is_some() => Location::Slot(slot),
            _ => Location::Reg(new.def),
        };
        if old.overlap == Overlap::Copy {
            let read =
                new.uses.iter().find(|reg| reg.is_some()).map(|&reg| Location::Reg(reg)).or(slot.map(Location::Slot));
            self.set(target, read.map(|place| self.names(place)).unwrap_or_default());
        } else {
            self.overwrite(implicit.writes);
            let is_truncated = |place| matches!(place, Location::Reg(reg) if implicit.truncates.contains(reg));
            self.0.retain(|&(place, name)| !(is_truncated(place) && name.is_virtual() && mir.is_wide(name)));
            if old.second_def.is_some() {
                if new.second_def == new.def {
                    return Err(format!("{:?} and {:?} are written to one register", old.def, old.second_def));
                }
                self.0.retain(|fact| fact.1 != old.second_def);
                self.set(Location::Reg(new.second_def), [old.second_def]);
            }
            if old.def.is_some() {
                self.0.retain(|fact| fact.1 != old.def);
                self.set(target, [old.def]);
            }
        }
        Ok(())
    }
}

pub fn run<Op>(mir: &Mir<Op>, original: &[Inst<Op>], trace: &Trace) -> Result<(), String> {
    let mut entries = IdVec::<Label, Option<State>>::default();
    entries.reset(mir.blocks.len(), None);
    entries[mir.order[0]].get_or_insert_default().overwrite(RegSet::ALL);
    let mut stale: FxHashSet<Label> = mir.order.iter().copied().collect();
    // Sets only shrink, so a name that is missing now will be missing at the fixed point.
    while mir.order.iter().any(|label| stale.contains(label) && entries[*label].is_some()) {
        for &label in &mir.order {
            let Some(entry) = &entries[label] else { continue };
            if !stale.remove(&label) {
                continue;
            }
            let mut state = entry.clone();
            for &event in &trace.blocks[label] {
                match event {
                    Event::Inst(old, new) => {
                        let stepped = state.step(
                            mir,
                            &original[old],
                            new.map(|new| &mir.insts[new]),
                            trace.folded.get(&old).copied(),
                        );
                        stepped.map_err(|fault| format!("{fault}, in {label:?} at what was instruction {old}"))?;
                    }
                    Event::Move { from, to } => state.set(to, state.names(from)),
                    Event::Swap(first, second) => {
                        let [in_first, in_second] = [first, second].map(|reg| state.names(Location::Reg(reg)));
                        state.set(Location::Reg(second), in_first);
                        state.set(Location::Reg(first), in_second);
                    }
                }
            }
            for &next in mir.successors(label) {
                let known = entries[next].get_or_insert_with(|| {
                    stale.insert(next);
                    state.clone()
                });
                let before = known.0.len();
                known.0.retain(|fact| state.0.contains(fact));
                if known.0.len() < before {
                    stale.insert(next);
                }
            }
        }
    }
    Ok(())
}
