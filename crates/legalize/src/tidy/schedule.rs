//! Reorders vector code that would not fit the registers.
//!
//! An operation on a wide vector is expanded for all of its registers before the next one starts, so every register of
//! every operand is live at once. Here each *run* of instructions without effects is put in depth-first order, which
//! finishes one register of a result before it starts on the next. The new order is kept only if it needs fewer registers.

use ir::{Function, IdVec, InstId, Module, Op};

use super::is_quiet;

/// A run may have this many values of its own live in one bank, which leaves a few registers for others.
const ROOM: u32 = 10;

#[derive(Clone, Copy, Default)]
struct State {
    uses: u32,
    /// The number of its run, from 1, and its uses there.
    run: u32,
    uses_in_run: u32,
    /// How many of those are still to come.
    pending: u32,
    is_placed: bool,
}

#[derive(Default)]
pub struct Scheduler {
    states: IdVec<InstId, State>,
    run: u32,
}

fn locals(f: &Function, id: InstId) -> impl DoubleEndedIterator<Item = InstId> {
    f.operands(id).iter().filter_map(|operand| operand.as_local())
}

impl Scheduler {
    pub fn run(&mut self, module: &Module, f: &mut Function) {
        self.states.reset(f.inst_capacity(), State::default());
        self.run = 0;
        let all = Vec::from_iter(f.all_insts());
        for used in all.iter().flat_map(|&id| locals(f, id)) {
            self.states[used].uses += 1;
        }
        let mut start = 0;
        for (position, &id) in all.iter().enumerate() {
            if is_quiet(module, f, id) {
                continue;
            }
            let run = &all[start..position];
            if run.len() > ROOM as usize && run.iter().any(|&id| f[id].ty.is_vector()) {
                self.reorder(f, run, id);
            }
            start = position + 1;
        }
    }

    /// `end` follows the run.
    fn reorder(&mut self, f: &mut Function, run: &[InstId], end: InstId) {
        self.run += 1;
        for &id in run {
            self.states[id].run = self.run;
        }
        for used in run.iter().flat_map(|&id| locals(f, id)) {
            if self.states[used].run == self.run {
                self.states[used].uses_in_run += 1;
            }
        }
        let before = self.excess(f, run);
        if before == 0 {
            return;
        }
        let order = self.depth_first(f, run);
        if order.len() < run.len() || self.excess(f, &order) >= before {
            return;
        }
        // The variables take their values in the old order, once all are computed.
        for &id in run.iter().rev() {
            f.notes.hand_over_debug_records(id, end);
        }
        let block = f.block_of(end).expect("an instruction in a block");
        for id in order {
            f.remove(id);
            f.insert(id, block, Some(end));
        }
    }

    fn outlives_run(&self, id: InstId) -> bool {
        let State { uses, uses_in_run, .. } = self.states[id];
        uses > uses_in_run || uses == 0
    }

    /// Each value that outlives the run, in the old order, straight after those that it still needs.
    fn depth_first(&mut self, f: &Function, run: &[InstId]) -> Vec<InstId> {
        let mut order = Vec::with_capacity(run.len());
        let mut stack = Vec::from_iter(run.iter().rev().filter(|&&id| self.outlives_run(id)).map(|&id| (id, false)));
        while let Some((id, is_ready)) = stack.pop() {
            if is_ready {
                order.push(id);
            } else if self.states[id].run == self.run && !std::mem::replace(&mut self.states[id].is_placed, true) {
                stack.push((id, true));
                // Loads come last, so that they need not wait in a register for the other operands.
                let first = stack.len();
                stack.extend(locals(f, id).rev().map(|used| (used, false)));
                stack[first..].sort_by_key(|&(used, _)| !matches!(f[used].op, Op::Load(_)));
            }
        }
        order
    }

    /// By how many registers an order exceeds the room at its worst, in both banks together.
    fn excess(&mut self, f: &Function, order: &[InstId]) -> u32 {
        let bank = |id: InstId| usize::from(f[id].ty.is_vector() || f[id].ty.is_float());
        let (mut live, mut most) = ([0u32; 2], [ROOM; 2]);
        for &id in order {
            self.states[id].pending = self.states[id].uses_in_run;
        }
        for &id in order {
            for used in locals(f, id) {
                if self.states[used].run != self.run {
                    continue;
                }
                self.states[used].pending -= 1;
                if self.states[used].pending == 0 && !self.outlives_run(used) {
                    live[bank(used)] = live[bank(used)].saturating_sub(1);
                }
            }
            live[bank(id)] += 1;
            most[bank(id)] = most[bank(id)].max(live[bank(id)]);
        }
        most.iter().map(|most| most - ROOM).sum()
    }
}
