//! What the legaliser asks of a target.

use ir::{CallConv, Intrinsic, Type};

/// A processor with the features of one function.
pub trait Machine {
    /// Whether an arithmetic intrinsic is selected as it stands. `operand` is the legal type of its first argument.
    fn has_intrinsic(&self, intrinsic: Intrinsic, operand: Type) -> bool;

    /// How the names of the target's own intrinsics start.
    fn intrinsic_prefix(&self) -> &'static str {
        "llvm.x86."
    }

    /// Whether a result made of these legal parts needs no memory.
    fn returns_in_registers(&self, conv: CallConv, parts: &[Type]) -> bool;

    /// Whether it can compare and exchange two words at once.
    fn has_double_cmpxchg(&self) -> bool {
        false
    }
}
