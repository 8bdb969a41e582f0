//! Computes a rule's constants and conditions, in one lane. Each function is total, and means what it does in SMT-LIB.

use ir::{ApInt, Float, FloatFormat, Type};
use rules::{Func, Kind, NodeId, predicate};

use super::attempt::Attempt;
use super::view;

impl Attempt<'_, '_, '_, '_> {
    /// The value of an `i1`. It asks no more of the analyses than it must.
    pub(super) fn holds(&self, id: NodeId) -> bool {
        let node = self.node(id);
        let [a, b, c] = node.args;
        match node.kind {
            Kind::Apply(Func::Both) => self.holds(a) && self.holds(b),
            Kind::Apply(Func::Either) => self.holds(a) || self.holds(b),
            Kind::Apply(Func::Choose) => {
                let chosen = if self.holds(a) { b } else { c };
                self.holds(chosen)
            }
            Kind::Apply(func) if func.is_test() => test(func, &self.evaluate(a), &self.evaluate(b)),
            Kind::Ask(fact) if fact.is_test() => self.confirms(fact, [a, b]),
            _ => self.evaluate(id).is_one(),
        }
    }

    pub(super) fn evaluate(&self, id: NodeId) -> ApInt {
        let (node, width) = (self.node(id), self.width(id));
        let [a, b, c] = node.args;
        match node.kind {
            Kind::Constant => view::lane(self.c.module, self.value(id), self.lane),
            Kind::Int(value) => ApInt::from_i64(width, value.into()),
            Kind::Float(bits) => convert(Float::from_bits(FloatFormat::Single, bits.into()), self.scalar(id)),
            Kind::Predicate(_) => {
                let mut code = view::predicate(self.c.ed, self.value(id));
                if self.variant.swapped >> id & 1 != 0 {
                    code = predicate::swapped(code);
                }
                if let (1, Kind::Match(comparison, ..)) = (self.variant.inverted >> id & 1, self.node(a).kind) {
                    code = predicate::inverse(comparison, code);
                }
                ApInt::from_u64(width, code.into())
            }
            Kind::Apply(Func::Choose) => {
                let chosen = if self.holds(a) { b } else { c };
                self.evaluate(chosen)
            }
            Kind::Apply(Func::IntMin) => ApInt::signed_min(width),
            Kind::Apply(Func::IntMax) => ApInt::signed_max(width),
            Kind::Apply(Func::FpConvert) => {
                let format = self.scalar(a).float_format().expect("the rule's types are checked");
                convert(Float::from_bits(format, self.evaluate(a).low_u128()), self.scalar(id))
            }
            Kind::Apply(func) if func.is_test() => ApInt::from_bool(self.holds(id)),
            Kind::Apply(func @ (Func::Ctlz | Func::Cttz | Func::Ctpop | Func::ZExt | Func::SExt)) => {
                unary(func, &self.evaluate(a), width)
            }
            Kind::Apply(func) => binary(func, &self.evaluate(a), &self.evaluate(b)),
            Kind::Ask(fact) if fact.is_test() => ApInt::from_bool(self.confirms(fact, [a, b])),
            Kind::Ask(fact) => self.measure(fact, a, width),
            Kind::Input | Kind::Match(..) | Kind::Build(..) | Kind::Poison => unreachable!("only constants compute"),
        }
    }
}

fn convert(float: Float, to: Type) -> ApInt {
    let format = to.float_format().expect("the rule's types are checked");
    ApInt::from_u128(format.bits(), if float.is_nan() { 0 } else { float.convert(format).0.bits })
}

#[inline]
pub(super) fn test(func: Func, a: &ApInt, b: &ApInt) -> bool {
    match func {
        Func::Eq => a == b,
        Func::Ne => a != b,
        Func::Ult => a.unsigned_cmp(b).is_lt(),
        Func::Ule => a.unsigned_cmp(b).is_le(),
        Func::Slt => a.signed_cmp(b).is_lt(),
        Func::Sle => a.signed_cmp(b).is_le(),
        Func::UMulOverflows => a.umul_overflows(b),
        Func::SMulOverflows => a.smul_overflows(b),
        _ => unreachable!("{func:?} compares nothing"),
    }
}

#[inline]
pub(super) fn unary(func: Func, a: &ApInt, width: u32) -> ApInt {
    match func {
        Func::Ctlz => ApInt::from_u64(width, a.leading_zeros().into()),
        Func::Cttz => ApInt::from_u64(width, a.trailing_zeros().into()),
        Func::Ctpop => ApInt::from_u64(width, a.count_ones().into()),
        Func::ZExt => a.resize(width),
        Func::SExt => a.resize_signed(width),
        _ => unreachable!("{func:?} does not take one integer"),
    }
}

#[inline]
pub(super) fn binary(func: Func, a: &ApInt, b: &ApInt) -> ApInt {
    let width = a.width();
    match func {
        Func::Add => a.add(b),
        Func::Sub => a.sub(b),
        Func::Mul => a.mul(b),
        Func::UDiv => a.udiv(b).unwrap_or_else(|| ApInt::all_ones(width)),
        Func::SDiv => a.sdiv(b).unwrap_or_else(|| ApInt::from_i64(width, if a.is_negative() { 1 } else { -1 })),
        Func::URem => a.urem(b).unwrap_or_else(|| a.clone()),
        Func::SRem => a.srem(b).unwrap_or_else(|| a.clone()),
        Func::And => a.and(b),
        Func::Or => a.or(b),
        Func::Xor => a.xor(b),
        Func::Shl => a.shl(b.at_most(width)),
        Func::LShr => a.lshr(b.at_most(width)),
        Func::AShr => a.ashr(b.at_most(width)),
        _ => unreachable!("{func:?} does not give an integer for two"),
    }
}
