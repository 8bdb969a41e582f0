//! Floats that the machine only stores. `half` and `bfloat` are computed as `float`, which is wide enough that rounding
//! twice does no harm, and `fp128` by the compiler's runtime library.

mod convert;
mod foreign;
mod intrinsic;
mod narrow;
mod strict;

use ir::{ApInt, Builder, FloatPredicate, IntPredicate, Op, Type, Value};
use target::Precision;

use crate::rewriter::Rewriter;

pub fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::HALF | Type::BFLOAT)
}

impl Rewriter<'_> {
    /// How the names of runtime routines spell a type.
    pub fn mode(&self, ty: Type) -> &'static str {
        match ty {
            Type::HALF => "hf",
            Type::FLOAT => "sf",
            Type::DOUBLE => "df",
            Type::X86_FP80 => "xf",
            Type::FP128 => "tf",
            Type::I32 => "si",
            Type::I64 => "di",
            Type::I128 => "ti",
            _ => unreachable!("no routine takes {ty:?}"),
        }
    }

    /// Calls the C library's function for the type of the first argument.
    pub fn math_call(&self, name: &str, result: Type, args: &[Value]) -> Value {
        let suffix = self.subset.target.math_suffix(match self.ty(args[0]) {
            Type::FLOAT => Precision::Single,
            Type::X86_FP80 => Precision::Extended,
            Type::FP128 => Precision::Quad,
            _ => Precision::Double,
        });
        let name_with_suffix = format!("{name}{suffix}");
        if self.ty(args[0]) == Type::FLOAT && !self.subset.target.has_routine(name_with_suffix.as_bytes()) {
            // Those that are lacking give a result which is exact as a `double`.
            let args = [&[self.cast_lanes(Op::FpExt, args[0], Type::DOUBLE)], &args[1..]].concat();
            return self.cast_lanes(Op::FpTrunc, self.call_named(name, Type::DOUBLE, &args), result);
        }
        self.call_named(&name_with_suffix, result, args)
    }

    /// A `half` or a `bfloat` as a `float`, and anything else as it is.
    pub fn promote(&self, a: Value) -> Value {
        if is_narrow(self.lane_type(a)) { self.cast_lanes(Op::FpExt, a, Type::FLOAT) } else { a }
    }

    pub fn float_op(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let a = operands[0];
        match op {
            Op::FpExt | Op::FpTrunc => self.convert_float(op, a, ty),
            Op::SiToFp | Op::UiToFp => self.int_to_float(a, ty, op == Op::SiToFp),
            Op::FpToSi | Op::FpToUi => self.float_to_int(self.promote(a), ty, op == Op::FpToSi),
            Op::FNeg => self.flip_sign(a),
            Op::FCmp(predicate) if self.ty(a) == Type::FP128 => self.compare_quads(predicate, operands),
            Op::FCmp(predicate) if self.is_foreign(self.ty(a)) => self.compare_foreign(predicate, a, operands[1]),
            Op::FCmp(predicate) => self.fcmp(predicate, self.promote(a), self.promote(operands[1])),
            _ if is_narrow(ty) => {
                self.cast_lanes(Op::FpTrunc, self.binary(op, self.promote(a), self.promote(operands[1])), ty)
            }
            Op::FRem => self.math_call("fmod", ty, operands),
            _ => self.call_runtime(&format!("__{}tf3", &op.keyword()[1..]), ty, operands),
        }
    }

    pub fn flip_sign(&self, a: Value) -> Value {
        let bits = self.bits(a);
        self.bits_as(self.xor(bits, self.pattern(bits, ApInt::signed_min)), self.lane_type(a))
    }

    fn compare_quads(&self, predicate: FloatPredicate, operands: &[Value]) -> Value {
        use FloatPredicate::*;
        let by = |name, test| self.icmp_to(test, self.call_named(name, Type::I32, operands), 0);
        match predicate {
            False => Value::FALSE,
            Oeq => by("__eqtf2", IntPredicate::Eq),
            Ogt => by("__gttf2", IntPredicate::Sgt),
            Oge => by("__getf2", IntPredicate::Sge),
            Olt => by("__lttf2", IntPredicate::Slt),
            Ole => by("__letf2", IntPredicate::Sle),
            Ord => by("__unordtf2", IntPredicate::Eq),
            One => self.and(self.compare_quads(Ord, operands), self.compare_quads(Une, operands)),
            _ => self.not(self.compare_quads(predicate.inverse(), operands)),
        }
    }
}
