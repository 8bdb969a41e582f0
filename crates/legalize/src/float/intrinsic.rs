//! Float intrinsics: in line where a few instructions do, and else by the C library.

use ir::FloatPredicate::{Oeq, Ogt, Olt, One};
use ir::Intrinsic::{self, *};
use ir::{ApInt, Builder, Float, FloatFormat, IntPredicate, Op, Type, Value};

use super::convert::fraction_bits;
use super::is_narrow;
use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    pub fn float_intrinsic(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        let (a, lane) = (args[0], self.lane_type(args[0]));
        let magnitude_bits = |bits| self.and(bits, self.pattern(bits, ApInt::signed_max));
        Some(match intrinsic {
            Fabs => self.bits_as(magnitude_bits(self.bits(a)), lane),
            Copysign => {
                let (bits, sign) = (self.bits(a), self.bits(args[1]));
                self.bits_as(self.or(magnitude_bits(bits), self.and(sign, self.pattern(sign, ApInt::signed_min))), lane)
            }
            IsFpclass => self.is_in_classes(a, self.module.as_u64(args[1])? as u32),
            FptosiSat | FptouiSat => {
                self.saturating_conversion(a, self.module.types.scalar(ty), intrinsic == FptosiSat)
            }
            ConvertToFp16 => self.bits(self.cast_lanes(Op::FpTrunc, a, Type::HALF)),
            ConvertFromFp16 => self.cast_lanes(Op::FpExt, self.bitcast(a, Type::HALF), ty),
            Fmuladd => self.fadd(self.fmul(a, args[1]), args[2]),
            Canonicalize => self.fmul(a, self.float_like(a, 1, 0)),
            _ if is_narrow(lane) => self.in_wider_float(intrinsic, ty, args),
            Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum => self.extreme(intrinsic, a, args[1]),
            _ => return self.library_intrinsic(intrinsic, ty, args),
        })
    }

    /// `round`, on a machine that has `trunc`. To add a whole half would take the number just below it to one.
    pub fn round_by_truncation(&self, a: Value) -> Option<Value> {
        if !self.subset.machine.has_intrinsic(Trunc, self.lane_type(a)) {
            return None;
        }
        let half = Float::from_i64(self.format(a), 1).scaled(-1);
        let nearly_half = self.module.float(self.ty(a), half.bits - 1);
        Some(self.compute(Trunc, &[self.fadd(a, self.compute(Copysign, &[nearly_half, a]))]))
    }

    fn library_intrinsic(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        let (a, float, name) = (args[0], self.ty(args[0]), intrinsic.stem());
        let target = self.subset.target;
        Some(match intrinsic {
            // Floats are rounded to the nearest even number, unless the code is `strictfp`.
            Roundeven if !target.has_routine(b"roundeven") => self.math_call("nearbyint", ty, args),
            Exp10 if !target.has_routine(b"exp10") => self.math_call("pow", ty, &[self.float_like(a, 10, 0), a]),
            Powi if !target.has_routine(b"__powidf2") => {
                let base = self.cast_lanes(Op::FpExt, a, if ty == Type::FLOAT { Type::DOUBLE } else { ty });
                let exponent = self.cast_lanes(Op::SiToFp, args[1], self.ty(base));
                self.cast_lanes(Op::FpTrunc, self.math_call("pow", self.ty(base), &[base, exponent]), ty)
            }
            Lround | Lrint if ty.int_width() > Some(target.long_bits()) => {
                self.sext(self.math_call(&format!("l{name}"), Type::I64, args), ty)
            }
            Sqrt | Fma | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven | Sin | Cos | Tan | Asin
            | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Pow | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => {
                self.math_call(name, ty, args)
            }
            Lround | Lrint => self.sext(self.math_call(name, Type::int(target.long_bits()), args), ty),
            Llround | Llrint => self.sext(self.math_call(name, Type::I64, args), ty),
            Powi => self.call_runtime(&format!("__powi{}2", self.mode(ty)), ty, &[a, self.sext(args[1], Type::I32)]),
            Ldexp if self.width(args[1]) > 32 => {
                self.math_call(name, ty, &[a, self.saturate(args[1], Type::I32, true)])
            }
            Ldexp => self.math_call(name, ty, &[a, self.sext(args[1], Type::I32)]),
            Frexp => {
                let slot = self.slot(Type::I32);
                let fraction = self.math_call(name, float, &[a, slot]);
                self.compose(
                    ty,
                    &[fraction, self.sext(self.load_unaligned(Type::I32, slot), self.module.types.element(ty, 1)?)],
                )
            }
            Modf => {
                let slot = self.slot(float);
                self.compose(ty, &[self.math_call(name, float, &[a, slot]), self.load_unaligned(float, slot)])
            }
            Sincos => self.compose(ty, &[self.compute(Sin, args), self.compute(Cos, args)]),
            _ => return None,
        })
    }

    /// Computes an intrinsic on `half` or `bfloat` in a wider type, and rounds whatever floats it yields.
    fn in_wider_float(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let (narrow, types) = (self.ty(args[0]), &self.module.types);
        let wide = if intrinsic == Fma { Type::DOUBLE } else { Type::FLOAT };
        let widen_type = |ty| if ty == narrow { wide } else { ty };
        let round = |value| if self.ty(value) == wide { self.cast_lanes(Op::FpTrunc, value, narrow) } else { value };
        let args: Values = args.iter().map(|&arg| self.cast_lanes(Op::FpExt, arg, widen_type(self.ty(arg)))).collect();
        if intrinsic == Fma && narrow == Type::BFLOAT {
            return round(self.sum_rounded_to_odd(self.fmul(args[0], args[1]), args[2]));
        } else if !ty.is_struct() {
            return round(self.intrinsic(intrinsic, widen_type(ty), &args));
        }
        let pair = self.intrinsic(
            intrinsic,
            types.structure(&Vec::from_iter(self.elements(ty).map(widen_type)), false),
            &args,
        );
        self.compose(ty, &[round(self.field(pair, 0)), round(self.field(pair, 1))])
    }

    /// A sum whose last bit is set if it is inexact, so that it can be rounded once more. Knuth's TwoSum finds the error.
    fn sum_rounded_to_odd(&self, a: Value, b: Value) -> Value {
        let sum = self.fadd(a, b);
        let share_of_b = self.fsub(sum, a);
        let error = self.fadd(self.fsub(a, self.fsub(sum, share_of_b)), self.fsub(b, share_of_b));
        let bits = self.bits(sum);
        let is_too_far = self.is_negative(self.xor(bits, self.bits(error)));
        let odd = self.or(self.sub(bits, self.zext(is_too_far, self.ty(bits))), self.like(bits, 1));
        self.select(self.fcmp(One, error, self.module.zero(self.ty(sum))), self.bitcast(odd, self.ty(sum)), sum)
    }

    /// The six kinds of minimum and maximum.
    fn extreme(&self, intrinsic: Intrinsic, a: Value, b: Value) -> Value {
        let is_minimum = matches!(intrinsic, Minnum | Minimum | Minimumnum);
        // This is `b` if either is a NaN.
        let mut result = self.select(self.fcmp(if is_minimum { Olt } else { Ogt }, a, b), a, b);
        if !matches!(intrinsic, Minnum | Maxnum) {
            // Of two zeros, the negative one is the lesser.
            let merged = self.binary(if is_minimum { Op::Or } else { Op::And }, self.bits(a), self.bits(b));
            result = self.select(self.fcmp(Oeq, a, b), self.bits_as(merged, self.lane_type(a)), result);
        }
        self.select(self.is_nan(if matches!(intrinsic, Minimum | Maximum) { a } else { b }), a, result)
    }

    /// `is.fpclass`. Each class is a range of magnitudes, so a run of neighbouring classes takes one comparison.
    pub(super) fn is_in_classes(&self, a: Value, classes: u32) -> Value {
        let (format, bits) = (self.format(a), self.bits(a));
        let mut magnitude = self.and(bits, self.pattern(bits, ApInt::signed_max));
        let unit = 1u128 << fraction_bits(format);
        let leading_one = if format == FloatFormat::X87 { unit / 2 } else { 0 };
        let infinity = u128::from(2 * format.max_exponent() + 1) * unit + leading_one;
        let quiet = 1 << (format.precision() - 2);
        // Zero, subnormal, normal, infinite, signalling and quiet: where each starts, and its bit for each sign.
        let starts = [0, 1, unit - leading_one, infinity, infinity + 1, infinity + quiet, 1 << (format.bits() - 1)];
        let [positive, negative] =
            [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]].map(|of_sign| of_sign.map(|bit| classes >> bit & 1 != 0));

        let number = |value: u128| self.pattern(bits, |width| ApInt::from_u128(width, value));
        if format == FloatFormat::X87 {
            // An exponent without the leading one makes no number. As in LLVM, it does not count as signalling.
            let has_exponent = self.icmp(IntPredicate::Uge, magnitude, number(unit));
            let lacks_one = self.icmp_to(IntPredicate::Eq, self.and(magnitude, number(leading_one)), 0);
            magnitude = self.select(self.and(has_exponent, lacks_one), number(infinity + quiet), magnitude);
        }
        let is_among = |wanted: [bool; 6]| {
            let (mut found, mut class) = (self.module.zero(self.with_lanes(a, Type::I1)), 0);
            for run in wanted.chunk_by(PartialEq::eq) {
                let (start, end) = (starts[class], starts[class + run.len()]);
                if run[0] {
                    found = self.or(
                        found,
                        self.icmp(IntPredicate::Ult, self.sub(magnitude, number(start)), number(end - start)),
                    );
                }
                class += run.len();
            }
            found
        };
        if positive == negative {
            is_among(positive)
        } else {
            self.select(self.is_negative(bits), is_among(negative), is_among(positive))
        }
    }
}
