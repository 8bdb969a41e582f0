//! Arithmetic, comparisons and casts on one lane.

use std::cmp::Ordering;

use super::{Folder, MAX_WIDTH};
use crate::{ApInt, Flags, Float, FloatPredicate, IntPredicate, Op, Type, Value};

/// An integer operation of class `Binary` or `Division`. `None` stands for poison and for undefined behaviour.
pub fn int_binary(op: Op, flags: Flags, a: &ApInt, b: &ApInt) -> Option<ApInt> {
    let amount = || Some(b.at_most(a.width())).filter(|&amount| amount < a.width());
    let wraps = |unsigned: fn(&ApInt, &ApInt) -> bool, signed: fn(&ApInt, &ApInt) -> bool| {
        flags.contains(Flags::NUW) && unsigned(a, b) || flags.contains(Flags::NSW) && signed(a, b)
    };
    let exact = flags.contains(Flags::EXACT);
    let (result, poison) = match op {
        Op::Add => (a.add(b), wraps(ApInt::uadd_overflows, ApInt::sadd_overflows)),
        Op::Sub => (a.sub(b), wraps(ApInt::usub_overflows, ApInt::ssub_overflows)),
        Op::Mul => (a.mul(b), wraps(ApInt::umul_overflows, ApInt::smul_overflows)),
        Op::And => (a.and(b), false),
        Op::Or => (a.or(b), flags.contains(Flags::DISJOINT) && !a.and(b).is_zero()),
        Op::Xor => (a.xor(b), false),
        Op::Shl => (
            a.shl(amount()?),
            wraps(|a, b| a.ushl_overflows(b.at_most(a.width())), |a, b| a.sshl_overflows(b.at_most(a.width()))),
        ),
        Op::LShr => (a.lshr(amount()?), exact && a.trailing_zeros() < amount()?),
        Op::AShr => (a.ashr(amount()?), exact && a.trailing_zeros() < amount()?),
        Op::UDiv => a.udivrem(b).map(|(quotient, rest)| (quotient, exact && !rest.is_zero()))?,
        Op::SDiv => a.sdivrem(b).map(|(quotient, rest)| (quotient, exact && !rest.is_zero() || a.sdiv_overflows(b)))?,
        Op::URem => (a.urem(b)?, false),
        Op::SRem => (a.srem(b)?, a.sdiv_overflows(b)),
        _ => unreachable!("{op:?} is not a binary operation on integers"),
    };
    (!poison).then_some(result)
}

pub fn int_compare(predicate: IntPredicate, a: &ApInt, b: &ApInt) -> bool {
    holds(predicate, if predicate.is_signed() { a.signed_cmp(b) } else { a.unsigned_cmp(b) })
}

pub(super) fn holds(predicate: IntPredicate, order: Ordering) -> bool {
    match predicate {
        IntPredicate::Eq => order.is_eq(),
        IntPredicate::Ne => order.is_ne(),
        IntPredicate::Ugt | IntPredicate::Sgt => order.is_gt(),
        IntPredicate::Uge | IntPredicate::Sge => order.is_ge(),
        IntPredicate::Ult | IntPredicate::Slt => order.is_lt(),
        IntPredicate::Ule | IntPredicate::Sle => order.is_le(),
    }
}

pub fn float_compare(predicate: FloatPredicate, a: Float, b: Float) -> bool {
    float_holds(predicate, a.compare(b))
}

pub(super) fn float_holds(predicate: FloatPredicate, order: Option<Ordering>) -> bool {
    let outcome = match order {
        Some(Ordering::Equal) => 1,
        Some(Ordering::Greater) => 2,
        Some(Ordering::Less) => 4,
        None => 8,
    };
    predicate as u8 & outcome != 0
}

impl Folder<'_> {
    /// A lane-wise operation on scalar constants.
    pub(super) fn scalar(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        let module = self.module;
        if let Some(result) = self.absorbed(op, ty, operands) {
            return Some(result);
        }
        if op != Op::IntToPtr
            && let Some(a) = module.as_int(operands[0])
        {
            let b = match operands.get(1) {
                Some(&b) => module.as_int(b)?,
                None => a.clone(),
            };
            let quadratic = matches!(op, Op::Mul | Op::UDiv | Op::SDiv | Op::URem | Op::SRem);
            if quadratic && a.width() > MAX_WIDTH {
                return None;
            }
            return Some(self.of_ints(op, flags, ty, &a, &b).unwrap_or_else(|| module.poison(ty)));
        }
        match module.as_float(operands[0]) {
            Some(a) => self.of_floats(op, flags, ty, a, module.as_float(*operands.last()?)?),
            None => self.of_addresses(op, flags, ty, operands),
        }
    }

    /// `None` is poison. A cast ignores `b`.
    fn of_ints(self, op: Op, flags: Flags, ty: Type, a: &ApInt, b: &ApInt) -> Option<Value> {
        let width = ty.int_width().unwrap_or(0);
        let broken = flags.contains(Flags::NNEG) && a.is_negative()
            || flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative();
        let result = match op {
            _ if broken => return None,
            Op::ICmp(predicate) => return Some(Value::bool(int_compare(predicate, a, b))),
            Op::UiToFp | Op::SiToFp => {
                return Some(self.module.float(ty, Float::from_int(ty.float_format()?, a, op == Op::SiToFp).0.bits));
            }
            Op::Trunc if flags.contains(Flags::NUW) && a.unsigned_bits() > width => return None,
            Op::Trunc if flags.contains(Flags::NSW) && a.signed_bits() > width => return None,
            Op::Trunc | Op::ZExt => a.resize(width),
            Op::SExt => a.sext(width),
            _ => int_binary(op, flags, a, b)?,
        };
        Some(self.module.ap_int(result))
    }

    /// An operation with one operand ignores `b`.
    fn of_floats(self, op: Op, flags: Flags, ty: Type, a: Float, b: Float) -> Option<Value> {
        let module = self.module;
        let banned =
            |x: Float| flags.contains(Flags::NNAN) && x.is_nan() || flags.contains(Flags::NINF) && x.is_infinite();
        if banned(a) || banned(b) {
            return Some(module.poison(ty));
        }
        let result = match op {
            Op::FNeg => return Some(module.float(ty, a.negated().bits)),
            Op::FCmp(predicate) => {
                return self.is_portable(&[a, b]).then(|| Value::bool(float_compare(predicate, a, b)));
            }
            Op::FpToUi | Op::FpToSi => {
                let result = a.to_int(ty.int_width()?, op == Op::FpToSi);
                return Some(result.map_or_else(|| module.poison(ty), |result| module.ap_int(result)));
            }
            Op::FpTrunc | Op::FpExt => a.convert(ty.float_format()?).0,
            Op::FAdd => a.plus(b),
            Op::FSub => a.minus(b),
            Op::FMul => a.times(b),
            Op::FDiv => a.over(b),
            Op::FRem => a.remainder(b),
            _ => return None,
        };
        let folded = || if banned(result) { module.poison(ty) } else { module.float(ty, result.bits) };
        self.is_portable(&[a, b, result]).then(folded)
    }

    /// Whether the processor would treat these as the software floats do.
    pub(super) fn is_portable(self, floats: &[Float]) -> bool {
        !floats.iter().any(|float| float.is_denormal()) || self.keeps_denormals()
    }
}
