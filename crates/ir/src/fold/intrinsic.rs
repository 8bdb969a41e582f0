//! Intrinsics that have no effects.
//!
//! Transcendental functions fold only where the answer is exact, since libraries differ in the last place.

use smallvec::SmallVec;

use super::{Folder, MAX_LANES, MAX_WIDTH};
use crate::Intrinsic::{self, *};
use crate::float::Round as Rounding;
use crate::{ApInt, Flags, Float, FloatFormat, Op, Type, Value};

/// The operation of a `with.overflow` or a saturating intrinsic, and the flag that says it does not overflow.
pub fn overflow_op(intrinsic: Intrinsic) -> Option<(Op, Flags)> {
    Some(match intrinsic {
        SaddWithOverflow | SaddSat => (Op::Add, Flags::NSW),
        UaddWithOverflow | UaddSat => (Op::Add, Flags::NUW),
        SsubWithOverflow | SsubSat => (Op::Sub, Flags::NSW),
        UsubWithOverflow | UsubSat => (Op::Sub, Flags::NUW),
        SmulWithOverflow => (Op::Mul, Flags::NSW),
        UmulWithOverflow => (Op::Mul, Flags::NUW),
        SshlSat => (Op::Shl, Flags::NSW),
        UshlSat => (Op::Shl, Flags::NUW),
        _ => return None,
    })
}

/// How a reduction joins two lanes: by an instruction, or else by another intrinsic.
pub fn reduction_step(intrinsic: Intrinsic) -> Option<Result<Op, Intrinsic>> {
    Some(match intrinsic {
        VectorReduceAdd => Ok(Op::Add),
        VectorReduceMul => Ok(Op::Mul),
        VectorReduceAnd => Ok(Op::And),
        VectorReduceOr => Ok(Op::Or),
        VectorReduceXor => Ok(Op::Xor),
        VectorReduceFadd => Ok(Op::FAdd),
        VectorReduceFmul => Ok(Op::FMul),
        VectorReduceSmax => Err(Smax),
        VectorReduceSmin => Err(Smin),
        VectorReduceUmax => Err(Umax),
        VectorReduceUmin => Err(Umin),
        VectorReduceFmax => Err(Maxnum),
        VectorReduceFmin => Err(Minnum),
        VectorReduceFmaximum => Err(Maximum),
        VectorReduceFminimum => Err(Minimum),
        _ => return None,
    })
}

/// A lane-wise intrinsic from integers to an integer of `width` bits. The inner `None` is poison.
pub fn int_intrinsic(intrinsic: Intrinsic, width: u32, args: &[ApInt]) -> Option<Option<ApInt>> {
    let count = |count: u32| ApInt::from_u64(width, count.into());
    let pick = |first: bool| args[usize::from(!first)].clone();
    Some(Some(match (intrinsic, args) {
        (Abs, [a, poison]) if poison.is_one() && a.is_signed_min() => return Some(None),
        (Ctlz | Cttz, [a, poison]) if poison.is_one() && a.is_zero() => return Some(None),
        (SshlSat | UshlSat, [_, amount]) if amount.at_most(width) == width => return Some(None),
        (Abs, [a, _]) => a.abs(),
        (Ctlz, [a, _]) => count(a.leading_zeros()),
        (Cttz, [a, _]) => count(a.trailing_zeros()),
        (Ctpop, [a]) => count(a.count_ones()),
        (Bswap, [a]) => a.swap_bytes(),
        (Bitreverse, [a]) => a.reverse_bits(),
        (Smax, [a, b]) => pick(a.signed_cmp(b).is_gt()),
        (Smin, [a, b]) => pick(a.signed_cmp(b).is_lt()),
        (Umax, [a, b]) => pick(a.unsigned_cmp(b).is_gt()),
        (Umin, [a, b]) => pick(a.unsigned_cmp(b).is_lt()),
        (Scmp, [a, b]) => ApInt::from_i64(width, a.signed_cmp(b) as i64),
        (Ucmp, [a, b]) => ApInt::from_i64(width, a.unsigned_cmp(b) as i64),
        (Fshl | Fshr, [high, low, amount]) => {
            let amount = amount.urem(&count(width))?.at_most(width);
            high.funnel_shl(low, if intrinsic == Fshl { amount } else { width - amount })
        }
        (SaddSat | UaddSat | SsubSat | UsubSat | SshlSat | UshlSat, [a, b]) => {
            let (op, flag) = overflow_op(intrinsic)?;
            super::int_binary(op, flag, a, b).unwrap_or_else(|| match intrinsic {
                UsubSat => ApInt::zero(width),
                UaddSat | UshlSat => ApInt::all_ones(width),
                _ if a.is_negative() => ApInt::signed_min(width),
                _ => ApInt::signed_max(width),
            })
        }
        _ => return None,
    }))
}

