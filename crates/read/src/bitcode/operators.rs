//! The codes of operators and of their flags, which instructions and constant expressions share.

use ir::{Flags, FloatPredicate, IntPredicate, Op};

use super::{Fault, Result};

/// Integer and float operators share codes.
#[inline]
pub fn binary(code: u64, is_float: bool) -> Result<Op> {
    use Op::*;
    const INT: [Op; 13] = [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    const FLOAT: [Option<Op>; 7] = [Some(FAdd), Some(FSub), Some(FMul), None, Some(FDiv), None, Some(FRem)];
    let op = if is_float { FLOAT.get(code as usize).copied().flatten() } else { INT.get(code as usize).copied() };
    op.ok_or_else(|| Fault::unknown("binary operator", code))
}

pub fn unary(code: u64) -> Result<Op> {
    if code == 0 { Ok(Op::FNeg) } else { Err(Fault::unknown("unary operator", code)) }
}

#[inline]
pub fn cast(code: u64) -> Result<Op> {
    use Op::*;
    #[rustfmt::skip]
    const CASTS: [Op; 14] = [
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, Bitcast, AddrSpaceCast,
        PtrToAddr,
    ];
    CASTS.get(code as usize).copied().ok_or_else(|| Fault::unknown("cast", code))
}

#[inline]
pub fn compare(code: u64) -> Result<Op> {
    let op = match code.checked_sub(32) {
        Some(index) => IntPredicate::ALL.get(index as usize).map(|&predicate| Op::ICmp(predicate)),
        None => FloatPredicate::ALL.get(code as usize).map(|&predicate| Op::FCmp(predicate)),
    };
    op.ok_or_else(|| Fault::unknown("predicate", code))
}

/// The flags that `bits` stand for on this operator.
#[inline(always)]
pub fn flags(op: Op, bits: u64) -> Flags {
    use Op::*;
    if bits == 0 {
        return Flags::empty();
    }
    let meanings: &[Flags] = match op {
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
    };
    let set = meanings.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
    set.fold(Flags::empty(), |flags, (_, &flag)| flags | flag)
}
