//! Register allocation: a single pass for `-O0`, and a global allocator for `-O2`.

mod fast;
mod global;

pub(crate) use self::fast::{Arrival, Fast, Home};
use crate::mir::{Location, Mir, Opcode, Reg, RegSet, Registers};

pub struct Allocator<Op> {
    fast: fast::Fast<Op>,
    global: global::Global<Op>,
    /// Whether the last run was the global allocator's.
    was_global: bool,
}

impl<Op> Default for Allocator<Op> {
    fn default() -> Self {
        Self { fast: fast::Fast::default(), global: global::Global::default(), was_global: false }
    }
}

impl<Op: Opcode> Allocator<Op> {
    /// Replaces every virtual register, and gives the physical ones that the function now writes.
    ///
    /// Even when asked to be `thorough`, it leaves a function in which too much is live at once to the single pass.
    /// With `check`, it panics if the global allocator's result does not compute what its input did.
    pub fn run(&mut self, mir: &mut Mir<Op>, registers: &Registers, thorough: bool, check: bool) -> RegSet {
        self.was_global = thorough && self.global.run(mir, registers, check);
        if self.was_global {
            mir.insts.iter().fold(RegSet::EMPTY, |written, inst| written | mir.written_by(inst))
        } else {
            self.fast.run(mir, registers)
        }
    }

    /// Where some registers are as blocks start, as far as is known. Each comes with its block's place in the old order.
    pub fn locate_at_starts(&mut self, wanted: &[(u32, Reg)]) -> Vec<Option<Location>> {
        if self.was_global && !wanted.is_empty() { self.global.locate_at_starts(wanted) } else { Vec::new() }
    }
}