/// A lane-wise intrinsic from floats to a float of the same format.
fn float_intrinsic(intrinsic: Intrinsic, args: &[Float]) -> Option<Float> {
    let format = args.first()?.format;
    let number = |value| Float::from_i64(format, value);
    Some(match (intrinsic, args) {
        (Fabs, &[a]) => a.with_sign(false),
        (Copysign, &[a, sign]) => a.with_sign(sign.is_negative()),
        (Floor, &[a]) => a.round_to_integral(Rounding::TowardNegative),
        (Ceil, &[a]) => a.round_to_integral(Rounding::TowardPositive),
        (Trunc, &[a]) => a.round_to_integral(Rounding::TowardZero),
        (Round, &[a]) => a.round_to_integral(Rounding::NearestTiesToAway),
        (Rint | Nearbyint | Roundeven, &[a]) => a.round_to_integral(Rounding::NearestTiesToEven),
        (Fma, &[a, b, c]) => a.fused_multiply_add(b, c),
        // Either rounding is allowed. This is the one that a target with no fused instruction gives at run time.
        (Fmuladd, &[a, b, c]) => a.times(b).plus(c),
        (Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum, &[a, b]) => extreme(intrinsic, a, b),
        (Canonicalize, &[a]) if !a.is_nan() && format != FloatFormat::DoubleDouble => a,
        // A square root is correctly rounded everywhere, and a double has digits enough to round twice.
        (Sqrt, &[a]) if FloatFormat::Double.contains(format) => {
            let root = a.to_f64().sqrt();
            if root.is_nan() { Float::nan(format) } else { Float::from_f64(root).convert(format).0 }
        }
        (Sin | Tan | Asin | Atan | Sinh | Tanh, &[a]) if a.is_zero() => a,
        (Cos | Cosh | Exp | Exp2 | Exp10, &[a]) | (Pow, &[_, a]) if a.is_zero() => number(1),
        (Log | Log2 | Log10 | Acos, &[a]) if a == number(1) => number(0),
        (Exp2, &[a]) => number(1).scaled(whole_number(a)?),
        (Pow, &[a, b]) => exact_power(a, whole_number(b)?)?,
        _ => return None,
    })
}

fn whole_number(value: Float) -> Option<i32> {
    let number = value.to_int(16, true)?.to_i64()?;
    (Float::from_i64(value.format, number) == value).then_some(number as i32)
}

/// A power of a whole number, when the format holds it exactly.
fn exact_power(base: Float, exponent: i32) -> Option<Float> {
    let whole = i128::from(whole_number(base)?).checked_pow(exponent.try_into().ok()?)?;
    let (power, exact) = Float::from_int(base.format, &ApInt::from_i128(128, whole), true);
    (exact && !base.is_zero()).then_some(power)
}

/// The minimum or the maximum, where -0 is below +0.
fn extreme(intrinsic: Intrinsic, a: Float, b: Float) -> Float {
    let Some(order) = a.compare(b) else {
        let signals = matches!(intrinsic, Minnum | Maxnum) && (a.is_signalling() || b.is_signalling());
        let spreads = signals || matches!(intrinsic, Minimum | Maximum) || a.is_nan() && b.is_nan();
        return if spreads {
            a.plus(b)
        } else if a.is_nan() {
            b
        } else {
            a
        };
    };
    let less = order.then(b.is_negative().cmp(&a.is_negative())).is_lt();
    if less == matches!(intrinsic, Minnum | Minimum | Minimumnum) { a } else { b }
}

