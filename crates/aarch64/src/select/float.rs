//! Arithmetic and conversions on one float.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{InstId, Intrinsic, Op, Type, Value};

use super::Selector;
use crate::immediate;
use crate::inst::{Inst, Operands, inst, shaped};
use crate::registers::{QUAD, SCALAR};
use crate::table::{self as a64, Row, Shape};

/// The instruction for an intrinsic on a scalar, and the one on a vector.
pub fn float_rows(intrinsic: Intrinsic) -> Option<[&'static Row; 2]> {
    use Intrinsic::*;
    Some(match intrinsic {
        Sqrt => [&a64::FSQRT, &a64::FSQRT_V],
        Fabs => [&a64::FABS, &a64::FABS_V],
        Floor => [&a64::FRINTM, &a64::FRINTM_V],
        Ceil => [&a64::FRINTP, &a64::FRINTP_V],
        Trunc => [&a64::FRINTZ, &a64::FRINTZ_V],
        Rint => [&a64::FRINTX, &a64::FRINTX_V],
        Nearbyint => [&a64::FRINTI, &a64::FRINTI_V],
        Round => [&a64::FRINTA, &a64::FRINTA_V],
        Roundeven => [&a64::FRINTN, &a64::FRINTN_V],
        Minnum => [&a64::FMINNM, &a64::FMINNM_V],
        Maxnum => [&a64::FMAXNM, &a64::FMAXNM_V],
        Minimum => [&a64::FMIN, &a64::FMIN_V],
        Maximum => [&a64::FMAX, &a64::FMAX_V],
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn float_binary(&mut self, def: Reg, id: InstId, left: Value, right: Value) {
        let row = match self.f[id].op {
            _ if let Some((operands, negates)) = self.contraction(id) => {
                let fused = self.fused(operands, negates);
                return self.push(fused.def(def));
            }
            Op::FAdd => &a64::FADD,
            Op::FSub => &a64::FSUB,
            Op::FMul => &a64::FMUL,
            _ => &a64::FDIV,
        };
        let operation = inst(row, self.bytes_of(self.f[id].ty)).def(def).first(self.reg(left)).second(self.reg(right));
        self.push(operation);
    }

    /// `left * right + addend`. `negates` is for the product, and then for the addend.
    fn fused(&mut self, operands: [Value; 3], negates: [bool; 2]) -> Inst {
        let [(left, left_sign), (right, right_sign), (addend, addend_sign)] =
            operands.map(|value| self.without_negation(value));
        let row = match (negates[0] ^ left_sign ^ right_sign, negates[1] ^ addend_sign) {
            (false, false) => &a64::FMADD,
            (true, false) => &a64::FMSUB,
            (false, true) => &a64::FNMSUB,
            (true, true) => &a64::FNMADD,
        };
        inst(row, self.bytes_of(self.type_of(left)))
            .first(self.reg(left))
            .second(self.reg(right))
            .third(self.reg(addend))
    }

    pub(super) fn float_negate(&mut self, def: Reg, ty: Type, value: Value) {
        let negation = match self.absorb(value, Op::FMul) {
            Some((left, right)) if self.policy.optimize => {
                inst(&a64::FNMUL, self.bytes_of(ty)).first(self.reg(left)).second(self.reg(right))
            }
            _ => inst(&a64::FNEG, self.bytes_of(ty)).first(self.reg(value)),
        };
        self.push(negation.def(def));
    }

    /// An intrinsic whose first argument is a float.
    pub(super) fn float_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Inst> {
        let size = self.bytes_of(self.type_of(args[0]));
        let to_integer = |row| shaped(row, Shape { lane: size, bytes: if ty == Type::I64 { 8 } else { 4 } });
        Some(match (intrinsic, args) {
            (Intrinsic::Fma | Intrinsic::Fmuladd, &[left, right, addend]) => {
                self.fused([left, right, addend], [false; 2])
            }
            (Intrinsic::Copysign, &[magnitude, sign]) => {
                let signs = immediate::repeated(1 << (8 * size - 1), 8 * u32::from(size));
                let signs = self.vector_constant(u128::from(signs) << 64 | u128::from(signs));
                let signs = self.compute(QUAD, signs);
                shaped(&a64::BIT, Shape::half(1)).first(self.reg(magnitude)).second(self.reg(sign)).third(signs)
            }
            (Intrinsic::Lround | Intrinsic::Llround, &[value]) => to_integer(&a64::FCVTAS).first(self.reg(value)),
            (Intrinsic::Lrint | Intrinsic::Llrint, &[value]) => {
                let rounded = inst(&a64::FRINTX, size).first(self.reg(value));
                to_integer(&a64::FCVTZS).first(self.compute(SCALAR, rounded))
            }
            (_, &[value]) => inst(float_rows(intrinsic)?[0], size).first(self.reg(value)),
            (_, &[left, right]) => inst(float_rows(intrinsic)?[0], size).first(self.reg(left)).second(self.reg(right)),
            _ => return None,
        })
    }

    pub(super) fn convert(&mut self, def: Reg, op: Op, ty: Type, value: Value) {
        let (from, to) = (self.bytes_of(self.type_of(value)), self.bytes_of(ty));
        let conversion = match op {
            Op::FpExt | Op::FpTrunc => {
                let row = [&a64::FCVT_TO_HALF, &a64::FCVT_TO_SINGLE, &a64::FCVT_TO_DOUBLE][to.ilog2() as usize - 1];
                inst(row, from).first(self.reg(value))
            }
            Op::SiToFp | Op::UiToFp => {
                shaped(if op == Op::SiToFp { &a64::SCVTF } else { &a64::UCVTF }, Shape { lane: to, bytes: from })
                    .first(self.reg(value))
            }
            _ => {
                let (rows, value) = self.rounded(value).unwrap_or(([&a64::FCVTZU, &a64::FCVTZS], value));
                shaped(rows[usize::from(op == Op::FpToSi)], Shape { lane: from, bytes: to }).first(self.reg(value))
            }
        };
        self.push(conversion.def(def));
    }

    /// What a value that only the root uses is rounded from, and the conversions that round so: unsigned, and signed.
    fn rounded(&self, value: Value) -> Option<([&'static Row; 2], Value)> {
        let id =
            value.as_local().filter(|&id| self.policy.optimize && self.b.use_count(id) == 1 && self.is_near(id))?;
        let rows = match self.f.intrinsic(self.module, id)? {
            Intrinsic::Floor => [&a64::FCVTMU, &a64::FCVTMS],
            Intrinsic::Ceil => [&a64::FCVTPU, &a64::FCVTPS],
            Intrinsic::Round => [&a64::FCVTAU, &a64::FCVTAS],
            _ => return None,
        };
        (!self.attrs().has(ir::AttrKind::StrictFp)).then(|| (rows, self.f.args(id)[0]))
    }
}
