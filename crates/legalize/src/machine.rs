//! What the legaliser asks of a target.

use ir::{CallConv, Intrinsic, Op, Type, VectorType};

/// An operation on vector registers that not every machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOp {
    Inst(Op),
    /// A shift whose amount is one scalar.
    UniformShift(Op),
    Intrinsic(Intrinsic),
}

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

    /// Whether an `fp128` is passed and returned as it is, and not as an `i128`.
    fn passes_quads(&self) -> bool;

    /// Whether it can compare and exchange two words at once.
    fn has_double_cmpxchg(&self) -> bool {
        false
    }

    /// The width of the widest vector that is selected: 128, 256, or 0 if there is none.
    fn vector_bits(&self) -> u32 {
        0
    }

    /// The width of the widest register in which LLVM passes vectors on this processor.
    fn passed_vector_bits(&self) -> u32 {
        self.vector_bits()
    }

    /// Whether an operation is selected as it stands. `source` differs from `result` only for a cast.
    /// `insertelement` is always selected, so the question about it is whether it takes one instruction.
    fn has_vector_op(&self, _op: VectorOp, _result: VectorType, _source: VectorType) -> bool {
        false
    }

    /// Whether a `shufflevector` of two registers into a third of the same type is selected as it stands.
    fn has_shuffle(&self, _ty: VectorType, _mask: &[Option<u8>]) -> bool {
        false
    }
}