impl Folder<'_> {
    /// What a call to an intrinsic with no effects gives, if its arguments are constants.
    pub fn intrinsic(self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        let module = self.module;
        if args.is_empty() || !args.iter().all(|arg| arg.is_constant()) {
            return None;
        }
        if let Some(step) = reduction_step(intrinsic) {
            return self.reduce(step, ty, args);
        }
        match (intrinsic, overflow_op(intrinsic)) {
            (VectorReverse, _) => {
                let last = module.types.element_count(ty)? - 1;
                self.build(ty, |index| module.element(args[0], last - index))
            }
            (_, Some((op, flag))) if ty.is_struct() => self.build(ty, |field| {
                self.lanewise(module.types.element(ty, field)?, args, |ty, lanes| {
                    if lanes.iter().any(|&lane| module.is_poison(lane)) {
                        return Some(module.poison(ty));
                    }
                    let [a, b] = [*lanes.first()?, *lanes.get(1)?].map(|lane| self.zero_if_undef(lane));
                    let result =
                        self.scalar(op, if field == 0 { Flags::empty() } else { flag }, module.type_of(a), &[a, b])?;
                    Some(if field == 0 { result } else { Value::bool(module.is_poison(result)) })
                })
            }),
            (VectorInsert | VectorExtract | GetActiveLaneMask | IsConstant | Objectsize, _) => None,
            _ if ty.is_scalar() || ty.is_vector() => {
                self.lanewise(ty, args, |ty, lanes| self.intrinsic_lane(intrinsic, ty, lanes))
            }
            _ => None,
        }
    }

    fn zero_if_undef(self, value: Value) -> Value {
        if self.module.is_undef_or_poison(value) { self.module.zero(self.module.type_of(value)) } else { value }
    }

    fn reduce(self, step: Result<Op, Intrinsic>, ty: Type, args: &[Value]) -> Option<Value> {
        let module = self.module;
        let (&vector, start) = args.split_last()?;
        let count = module.types.element_count(module.type_of(vector)).filter(|&count| count <= MAX_LANES)?;
        let mut lanes =
            start.iter().map(|&start| Some(start)).chain((0..count).map(|index| module.element(vector, index)));
        let first = lanes.next()??;
        lanes.try_fold(first, |sum, lane| match step {
            Ok(op) => self.scalar(op, Flags::empty(), ty, &[sum, lane?]),
            Err(intrinsic) => self.intrinsic_lane(intrinsic, ty, &[sum, lane?]),
        })
    }

    fn intrinsic_lane(self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        let module = self.module;
        let defined: SmallVec<[Value; 3]> = args.iter().map(|&arg| self.zero_if_undef(arg)).collect();
        let result = match module.as_float(defined[0]) {
            Some(first) => self.of_float_lane(intrinsic, ty, first, &defined)?,
            None => {
                let ints: SmallVec<[ApInt; 3]> =
                    defined.iter().map(|&arg| module.as_int(arg)).collect::<Option<_>>()?;
                let result = int_intrinsic(intrinsic, ty.int_width().filter(|&width| width <= MAX_WIDTH)?, &ints)?;
                result.map_or_else(|| module.poison(ty), |result| module.ap_int(result))
            }
        };
        Some(if args.iter().any(|&arg| module.is_poison(arg)) { module.poison(ty) } else { result })
    }

    fn of_float_lane(self, intrinsic: Intrinsic, ty: Type, first: Float, args: &[Value]) -> Option<Value> {
        let module = self.module;
        let number = || module.as_i64(*args.get(1)?);
        let mut floats: SmallVec<[Float; 4]> = args.iter().filter_map(|&arg| module.as_float(arg)).collect();
        let result = match intrinsic {
            IsFpclass => return Some(Value::bool(i64::from(first.class()) & number()? != 0)),
            FptosiSat | FptouiSat => {
                return Some(module.ap_int(saturated(first, ty.int_width()?, intrinsic == FptosiSat)));
            }
            Lround | Llround | Lrint | Llrint => {
                let rounded =
                    float_intrinsic(if matches!(intrinsic, Lround | Llround) { Round } else { Rint }, &[first])?;
                return Some(module.ap_int(rounded.to_int(ty.int_width()?, true)?));
            }
            Ldexp => first.scaled(number()?.clamp(-(1 << 20), 1 << 20) as i32),
            Powi => exact_power(first, number()?.try_into().ok()?)?,
            _ => float_intrinsic(intrinsic, &floats)?,
        };
        floats.push(result);
        (ty.is_float() && self.is_portable(&floats)).then(|| module.float(ty, result.bits))
    }
}

fn saturated(value: Float, width: u32, signed: bool) -> ApInt {
    value.to_int(width, signed).unwrap_or_else(|| match (signed, value.is_negative()) {
        _ if value.is_nan() => ApInt::zero(width),
        (true, true) => ApInt::signed_min(width),
        (true, false) => ApInt::signed_max(width),
        (false, true) => ApInt::zero(width),
        (false, false) => ApInt::all_ones(width),
    })
}
