//! Which instruction does each operation on vectors. The legaliser and the selector ask the same question here, so
//! what one leaves the other can take.

use ir::{FloatPredicate, IntPredicate, Intrinsic, Op, Type, VectorType};
use legalize::VectorOp;

use crate::select::float::float_rows;
use crate::table::*;

#[derive(Clone, Copy)]
pub enum Recipe {
    /// One instruction, at the shape of the source.
    Plain(&'static Row),
    /// Conversions one after the other, each at its own shape.
    Convert([Option<(&'static Row, Shape)>; 2]),
    /// With the instruction for zero on the right, and whether the operands are exchanged otherwise.
    Compare(&'static Row, Option<&'static Row>, bool),
    /// From all lanes to one.
    Reduce(&'static Row),
    /// Both operands are narrowed, into the two halves of the result.
    Pack(&'static Row),
    /// The selector has a method for it.
    Special,
}

pub fn lane_bytes(ty: VectorType) -> u8 {
    (ty.element.int_width().or(ty.element.float_width()).unwrap_or(0) / 8) as u8
}

pub fn recipe(op: VectorOp, result: VectorType, source: VectorType) -> Option<Recipe> {
    match op {
        VectorOp::Inst(op) if op.is_cast() => conversion(op, result, source),
        VectorOp::Inst(Op::InsertElement | Op::Select) => Some(Recipe::Special),
        VectorOp::Intrinsic(Intrinsic::SignBits) => Some(Recipe::Special),
        _ if source.element.is_float() => on_floats(op),
        _ => on_integers(op, Shape::full(lane_bytes(source))),
    }
}

fn on_integers(op: VectorOp, shape: Shape) -> Option<Recipe> {
    use Intrinsic::*;
    let special_if = |holds: bool| holds.then_some(Recipe::Special);
    let reduce = |row: &'static Row| row.has_shape(shape).then_some(Recipe::Reduce(row));
    let row = match op {
        VectorOp::UniformShift(_) => return Some(Recipe::Special),
        VectorOp::Inst(op) => match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::LShr | Op::AShr => {
                return Some(Recipe::Special);
            }
            Op::Shl => &USHL,
            Op::ICmp(predicate) => return integer_comparison(predicate),
            _ => return None,
        },
        VectorOp::Intrinsic(intrinsic) => match intrinsic {
            Abs => &ABS,
            Smin => &SMIN,
            Smax => &SMAX,
            Umin => &UMIN,
            Umax => &UMAX,
            SaddSat => &SQADD,
            UaddSat => &UQADD,
            SsubSat => &SQSUB,
            UsubSat => &UQSUB,
            Average => &URHADD,
            Ctlz => &CLZ_V,
            Bitreverse if shape.lane == 1 => &RBIT_V,
            LookUp if shape.lane == 1 => &TBL,
            Ctpop => return Some(Recipe::Special),
            MulAddPairs => return special_if(shape.lane == 2),
            SumDifferences | UMulAddBytes | SMulAddBytes => return special_if(shape.lane == 1),
            PackSigned if shape.lane > 1 => return Some(Recipe::Pack(&SQXTN)),
            PackUnsigned if shape.lane > 1 => return Some(Recipe::Pack(&SQXTUN)),
            VectorReduceAdd => return reduce(&ADDV),
            VectorReduceSmax => return reduce(&SMAXV),
            VectorReduceSmin => return reduce(&SMINV),
            VectorReduceUmax => return reduce(&UMAXV),
            VectorReduceUmin => return reduce(&UMINV),
            _ => return None,
        },
    };
    row.has_shape(shape).then_some(Recipe::Plain(row))
}

fn integer_comparison(predicate: IntPredicate) -> Option<Recipe> {
    use IntPredicate::*;
    Some(match predicate {
        Eq => Recipe::Compare(&CMEQ, Some(&CMEQ_ZERO), false),
        Sgt => Recipe::Compare(&CMGT, Some(&CMGT_ZERO), false),
        Sge => Recipe::Compare(&CMGE, Some(&CMGE_ZERO), false),
        Slt => Recipe::Compare(&CMGT, Some(&CMLT_ZERO), true),
        Sle => Recipe::Compare(&CMGE, Some(&CMLE_ZERO), true),
        Ugt | Ult => Recipe::Compare(&CMHI, None, predicate == Ult),
        Uge | Ule => Recipe::Compare(&CMHS, None, predicate == Ule),
        Ne => return None,
    })
}

/// For the predicates that take one instruction.
pub fn float_comparison(predicate: FloatPredicate) -> Option<Recipe> {
    Some(match predicate {
        FloatPredicate::Oeq => Recipe::Compare(&FCMEQ, Some(&FCMEQ_ZERO), false),
        FloatPredicate::Ogt => Recipe::Compare(&FCMGT, Some(&FCMGT_ZERO), false),
        FloatPredicate::Oge => Recipe::Compare(&FCMGE, Some(&FCMGE_ZERO), false),
        FloatPredicate::Olt => Recipe::Compare(&FCMGT, Some(&FCMLT_ZERO), true),
        FloatPredicate::Ole => Recipe::Compare(&FCMGE, Some(&FCMLE_ZERO), true),
        _ => return None,
    })
}

fn on_floats(op: VectorOp) -> Option<Recipe> {
    Some(match op {
        VectorOp::Inst(Op::FNeg) => Recipe::Plain(&FNEG_V),
        VectorOp::Inst(Op::FDiv) => Recipe::Plain(&FDIV_V),
        VectorOp::Inst(Op::FAdd | Op::FSub | Op::FMul) => Recipe::Special,
        VectorOp::Inst(Op::FCmp(predicate)) => float_comparison(predicate).unwrap_or(Recipe::Special),
        VectorOp::Intrinsic(Intrinsic::Fma | Intrinsic::Fmuladd) => Recipe::Special,
        VectorOp::Intrinsic(intrinsic) => Recipe::Plain(float_rows(intrinsic)?[1]),
        _ => return None,
    })
}

fn conversion(op: Op, result: VectorType, source: VectorType) -> Option<Recipe> {
    let (from, to) = (lane_bytes(source), lane_bytes(result));
    let signed = matches!(op, Op::SExt | Op::SiToFp | Op::FpToSi);
    let widen = Some((if signed { &SSHLL } else { &USHLL }, Shape::half(from)));
    let to_float = Some((if signed { &SCVTF_V } else { &UCVTF_V }, Shape::full(to)));
    let to_integer = |lane| Some((if signed { &FCVTZS_V } else { &FCVTZU_V }, Shape::full(lane)));
    // The lanes of a `half` are held as integers.
    let is_half = |ty: VectorType| matches!(ty.element, Type::HALF | Type::I16);
    Some(Recipe::Convert(match (op, from, to) {
        (Op::SExt | Op::ZExt, ..) if to == 2 * from => [widen, None],
        (Op::SiToFp | Op::UiToFp, 4, 4) | (Op::SiToFp | Op::UiToFp, 8, 8) => [to_float, None],
        (Op::SiToFp | Op::UiToFp, 4, 8) => [widen, to_float],
        (Op::FpToSi | Op::FpToUi, 4, 4) | (Op::FpToSi | Op::FpToUi, 8, 8) => [to_integer(to), None],
        (Op::FpToSi | Op::FpToUi, 4, 8) => [Some((&FCVTL, Shape::half(4))), to_integer(8)],
        (Op::FpToSi | Op::FpToUi, 8, 4) => [to_integer(8), Some((&XTN, Shape::half(4)))],
        (Op::FpExt, 4, 8) => [Some((&FCVTL, Shape::half(4))), None],
        (Op::FpExt, 2, 4) if is_half(source) => [Some((&FCVTL, Shape::half(2))), None],
        (Op::FpTrunc, 8, 4) => [Some((&FCVTN, Shape::half(4))), None],
        (Op::FpTrunc, 4, 2) if is_half(result) => [Some((&FCVTN, Shape::half(2))), None],
        _ => return None,
    }))
}
