//! What the optimiser needs to know of a processor's speed and of the size of its code.

use crate::Triple;

/// Costs are in units of one simple machine instruction.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// The size of a call beyond its arguments: itself, and the registers that it clobbers.
    pub call: u32,
    /// The size of a switch, beyond one for each target and the default.
    pub switch: u32,
    /// The time of a load that hits the cache.
    pub load: u32,
    pub multiply: u32,
    /// The time of a float sum or product, or of a conversion to or from an integer.
    pub float: u32,
    /// The time of an intrinsic that takes an instruction or two, such as a minimum or a rotation.
    pub simple_intrinsic: u32,
    /// The time of a select of floats on a comparison of floats, which gives a mask. No other is cheap.
    pub float_select: u32,
    /// The bits that one conditional move chooses.
    pub select_bits: u32,
    /// The work that is worth doing in vain to save a branch.
    pub branch: u32,
    /// The same for a branch that is marked `!unpredictable`.
    pub unpredictable_branch: u32,
    /// The most bytes that a `memcmp` in line loads at once, from any address. It is a power of two.
    pub unaligned_load_bytes: u64,
    /// What an addressing mode can multiply an index by.
    pub index_scales: &'static [i64],
    /// Widths of integers that are cheap to load and to store, even where the data layout does not call them native.
    pub common_widths: &'static [u32],
}

/// Tuned on x86-64.
const GENERIC: Costs = Costs {
    call: 4,
    switch: 2,
    load: 2,
    multiply: 2,
    float: 2,
    simple_intrinsic: 2,
    float_select: 2,
    select_bits: 64,
    branch: 4,
    unpredictable_branch: 12,
    unaligned_load_bytes: 8,
    index_scales: &[1, 2, 4, 8],
    common_widths: &[8, 16, 32],
};

impl Triple {
    /// The costs on this machine. One table serves them all, until measurements give one a table of its own.
    #[inline]
    pub fn costs(&self) -> &'static Costs {
        &GENERIC
    }
}
