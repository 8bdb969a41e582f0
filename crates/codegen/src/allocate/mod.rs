//! Register allocation.

mod fast;

use crate::mir::{Mir, RegSet, Registers, Target};

pub struct Allocator<Op> {
    fast: fast::Fast<Op>,
}

impl<Op> Default for Allocator<Op> {
    fn default() -> Self {
        Self { fast: fast::Fast::default() }
    }
}

impl<Op: Target> Allocator<Op> {
    /// Replaces every virtual register, and gives the physical ones that the function now writes.
    pub fn run(&mut self, mir: &mut Mir<Op>, registers: &Registers, _thorough: bool, _check: bool) -> RegSet {
        self.fast.run(mir, registers)
    }
}
