//! Operators and their flags, which instructions and constant expressions share. In each table the index is the code.

use ir::Op::{self, *};
use ir::{Flags, FloatPredicate, IntPredicate};

pub const INT_BINARY: [Op; 13] = [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];

/// Each has the code of its signed counterpart among [`INT_BINARY`].
pub const FLOAT_BINARY: [Option<Op>; 7] = [Some(FAdd), Some(FSub), Some(FMul), None, Some(FDiv), None, Some(FRem)];

pub const UNARY: [Op; 1] = [FNeg];

#[rustfmt::skip]
pub const CASTS: [Op; 14] = [
    Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, Bitcast, AddrSpaceCast,
    PtrToAddr,
];

pub const FLOAT_PREDICATES: &[FloatPredicate] = FloatPredicate::ALL;

/// Their codes start at [`FIRST_INT_PREDICATE`].
pub const INT_PREDICATES: &[IntPredicate] = IntPredicate::ALL;
pub const FIRST_INT_PREDICATE: u64 = 32;

/// Among the flags of a `getelementptr`.
pub const INBOUNDS: u64 = 1 << 0;

/// The flags that each bit stands for on this operator, from the lowest on.
#[inline(always)]
pub fn flag_bits(op: Op) -> &'static [Flags] {
    match op {
        Add | Sub | Mul | Shl | Trunc => &[Flags::NUW, Flags::NSW],
        UDiv | SDiv | LShr | AShr => &[Flags::EXACT],
        Or => &[Flags::DISJOINT],
        ZExt | UiToFp => &[Flags::NNEG],
        ICmp(_) => &[Flags::SAMESIGN],
        Gep(_) => &const { [Flags::INBOUNDS.union(Flags::NSW), Flags::NSW, Flags::NUW] },
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp(_) | FpTrunc | FpExt | Select | Phi | Call(_) => &[
            Flags::FAST,
            Flags::NNAN,
            Flags::NINF,
            Flags::NSZ,
            Flags::ARCP,
            Flags::CONTRACT,
            Flags::AFN,
            Flags::REASSOC,
        ],
        _ => &[],
    }
}
