//! Identities of powers, exponentials, logarithms and angles, which no solver for bits can prove.
//!
//! The exact ones hold for any library that rounds them sensibly. The rest need `reassoc`, or more, on every call involved.

use ir::view::Call;
use ir::{Builder, Flags, Float, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::Change;
use crate::combine::{Combiner, Fold, fold};

/// Each exponential, its logarithm, and the natural logarithm of their base.
const BASES: [(Intrinsic, Intrinsic, f64); 3] = [
    (Intrinsic::Exp, Intrinsic::Log, 1.0),
    (Intrinsic::Exp2, Intrinsic::Log2, std::f64::consts::LN_2),
    (Intrinsic::Exp10, Intrinsic::Log10, std::f64::consts::LN_10),
];

impl Combiner<'_, '_> {
    /// A call whose first argument has the type of its result.
    pub(super) fn call_math(&mut self, intrinsic: Intrinsic, flags: Flags, args: &[Value]) -> Value {
        let types = SmallVec::<[Type; 3]>::from_iter(args.iter().map(|&arg| self.ed.ty(arg)));
        let count = if matches!(intrinsic, Intrinsic::Powi | Intrinsic::Ldexp) { 2 } else { 1 };
        let call = self.builder().intrinsic(intrinsic, &types[..count], types[0], args);
        if let Some(call) = call.as_local() {
            self.ed.set_flags(call, flags);
        }
        call
    }

    fn arithmetic(&mut self, op: Op, flags: Flags, a: Value, b: Value) -> Value {
        let ty = self.ed.ty(a);
        self.builder().emit(op, flags, ty, &[a, b])
    }

    /// A call with these flags and one use: its intrinsic, its first and last arguments, and all its flags.
    fn sole_call(&self, value: Value, needed: Flags) -> Option<(Intrinsic, [Value; 2], Flags)> {
        let id =
            value.as_local().filter(|&id| self.ed.only_user(id).is_some() && self.ed[id].flags.contains(needed))?;
        let (intrinsic, args) = (self.ed.intrinsic(id)?, self.ed.args(id));
        Some((intrinsic, [*args.first()?, *args.last()?], self.ed[id].flags))
    }

    /// Whether a fold may bring in a function that the code does not call yet. This module could be the one that defines
    /// it, in terms of what is being folded.
    fn may_bring_in(&self, intrinsic: Intrinsic) -> bool {
        ["", "f", "l"].into_iter().all(|suffix| {
            let name = [intrinsic.stem(), suffix].concat().into_bytes();
            self.ed.trusts(&name)
                && self.module.find_global(&name).is_none_or(|id| self.module.global(id).is_declaration())
        })
    }

    pub(super) fn simplify_math(&mut self, id: InstId, intrinsic: Intrinsic) -> Option<Fold> {
        use Intrinsic::*;
        let (args, ir::Inst { ty, flags, .. }) = (self.ed.args(id), self.ed[id]);
        let (x, last) = (*args.first()?, *args.last()?);
        let is_even = matches!(intrinsic, Cos | Cosh)
            || intrinsic == Powi && self.module.as_i64(last).is_some_and(|power| power % 2 == 0);
        if is_even && self.drop_sign_of_argument(id) {
            return fold("even-function", id);
        }
        let value = match intrinsic {
            Sin | Tan | Sinh | Tanh | Asin | Atan => {
                let [positive] = self.sole(x, Op::FNeg)?;
                let call = self.call_math(intrinsic, flags, &[positive]);
                self.builder().emit(Op::FNeg, flags, ty, &[call])
            }
            Pow | Powi => self.simple_power(id, intrinsic, [x, last])?,
            Exp2 => self.power_of_two(x, flags).or_else(|| self.exponential_of_logarithm(id, intrinsic, x))?,
            Exp | Exp10 => self.exponential_of_logarithm(id, intrinsic, x)?,
            Log | Log2 | Log10 => self.logarithm_of_power(id, intrinsic, x)?,
            Ldexp => self.simple_scaling(id, [x, last])?,
            Sqrt => self.root_of_power(id, x)?,
            Canonicalize if self.is_canonical(x) => x,
            _ => return None,
        };
        fold("identity-of-function", value)
    }

    /// For a call of an even function. Tells whether there was a sign to drop.
    pub(super) fn drop_sign_of_argument(&mut self, call: InstId) -> bool {
        let Some(unsigned) = self.beneath_sign(self.ed.arg(call, 0)) else { return false };
        self.ed.set_operand(call, Call::arg_position(0), unsigned);
        self.ed.weaken(call, Change::Revalued);
        true
    }

    /// What a value is, but for its sign.
    pub(super) fn beneath_sign(&self, value: Value) -> Option<Value> {
        let (id, op) = self.ed.def(value)?;
        let changes_sign =
            op == Op::FNeg || matches!(self.ed.intrinsic(id), Some(Intrinsic::Fabs | Intrinsic::Copysign));
        changes_sign.then(|| self.ed.inputs(id)[0])
    }

    fn is_canonical(&self, value: Value) -> bool {
        self.ed.def(value).is_some_and(|(id, op)| {
            matches!(op, Op::SiToFp | Op::UiToFp) || self.ed.intrinsic(id) == Some(Intrinsic::Canonicalize)
        })
    }

    /// A comparison sees no difference between a float and its canonical form.
    pub(super) fn compare_canonical(&mut self, id: InstId) -> Option<Fold> {
        let is_canonicalize = |operand: &Value| {
            operand.as_local().is_some_and(|call| self.ed.intrinsic(call) == Some(Intrinsic::Canonicalize))
        };
        let index = self.ed.operands(id).iter().position(is_canonicalize)?;
        if !self.folder.keeps_denormals() {
            return None;
        }
        self.ed.set_operand(id, index, self.ed.arg(self.ed.operand(id, index).as_local()?, 0));
        fold("comparison-of-canonical", id)
    }

    /// The `int` that a float is the conversion of.
    fn as_exponent(&mut self, value: Value) -> Option<Value> {
        let (id, op @ (Op::SiToFp | Op::UiToFp)) = self.ed.def(value)? else { return None };
        let integer = self.ed.only_operand(id);
        let is_signed = op == Op::SiToFp || self.ed[id].flags.contains(Flags::NNEG);
        let fits = self.int_width(self.ed.ty(integer))? + u32::from(!is_signed) <= 32;
        fits.then(|| self.builder().extend(integer, Type::I32, is_signed))
    }

    fn power_of_two(&mut self, exponent: Value, flags: Flags) -> Option<Value> {
        let ty = self.ed.ty(exponent);
        if self.plain_format(ty).is_none() || !self.may_bring_in(Intrinsic::Ldexp) {
            return None;
        }
        let args = [self.float(ty, 1)?, self.as_exponent(exponent)?];
        Some(self.call_math(Intrinsic::Ldexp, flags, &args))
    }

    /// The powers that one correctly rounded operation gives, and with fast math the powers of an exponential.
    fn simple_power(&mut self, id: InstId, intrinsic: Intrinsic, [base, exponent]: [Value; 2]) -> Option<Value> {
        let ir::Inst { ty, flags, .. } = self.ed[id];
        let one = self.float(ty, 1)?;
        let is = |number| {
            if intrinsic == Intrinsic::Powi {
                self.module.as_i64(exponent) == Some(number)
            } else {
                self.is_float(exponent, number)
            }
        };
        match (-1..=2).find(|&number| is(number)) {
            Some(-1) => return Some(self.arithmetic(Op::FDiv, flags, one, base)),
            Some(1) => return Some(base),
            Some(2) => return Some(self.arithmetic(Op::FMul, flags, base, base)),
            Some(_) => return Some(one),
            None if self.is_float(base, 1) => return Some(one),
            None if intrinsic == Intrinsic::Powi => return None,
            None => {}
        }
        if self.is_float(base, 2) {
            return self.power_of_two(exponent, flags);
        }
        let is_half =
            self.ed.uniform_float(exponent).is_some_and(|number| number.to_f64() == 0.5 && number.format.bits() <= 64);
        if is_half && flags.contains(Flags::NINF | Flags::NSZ) {
            return Some(self.call_math(Intrinsic::Sqrt, flags, &[base]));
        }
        if flags.contains(Flags::AFN)
            && !ty.is_vector()
            && let Some(power) = self.as_exponent(exponent)
        {
            return Some(self.call_math(Intrinsic::Powi, flags, &[base, power]));
        }
        let (inner, [x, _], inner_flags) = self.sole_call(base, Flags::FAST)?;
        if !flags.contains(inner_flags) || BASES.iter().all(|&(exponential, ..)| exponential != inner) {
            return None;
        }
        let product = self.arithmetic(Op::FMul, flags, x, exponent);
        Some(self.call_math(inner, flags, &[product]))
    }

    fn exponential_of_logarithm(&self, id: InstId, exponential: Intrinsic, value: Value) -> Option<Value> {
        let (logarithm, [x, _], flags) = self.sole_call(value, Flags::REASSOC)?;
        let are_inverse = BASES.iter().any(|base| (base.0, base.1) == (exponential, logarithm));
        (are_inverse && (flags & self.ed[id].flags).contains(Flags::REASSOC | Flags::NNAN)).then_some(x)
    }

    fn logarithm_of_power(&mut self, id: InstId, logarithm: Intrinsic, value: Value) -> Option<Value> {
        let ir::Inst { ty, flags, .. } = self.ed[id];
        if !flags.contains(Flags::FAST) {
            return None;
        }
        let (inner, [x, y], _) = self.sole_call(value, Flags::FAST)?;
        if let Intrinsic::Pow | Intrinsic::Powi = inner {
            if inner == Intrinsic::Powi && ty.is_vector() {
                return None;
            }
            let exponent = if inner == Intrinsic::Pow { y } else { self.builder().cast(Op::SiToFp, y, ty) };
            let of_base = self.call_math(logarithm, flags, &[x]);
            return Some(self.arithmetic(Op::FMul, flags, of_base, exponent));
        }
        let (own, others) =
            (BASES.iter().find(|base| base.1 == logarithm)?, BASES.iter().find(|base| base.0 == inner)?);
        let format = self.plain_format(ty).filter(|format| format.bits() <= 64)?;
        let ratio = self.module.float(ty, Float::from_f64(others.2 / own.2).convert(format).0.bits);
        Some(self.arithmetic(Op::FMul, flags, x, ratio))
    }

    fn root_of_power(&mut self, id: InstId, value: Value) -> Option<Value> {
        let ir::Inst { ty, flags, .. } = self.ed[id];
        if let Some([a, b]) = self.parts(value, Op::FMul) {
            let is_fast = (flags & self.ed[value.as_local()?].flags).contains(Flags::FAST);
            return (a == b && is_fast).then(|| self.call_math(Intrinsic::Fabs, flags, &[a]));
        }
        let (inner, [x, _], inner_flags) = self.sole_call(value, Flags::REASSOC)?;
        if !flags.contains(Flags::REASSOC) || BASES.iter().all(|base| base.0 != inner) {
            return None;
        }
        let half = self.module.float(ty, Float::from_i64(self.plain_format(ty)?, 1).scaled(-1).bits);
        let exponent = self.arithmetic(Op::FMul, flags & inner_flags, x, half);
        Some(self.call_math(inner, flags & inner_flags, &[exponent]))
    }

    /// `ldexp` by a power of two that the format holds is a product, and two scalings in one direction are one.
    fn simple_scaling(&mut self, id: InstId, [x, exponent]: [Value; 2]) -> Option<Value> {
        let ir::Inst { ty, flags, .. } = self.ed[id];
        let format = self.plain_format(ty)?;
        let factor = |power: i64| {
            let factor = Float::from_i64(format, 1).scaled(power.clamp(-1 << 20, 1 << 20) as i32);
            let is_exact =
                factor.is_finite() && !factor.is_zero() && (!factor.is_denormal() || self.folder.keeps_denormals());
            is_exact.then(|| self.module.float(ty, factor.bits))
        };
        if let Some(power) = self.ed.uniform_int(exponent) {
            let factor = factor(power.to_i64()?)?;
            return Some(self.arithmetic(Op::FMul, flags, x, factor));
        }
        if self.ed.uniform_float(x).is_some_and(|number| number.is_zero() || number.is_infinite()) {
            return Some(x);
        }
        if let Some((cast, op @ (Op::ZExt | Op::SExt))) = self.ed.def(exponent)
            && let [condition] = self.operands(cast)?
            && self.int_width(self.ed.ty(condition)) == Some(1)
        {
            let arms = [factor(if op == Op::ZExt { 1 } else { -1 })?, factor(0)?];
            let factor = self.select(condition, arms[0], arms[1]);
            return Some(self.arithmetic(Op::FMul, flags, x, factor));
        }
        let (Intrinsic::Ldexp, [inner, earlier], inner_flags) = self.sole_call(x, Flags::empty())? else { return None };
        let (a, b, flags) = (self.ed.known(earlier)?, self.ed.known(exponent)?, flags & inner_flags);
        // To scale up rounds nothing.
        let is_exact = a.is_nonnegative()
            && b.is_nonnegative()
            && a.width == b.width
            && a.overflows(Op::Add, Flags::NSW, &b) == Some(false);
        if a.width != b.width || !is_exact && !flags.contains(Flags::REASSOC) {
            return None;
        }
        let sum = self.builder().add(earlier, exponent);
        Some(self.call_math(Intrinsic::Ldexp, flags, &[inner, sum]))
    }

    /// The fraction and the exponent of a constant, or of a fraction.
    pub(super) fn simplify_frexp(&mut self, id: InstId) -> Option<Fold> {
        let ([x], ty) = (self.args(id)?, self.ed[id].ty);
        let exponent_type = self.module.types.element(ty, 1)?;
        if self.module.is_poison(x) {
            return fold("constant", self.module.poison(ty));
        }
        if let Some([pair, field]) = self.parts(x, Op::ExtractValue) {
            let is_fraction = self.module.is_zero(field)
                && self.ed.ty(pair) == ty
                && self.ed.intrinsic(pair.as_local()?) == Some(Intrinsic::Frexp);
            if !is_fraction {
                return None;
            }
            let operands = [pair, self.module.zero(exponent_type), self.module.int(Type::I32, 1)];
            return fold("fraction-of-fraction", self.builder().op(Op::InsertValue, ty, &operands));
        }
        let split = |lane: Value| {
            let number = self
                .module
                .as_float(lane)
                .filter(|number| !number.is_signalling() && (!number.is_denormal() || self.folder.keeps_denormals()))?;
            Some(number.fraction_and_exponent())
        };
        let lane = |index| if self.ed.ty(x).is_vector() { self.module.element(x, index) } else { Some(x) };
        let each = |ty: Type, part: &dyn Fn(Type, (Float, i32)) -> Value| match self.module.splat_lane(x).unwrap_or(x) {
            scalar if !self.ed.ty(scalar).is_vector() => {
                Some(self.module.splat(ty, part(self.module.types.scalar(ty), split(scalar)?)))
            }
            _ => self.folder.build(ty, |index| Some(part(self.module.types.scalar(ty), split(lane(index)?)?))),
        };
        let fraction = each(self.ed.ty(x), &|ty, (fraction, _)| self.module.float(ty, fraction.bits))?;
        let exponent = each(exponent_type, &|ty, (_, exponent)| self.module.int(ty, exponent.into()))?;
        fold("constant", self.module.aggregate(ty, &[fraction, exponent]))
    }

    /// A product or a quotient of two calls that is one call.
    pub(super) fn join_functions(&mut self, id: InstId) -> Option<Fold> {
        use Intrinsic::*;
        let ([left, right], ir::Inst { op, ty, flags, .. }) = (self.operands(id)?, self.ed[id]);
        if !flags.contains(Flags::REASSOC) {
            return None;
        }
        if let (Op::FMul, true, Some(root)) =
            (op, left == right && flags.contains(Flags::NNAN | Flags::NSZ), left.as_local())
            && self.ed.intrinsic(root) == Some(Sqrt)
        {
            return fold("square-of-root", self.ed.arg(root, 0));
        }
        let (first, [a, b], first_flags) = self.sole_call(left, Flags::REASSOC)?;
        let (second, [c, d], second_flags) = self.sole_call(right, Flags::REASSOC)?;
        let (flags, on_exponents) =
            (flags & first_flags & second_flags, if op == Op::FMul { Op::FAdd } else { Op::FSub });
        let args: SmallVec<[Value; 2]> = match (first, second, op) {
            (Sin, Cos, Op::FDiv) if a == c && self.may_bring_in(Tan) => {
                return fold("joined-functions", self.call_math(Tan, flags, &[a]));
            }
            (Tan, Cos, Op::FMul) | (Cos, Tan, Op::FMul) if a == c && self.may_bring_in(Sin) => {
                return fold("joined-functions", self.call_math(Sin, flags, &[a]));
            }
            (Cos, Sin, Op::FDiv) if a == c && self.may_bring_in(Tan) => {
                let (one, tangent) = (self.float(ty, 1)?, self.call_math(Tan, flags, &[a]));
                return fold("joined-functions", self.arithmetic(Op::FDiv, flags, one, tangent));
            }
            _ if first != second => return None,
            (Exp | Exp2 | Exp10, ..) => [self.arithmetic(on_exponents, flags, a, c)][..].into(),
            (Sqrt, ..) if flags.contains(Flags::NNAN) => [self.arithmetic(op, flags, a, c)][..].into(),
            (Pow, ..) if a == c => [a, self.arithmetic(on_exponents, flags, b, d)].into(),
            (Pow, ..) if b == d => [self.arithmetic(op, flags, a, c), b].into(),
            _ => return None,
        };
        fold("joined-functions", self.call_math(first, flags, &args))
    }

    /// With `afn`, a function that is widened and narrowed again may as well be computed in the narrow type.
    pub(super) fn narrow_function(&mut self, id: InstId) -> Option<Fold> {
        use Intrinsic::*;
        let (intrinsic, [a, b], flags) = self.sole_call(self.ed.only_operand(id), Flags::AFN)?;
        let ([x], [y]) = (self.parts(a, Op::FpExt)?, self.parts(b, Op::FpExt)?);
        let is_smooth = matches!(
            intrinsic,
            Sin | Cos
                | Tan
                | Asin
                | Acos
                | Atan
                | Atan2
                | Sinh
                | Cosh
                | Tanh
                | Exp
                | Exp2
                | Exp10
                | Log
                | Log2
                | Log10
                | Pow
        );
        if !is_smooth
            || self.ed.ty(x) != self.ed[id].ty
            || self.ed.ty(y) != self.ed[id].ty
            || !self.may_bring_in(intrinsic)
        {
            return None;
        }
        let count = if matches!(intrinsic, Pow | Atan2) { 2 } else { 1 };
        fold("narrow-function", self.call_math(intrinsic, flags - Flags::NINF, &[x, y][..count]))
    }
}
