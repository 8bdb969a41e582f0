//! `float` and `double`.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{AttrKind, Flags, FloatPredicate, InstId, Intrinsic, Op, Type, Value};

use super::Selector;
use super::vector::float_comparison;
use crate::features::Features;
use crate::inst::{Address, Inst, Operands, inst};
use crate::registers::{SCALAR, XMMWORD};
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

    /// Whether the root, which chooses by `compare`, is `left < right ? left : right` or else the same with `>`.
    pub(super) fn as_extreme(&self, compare: InstId, yes: Value, no: Value) -> Option<(bool, Value, Value)> {
        use FloatPredicate::*;
        let (predicate, left, right) = match (self.f[compare].op, self.f.operands(compare)) {
            (Op::FCmp(predicate), &[left, right]) if (left, right) == (yes, no) => (predicate, yes, no),
            (Op::FCmp(predicate), &[left, right]) if (left, right) == (no, yes) => (predicate.swapped(), yes, no),
            _ => return None,
        };
        // Equal operands differ only if they are zeros, so it then does not matter which is chosen.
        let is_nonzero = |value| {
            self.module.as_float(self.module.splat_lane(value).unwrap_or(value)).is_some_and(|float| !float.is_zero())
        };
        let any_zero = self.f[self.b.root()].flags.contains(Flags::NSZ) || is_nonzero(left) || is_nonzero(right);
        match predicate {
            // Unlike the comparison, these instructions signal on a quiet NaN.
            _ if self.attrs().has(AttrKind::StrictFp) => None,
            Olt | Ogt => Some((predicate == Olt, left, right)),
            Ule | Uge => Some((predicate == Ule, right, left)),
            Ole | Oge if any_zero => Some((predicate == Ole, left, right)),
            Ult | Ugt if any_zero => Some((predicate == Ult, right, left)),
            _ => None,
        }
    }

    /// Selects a choice between floats by a comparison of their own type without a branch.
    pub(super) fn float_select(&mut self, def: Reg, ty: Type, condition: Value, yes: Value, no: Value) -> bool {
        let Some(compare) = condition.as_local() else { return false };
        if let Some((is_least, left, right)) = self.as_extreme(compare, yes, no) {
            let extreme =
                if is_least { scalar(ty, &x86::MINSS, &x86::MINSD) } else { scalar(ty, &x86::MAXSS, &x86::MAXSD) };
            let extreme = extreme.def(def).first(self.reg(left)).second(self.source(right));
            self.push(extreme);
            return true;
        }
        let (Op::FCmp(predicate), &[left, right]) = (self.f[compare].op, self.f.operands(compare)) else {
            return false;
        };
        if !self.policy.optimize || self.type_of(left) != ty || self.attrs().has(AttrKind::StrictFp) {
            return false;
        }
        let Some((number, is_exchanged)) = float_comparison(self.processor.features, predicate) else { return false };
        let [left, right] = if is_exchanged { [right, left] } else { [left, right] }.map(|value| self.reg(value));
        let mask = self.compute(XMMWORD, scalar(ty, &x86::CMPSS, &x86::CMPSD).first(left).second(right).imm(number));
        let choice = if self.module.is_zero(no) {
            inst(&x86::ANDPS, 16).first(mask).second(self.reg(yes))
        } else if self.module.is_zero(yes) {
            inst(&x86::ANDNPS, 16).first(mask).second(self.reg(no))
        } else {
            let rows =
                if ty == Type::FLOAT { [&x86::BLENDVPS, &x86::VBLENDVPS] } else { [&x86::BLENDVPD, &x86::VBLENDVPD] };
            let regs = [mask, self.reg(yes), self.reg(no)];
            self.blend_registers(rows, 16, regs)
        };
        self.push(choice.def(def));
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
                self.fused([left, right, addend], [false; 2])
            }
            (Intrinsic::Fmuladd, &[left, right, addend]) => {
                // When rounding up or down, the product of a negated factor is not the negated product.
                let is_strict = self.attrs().has(AttrKind::StrictFp);
                let [(left, left_sign), (right, right_sign)] =
                    [left, right].map(|factor| if is_strict { (factor, false) } else { self.without_negation(factor) });
                let product = self.b.temp(SCALAR);
                self.float_binary(product, Op::FMul, ty, left, right);
                let subtract = scalar(ty, &x86::SUBSS, &x86::SUBSD);
                match self.without_negation(addend) {
                    _ if left_sign != right_sign => subtract.first(self.reg(addend)).second(product),
                    (subtrahend, true) => subtract.first(product).second(self.source(subtrahend)),
                    _ => scalar(ty, &x86::ADDSS, &x86::ADDSD).first(product).second(self.source(addend)),
                }
            }
            (_, &[value]) if let Some(mode) = rounding_mode(intrinsic) => {
                self.in_own_lanes(scalar(ty, &x86::ROUNDSS, &x86::ROUNDSD), value).imm(mode)
            }
            _ => return self.refuse(format!("the intrinsic `llvm.{}`", intrinsic.stem())),
        };
        self.push(result.def(def));
    }
}
