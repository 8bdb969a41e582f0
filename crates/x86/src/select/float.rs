//! `float` and `double`.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{AttrKind, FloatPredicate, Intrinsic, Op, Type, Value};

use super::Selector;
use crate::features::Features;
use crate::inst::{Address, Inst, Operands, inst};
use crate::registers::SCALAR;
use crate::table::{self as x86, Row};

/// The immediate with which `roundsd` and its kin do an intrinsic.
pub fn rounding_mode(intrinsic: Intrinsic) -> Option<i32> {
    const CURRENT: i32 = 4;
    const QUIET: i32 = 8;
    Some(match intrinsic {
        Intrinsic::Roundeven => QUIET,
        Intrinsic::Floor => QUIET | 1,
        Intrinsic::Ceil => QUIET | 2,
        Intrinsic::Trunc => QUIET | 3,
        Intrinsic::Nearbyint => QUIET | CURRENT,
        Intrinsic::Rint => CURRENT,
        _ => return None,
    })
}

/// The single-precision row or the double-precision one.
fn scalar(ty: Type, single: &'static Row, double: &'static Row) -> Inst {
    if ty == Type::FLOAT { inst(single, 4) } else { inst(double, 8) }
}

impl Selector<'_> {
    pub(super) fn float_binary(&mut self, def: Reg, op: Op, ty: Type, left: Value, right: Value) {
        let (single, double, x87) = match op {
            Op::FAdd => (&x86::ADDSS, &x86::ADDSD, &x86::FADDP),
            Op::FSub => (&x86::SUBSS, &x86::SUBSD, &x86::FSUBP),
            Op::FMul => (&x86::MULSS, &x86::MULSD, &x86::FMULP),
            Op::FDiv => (&x86::DIVSS, &x86::DIVSD, &x86::FDIVP),
            _ => return self.refuse(format!("the instruction `{}`", op.keyword())),
        };
        if ty == Type::X86_FP80 {
            return self.x87_operation(def, x87, &[left, right]);
        }
        let (left, right) = if op.is_commutative() { self.commute(left, right) } else { (left, right) };
        let inst = scalar(ty, single, double).def(def).first(self.reg(left)).second(self.source(right));
        self.push(inst);
    }

    /// A vector whose first lane has only its sign bit set, or every bit but that.
    fn sign_mask(&mut self, ty: Type, sign: bool) -> Address {
        let bit = 1u128 << (ty.float_width().unwrap_or(64) - 1);
        self.pooled_bytes(&if sign { bit } else { bit - 1 }.to_le_bytes())
    }

    pub(super) fn float_negate(&mut self, def: Reg, ty: Type, value: Value) {
        let inst = inst(&x86::XORPS, 16).def(def).first(self.reg(value)).memory(self.sign_mask(ty, true));
        self.push(inst);
    }

    /// Converts between floats, or between a float and a signed integer.
    pub(super) fn convert(&mut self, def: Reg, to: Type, value: Value) {
        let from = self.type_of(value);
        let conversion = if to == Type::X86_FP80 || from == Type::X86_FP80 {
            self.x87_push(value);
            return self.x87_pop(def, to);
        } else if to.is_int() {
            inst(if from == Type::FLOAT { &x86::CVTTSS2SI } else { &x86::CVTTSD2SI }, self.size_of(to))
                .second(self.source(value))
        } else if from.is_int() {
            let (source, cleared) = (self.source(value), self.compute(SCALAR, inst(&x86::ZERO, 16)));
            inst(if to == Type::FLOAT { &x86::CVTSI2SS } else { &x86::CVTSI2SD }, self.size_of(from))
                .first(cleared)
                .second(source)
        } else {
            self.in_own_lanes(scalar(from, &x86::CVTSS2SD, &x86::CVTSD2SS), value)
        };
        self.push(conversion.def(def));
    }

    /// Gives an instruction that keeps the upper lanes of `first` its own operand for that, so it waits for nothing else.
    fn in_own_lanes(&mut self, inst: Inst, value: Value) -> Inst {
        let reg = self.reg(value);
        inst.first(reg).second(reg)
    }

    /// Selects `a < b ? a : b` and its kin, which have instructions of their own.
    pub(super) fn float_extreme(&mut self, def: Reg, ty: Type, condition: Value, yes: Value, no: Value) -> bool {
        let Some(id) = condition.as_local() else { return false };
        let predicate = match (self.f[id].op, self.f.operands(id)) {
            (Op::FCmp(predicate), &[left, right]) if (left, right) == (yes, no) => predicate,
            (Op::FCmp(predicate), &[left, right]) if (left, right) == (no, yes) => predicate.swapped(),
            _ => return false,
        };
        let extreme = match predicate {
            // Unlike the comparison, these instructions signal on a quiet NaN.
            _ if self.attrs().has(AttrKind::StrictFp) => return false,
            FloatPredicate::Olt => scalar(ty, &x86::MINSS, &x86::MINSD),
            FloatPredicate::Ogt => scalar(ty, &x86::MAXSS, &x86::MAXSD),
            _ => return false,
        };
        let extreme = extreme.def(def).first(self.reg(yes)).second(self.source(no));
        self.push(extreme);
        true
    }

    pub(super) fn float_intrinsic(&mut self, def: Reg, intrinsic: Intrinsic, args: &[Value]) {
        let ty = self.type_of(args[0]);
        let masked = |selector: &mut Self, value, sign| {
            inst(&x86::ANDPS, 16).first(selector.reg(value)).memory(selector.sign_mask(ty, sign))
        };
        let result = match (intrinsic, args) {
            (Intrinsic::Sqrt, _) if ty == Type::X86_FP80 => return self.x87_operation(def, &x86::FSQRT, args),
            (Intrinsic::Sqrt, &[value]) => self.in_own_lanes(scalar(ty, &x86::SQRTSS, &x86::SQRTSD), value),
            (Intrinsic::Fabs, &[value]) => masked(self, value, false),
            (Intrinsic::Copysign, &[magnitude, sign]) => {
                let [magnitude, sign] = [(magnitude, false), (sign, true)].map(|(value, sign)| {
                    let part = masked(self, value, sign);
                    self.compute(SCALAR, part)
                });
                inst(&x86::ORPS, 16).first(magnitude).second(sign)
            }
            (Intrinsic::Fma | Intrinsic::Fmuladd, &[left, right, addend]) if self.processor.has(Features::FMA) => {
                let fused = scalar(ty, &x86::VFMADD231SS, &x86::VFMADD231SD);
                fused.first(self.reg(addend)).second(self.reg(left)).third(self.reg(right))
            }
            (Intrinsic::Fmuladd, &[left, right, addend]) => {
                let product = self.b.temp(SCALAR);
                self.float_binary(product, Op::FMul, ty, left, right);
                scalar(ty, &x86::ADDSS, &x86::ADDSD).first(product).second(self.source(addend))
            }
            (_, &[value]) if let Some(mode) = rounding_mode(intrinsic) => {
                self.in_own_lanes(scalar(ty, &x86::ROUNDSS, &x86::ROUNDSD), value).imm(mode)
            }
            _ => return self.refuse(format!("the intrinsic `llvm.{}`", intrinsic.stem())),
        };
        self.push(result.def(def));
    }
}
