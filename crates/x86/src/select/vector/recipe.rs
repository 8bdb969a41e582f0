//! Which instruction does each operation on vectors. The legaliser and the selector ask the same question here, so
//! what one leaves the other can take.

use ir::{FloatPredicate, IntPredicate, Intrinsic, Op, Type, VectorType};
use legalize::VectorOp;

use crate::features::Features;
use crate::select::float::rounding_mode;
use crate::table::*;

#[derive(Clone, Copy)]
pub enum Recipe {
    /// With its immediate.
    Unary(&'static Row, i32),
    Binary(&'static Row),
    /// With its predicate, and whether the operands are exchanged.
    Compare(&'static Row, i32, bool),
    /// By a register, and by an immediate.
    Shift(&'static Row, &'static Row),
    /// Without AVX, and with it.
    Blend(&'static Row, &'static Row),
    Fused,
    Negate,
    MaskedLoad(&'static Row),
    MaskedStore(&'static Row),
    ToHalf,
}

/// The rows for lanes of 8, 16, 32 and 64 bits, as far as there are any, each with the feature that it needs.
type ByWidth = [(&'static Row, Features)];

const SSE2: Features = Features::SSE2;
const SSSE3: Features = Features::SSSE3;
const SSE4_1: Features = Features::SSE4_1;

fn lane_bits(ty: VectorType) -> u32 {
    ty.element.int_width().or(ty.element.float_width()).unwrap_or(0)
}

pub fn bytes_of(ty: VectorType) -> u8 {
    (ty.lanes * lane_bits(ty) / 8) as u8
}

pub fn recipe(features: Features, op: VectorOp, result: VectorType, source: VectorType) -> Option<Recipe> {
    let is_wide = bytes_of(result).max(bytes_of(source)) > 16;
    let has_integers = !is_wide || features.contains(Features::AVX2);
    let by_size = |single, double| {
        [(32, single), (64, double)].into_iter().find(|row| row.0 == lane_bits(source)).map(|row| row.1)
    };
    let masked = |single, double| if features.contains(Features::AVX) { by_size(single, double) } else { None };
    match op {
        VectorOp::Inst(op) if op.is_cast() => conversion(features, op, result.element, source.element, has_integers),
        VectorOp::Intrinsic(Intrinsic::MaskedLoad) => masked(&VMASKMOVPS, &VMASKMOVPD).map(Recipe::MaskedLoad),
        VectorOp::Intrinsic(Intrinsic::MaskedStore) => {
            masked(&VMASKMOVPS_STORE, &VMASKMOVPD_STORE).map(Recipe::MaskedStore)
        }
        VectorOp::Intrinsic(Intrinsic::SignBits) => {
            let bytes = (source.element == Type::I8 && has_integers).then_some(&PMOVMSKB);
            by_size(&MOVMSKPS, &MOVMSKPD).or(bytes).map(|row| Recipe::Unary(row, 0))
        }
        VectorOp::Inst(Op::InsertElement) => match source.element {
            Type::I16 => Some(&PINSRW),
            _ if !features.contains(SSE4_1) => None,
            Type::I8 => Some(&PINSRB),
            Type::I32 => Some(&PINSRD),
            Type::I64 => Some(&PINSRQ),
            Type::FLOAT => Some(&INSERTPS),
            _ => None,
        }
        .map(Recipe::Binary),
        VectorOp::Inst(Op::Select) if source.element.is_float() || features.contains(SSE4_1) => match lane_bits(source)
        {
            32 => Some(Recipe::Blend(&BLENDVPS, &VBLENDVPS)),
            64 => Some(Recipe::Blend(&BLENDVPD, &VBLENDVPD)),
            _ => has_integers.then_some(Recipe::Blend(&PBLENDVB, &VPBLENDVB)),
        },
        _ if source.element.is_float() => on_floats(features, op, source.element == Type::FLOAT),
        _ if has_integers => on_integers(features, op, lane_bits(source)),
        VectorOp::Inst(Op::And) => Some(Recipe::Binary(&ANDPS)),
        VectorOp::Inst(Op::Or) => Some(Recipe::Binary(&ORPS)),
        VectorOp::Inst(Op::Xor) => Some(Recipe::Binary(&XORPS)),
        _ => None,
    }
}

fn on_integers(features: Features, op: VectorOp, bits: u32) -> Option<Recipe> {
    use Intrinsic::*;
    let width = bits.ilog2() as usize - 3;
    let pick = |rows: &ByWidth| rows.get(width).filter(|row| features.contains(row.1)).map(|row| row.0);
    let always = |rows: &[&'static Row]| rows.get(width).copied();
    let with_avx2 = |rows: &[&'static Row]| {
        if features.contains(Features::AVX2) { rows.get(width.checked_sub(2)?).copied() } else { None }
    };
    let shift = |rows: &[(&'static Row, &'static Row)]| {
        rows.get(width.checked_sub(1)?).map(|rows| Recipe::Shift(rows.0, rows.1))
    };
    let row = match op {
        VectorOp::UniformShift(Op::Shl) => {
            return shift(&[(&PSLLW, &PSLLW_IMM), (&PSLLD, &PSLLD_IMM), (&PSLLQ, &PSLLQ_IMM)]);
        }
        VectorOp::UniformShift(Op::LShr) => {
            return shift(&[(&PSRLW, &PSRLW_IMM), (&PSRLD, &PSRLD_IMM), (&PSRLQ, &PSRLQ_IMM)]);
        }
        VectorOp::UniformShift(_) => return shift(&[(&PSRAW, &PSRAW_IMM), (&PSRAD, &PSRAD_IMM)]),
        VectorOp::Inst(op) => match (op, bits) {
            (Op::And, _) => Some(&PAND),
            (Op::Or, _) => Some(&POR),
            (Op::Xor, _) => Some(&PXOR),
            (Op::Add, _) => always(&[&PADDB, &PADDW, &PADDD, &PADDQ]),
            (Op::Sub, _) => always(&[&PSUBB, &PSUBW, &PSUBD, &PSUBQ]),
            (Op::Mul, 16) => Some(&PMULLW),
            (Op::Mul, 32) if features.contains(SSE4_1) => Some(&PMULLD),
            (Op::Shl, _) => with_avx2(&[&VPSLLVD, &VPSLLVQ]),
            (Op::LShr, _) => with_avx2(&[&VPSRLVD, &VPSRLVQ]),
            (Op::AShr, _) => with_avx2(&[&VPSRAVD]),
            (Op::ICmp(IntPredicate::Eq), _) => {
                pick(&[(&PCMPEQB, SSE2), (&PCMPEQW, SSE2), (&PCMPEQD, SSE2), (&PCMPEQQ, SSE4_1)])
            }
            (Op::ICmp(IntPredicate::Sgt), _) => {
                pick(&[(&PCMPGTB, SSE2), (&PCMPGTW, SSE2), (&PCMPGTD, SSE2), (&PCMPGTQ, Features::SSE4_2)])
            }
            _ => None,
        },
        VectorOp::Intrinsic(intrinsic) => match intrinsic {
            Abs => return pick(&[(&PABSB, SSSE3), (&PABSW, SSSE3), (&PABSD, SSSE3)]).map(|row| Recipe::Unary(row, 0)),
            Smin => pick(&[(&PMINSB, SSE4_1), (&PMINSW, SSE2), (&PMINSD, SSE4_1)]),
            Smax => pick(&[(&PMAXSB, SSE4_1), (&PMAXSW, SSE2), (&PMAXSD, SSE4_1)]),
            Umin => pick(&[(&PMINUB, SSE2), (&PMINUW, SSE4_1), (&PMINUD, SSE4_1)]),
            Umax => pick(&[(&PMAXUB, SSE2), (&PMAXUW, SSE4_1), (&PMAXUD, SSE4_1)]),
            SaddSat => always(&[&PADDSB, &PADDSW]),
            UaddSat => always(&[&PADDUSB, &PADDUSW]),
            SsubSat => always(&[&PSUBSB, &PSUBSW]),
            UsubSat => always(&[&PSUBUSB, &PSUBUSW]),
            Average => always(&[&PAVGB, &PAVGW]),
            UMulHigh if bits == 16 => Some(&PMULHUW),
            SMulHigh if bits == 16 => Some(&PMULHW),
            RoundedProduct if bits == 16 && features.contains(SSSE3) => Some(&PMULHRSW),
            UMulHalves if bits == 64 => Some(&PMULUDQ),
            SMulHalves if bits == 64 && features.contains(SSE4_1) => Some(&PMULDQ),
            MulAddPairs if bits == 16 => Some(&PMADDWD),
            SumDifferences if bits == 8 => Some(&PSADBW),
            PackSigned if bits == 16 => Some(&PACKSSWB),
            PackSigned if bits == 32 => Some(&PACKSSDW),
            PackUnsigned if bits == 16 => Some(&PACKUSWB),
            PackUnsigned if bits == 32 && features.contains(SSE4_1) => Some(&PACKUSDW),
            LookUp => pick(&[(&PSHUFB, SSSE3)]),
            _ => None,
        },
    };
    row.map(Recipe::Binary)
}

fn on_floats(features: Features, op: VectorOp, is_single: bool) -> Option<Recipe> {
    let row = |single, double| if is_single { single } else { double };
    Some(match op {
        VectorOp::Inst(Op::FNeg) => Recipe::Negate,
        VectorOp::Inst(Op::FAdd) => Recipe::Binary(row(&ADDPS, &ADDPD)),
        VectorOp::Inst(Op::FSub) => Recipe::Binary(row(&SUBPS, &SUBPD)),
        VectorOp::Inst(Op::FMul) => Recipe::Binary(row(&MULPS, &MULPD)),
        VectorOp::Inst(Op::FDiv) => Recipe::Binary(row(&DIVPS, &DIVPD)),
        VectorOp::Inst(Op::FCmp(predicate)) => {
            let (number, is_exchanged) = float_comparison(features, predicate)?;
            Recipe::Compare(row(&CMPPS, &CMPPD), number, is_exchanged)
        }
        VectorOp::Intrinsic(Intrinsic::Sqrt) => Recipe::Unary(row(&SQRTPS, &SQRTPD), 0),
        VectorOp::Intrinsic(Intrinsic::Fma | Intrinsic::Fmuladd) if features.contains(Features::FMA) => Recipe::Fused,
        VectorOp::Intrinsic(intrinsic) if features.contains(SSE4_1) => {
            Recipe::Unary(row(&ROUNDPS, &ROUNDPD), rounding_mode(intrinsic)?)
        }
        _ => return None,
    })
}

/// The immediate with which `cmpps` and its kin test a predicate, and whether the operands are exchanged for that.
pub fn float_comparison(features: Features, predicate: FloatPredicate) -> Option<(i32, bool)> {
    use FloatPredicate::*;
    let numbered =
        [(Oeq, 0), (Olt, 1), (Ole, 2), (Uno, 3), (Une, 4), (Uge, 5), (Ugt, 6), (Ord, 7), (Ueq, 8), (One, 12)];
    let (found, number) =
        numbered.into_iter().find(|&(found, _)| found == predicate || found == predicate.swapped())?;
    (number < 8 || features.contains(Features::AVX)).then_some((number, found != predicate))
}

fn conversion(features: Features, op: Op, to: Type, from: Type, has_integers: bool) -> Option<Recipe> {
    let has_halves = features.contains(Features::F16C);
    let row = match (op, from, to) {
        (Op::SExt | Op::ZExt, ..) if features.contains(SSE4_1) && has_integers => {
            let (signed, unsigned) = match (from, to) {
                (Type::I8, Type::I16) => (&PMOVSXBW, &PMOVZXBW),
                (Type::I8, Type::I32) => (&PMOVSXBD, &PMOVZXBD),
                (Type::I8, _) => (&PMOVSXBQ, &PMOVZXBQ),
                (Type::I16, Type::I32) => (&PMOVSXWD, &PMOVZXWD),
                (Type::I16, _) => (&PMOVSXWQ, &PMOVZXWQ),
                _ => (&PMOVSXDQ, &PMOVZXDQ),
            };
            if op == Op::SExt { signed } else { unsigned }
        }
        (Op::SiToFp, Type::I32, Type::FLOAT) => &CVTDQ2PS,
        (Op::SiToFp, Type::I32, Type::DOUBLE) => &CVTDQ2PD,
        (Op::FpToSi, Type::FLOAT, Type::I32) => &CVTTPS2DQ,
        (Op::FpToSi, Type::DOUBLE, Type::I32) => &CVTTPD2DQ,
        (Op::FpExt, Type::FLOAT, Type::DOUBLE) => &CVTPS2PD,
        (Op::FpTrunc, Type::DOUBLE, Type::FLOAT) => &CVTPD2PS,
        (Op::FpExt, Type::HALF | Type::I16, Type::FLOAT) if has_halves => &VCVTPH2PS,
        (Op::FpTrunc, Type::FLOAT, Type::HALF | Type::I16) if has_halves => return Some(Recipe::ToHalf),
        _ => return None,
    };
    Some(Recipe::Unary(row, 0))
}
