//! Register allocation: a single pass for `-O0`, and a global allocator for `-O2`.

mod fast;
mod global;

pub(crate) use self::fast::{Arrival, Fast, Home};
use crate::mir::{Mir, Opcode, RegSet, Registers};

pub struct Allocator<Op> {
    fast: fast::Fast<Op>,
    global: global::Global<Op>,
}

impl<Op> Default for Allocator<Op> {
    fn default() -> Self {
        Self { fast: fast::Fast::default(), global: global::Global::default() }
    }
}

impl<Op: Opcode> Allocator<Op> {
    /// Replaces every virtual register, and gives the physical ones that the function now writes.
    ///
    /// Even when asked to be `thorough`, it leaves a function in which too much is live at once to the single pass.
    /// With `check`, it panics if the global allocator's result does not compute what its input did.
    pub fn run(&mut self, mir: &mut Mir<Op>, registers: &Registers, thorough: bool, check: bool) -> RegSet {
        if thorough && self.global.run(mir, registers, check) {
            mir.insts.iter().fold(RegSet::EMPTY, |written, inst| written | mir.written_by(inst))
        } else {
            self.fast.run(mir, registers)
        }
    }
}
