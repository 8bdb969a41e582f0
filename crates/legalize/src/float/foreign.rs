//! `x86_fp80` on a machine without an x87. Its values are carried as their 80 bits, so they can be moved, classified and
//! compared. How one is passed or rounded is the x87's business, so calls, conversions and arithmetic are refused.

use ir::{ApInt, Builder, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use crate::rewriter::Rewriter;

/// The bit before the binary point, which this format alone spells out.
const LEADING_BIT: u32 = 63;
/// Both kinds of NaN, as `is.fpclass` numbers them.
const NAN_CLASSES: u32 = 3;

impl Rewriter<'_> {
    pub fn is_foreign(&self, ty: Type) -> bool {
        ty == Type::X86_FP80 && !self.subset.can.has_extended_floats
    }

    /// Whether an instruction needs no more of a foreign float than its bits.
    pub fn needs_only_bits(&self, op: Op, ty: Type, operands: &[Value]) -> bool {
        match op {
            Op::Load(access) | Op::Store(access) => !access.is_atomic(),
            Op::Phi | Op::Select | Op::Freeze | Op::FNeg | Op::FCmp(_) => true,
            Op::Bitcast => !ty.is_vector() && !self.ty(operands[0]).is_vector(),
            Op::Call(_) => matches!(
                self.subset.intrinsic_of(operands[0]),
                Some(Intrinsic::IsFpclass | Intrinsic::Fabs | Intrinsic::Copysign)
            ),
            _ => false,
        }
    }

    pub(super) fn compare_foreign(&self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        use FloatPredicate::*;
        let test = match predicate {
            False => return Value::FALSE,
            Ord => return self.not(self.or(self.is_in_classes(a, NAN_CLASSES), self.is_in_classes(b, NAN_CLASSES))),
            Oeq => IntPredicate::Eq,
            One => IntPredicate::Ne,
            Ogt => IntPredicate::Sgt,
            Oge => IntPredicate::Sge,
            Olt => IntPredicate::Slt,
            Ole => IntPredicate::Sle,
            _ => return self.not(self.compare_foreign(predicate.inverse(), a, b)),
        };
        self.and(self.compare_foreign(Ord, a, b), self.icmp(test, self.rank(a), self.rank(b)))
    }

    /// An integer that is ordered as the number is.
    fn rank(&self, a: Value) -> Value {
        let bits = self.bits(a);
        let magnitude = self.and(bits, self.pattern(bits, ApInt::signed_max));
        // With a leading one, an exponent of zero means the same as one.
        let is_pseudo_subnormal = self.icmp_to(IntPredicate::Eq, self.lshr_by(magnitude, LEADING_BIT), 1);
        let exponent = self.shl_by(self.zext(is_pseudo_subnormal, self.ty(bits)), LEADING_BIT + 1);
        self.negate_if(self.sign_fill(bits), self.or(magnitude, exponent))
    }
}
