//! What the optimiser asks of a back end.

use ir::{Function, GlobalId, Module};

/// The back end that is going to compile a module. Without one, no vector code is made.
///
/// The optimiser has no table of what vector operations cost. It writes the code that it has in mind, and asks.
pub trait Machine: Sync {
    /// The width of the vectors that are best for a function, or 0 if it is to have none.
    fn vector_bits(&self, module: &Module, function: GlobalId) -> u32;

    /// How long the instructions that are selected for `sample` take, in units of a simple one, without those of its
    /// first and its last block. Gives `None` if it cannot be compiled. The sample is used up.
    fn time(&self, module: &Module, sample: &mut Function) -> Option<u32>;
}

/// The transformations that can be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches {
    pub vectorize_loops: bool,
    pub vectorize_straight_lines: bool,
    pub unroll: bool,
}

impl Default for Switches {
    fn default() -> Self {
        Self { vectorize_loops: true, vectorize_straight_lines: true, unroll: true }
    }
}
