//! The functions of numbers, and those that read a number from a string.

use ir::{Align, ApInt, Builder, Float, InstId, IntPredicate, Intrinsic, Op, Type, Value};

use crate::analysis::FloatClasses;
use crate::combine::Combiner;
use crate::library::Library;

/// How many additions deep a sum of squares is followed.
const MAX_SQUARES: u32 = 4;

impl Combiner<'_, '_> {
    pub(super) fn number_function(&mut self, id: InstId, function: Library, args: &[Value]) -> Option<Value> {
        let (module, ty, &x) = (self.module, self.ed[id].ty, args.first()?);
        let from = self.ed.ty(x);
        match function {
            Library::Exact(intrinsic) => Some(self.call_math(intrinsic, self.ed[id].flags, args)),
            Library::Math(intrinsic) => self.math_function(id, intrinsic, args),
            Library::Strtol(is_signed) => self.read_integer(ty, is_signed, args),
            Library::Nan => {
                self.ed.text_at(x)?.is_empty().then_some(module.float(ty, Float::nan(ty.float_format()?).bits))
            }
            Library::Fdim => {
                let (a, b) = (module.as_float(x)?, module.as_float(args[1])?);
                let difference = if a.compare(b)?.is_gt() { a.minus(b) } else { Float::zero(a.format) };
                let is_plain =
                    a.is_finite() && b.is_finite() && ![a, b, difference].iter().any(|number| number.is_denormal());
                (is_plain && difference.is_finite()).then(|| module.float(ty, difference.bits))
            }
            Library::Abs => Some(self.builder().intrinsic(Intrinsic::Abs, &[ty], ty, &[x, Value::TRUE])),
            Library::Toascii => Some(self.builder().and(x, module.int(ty, 127))),
            Library::Ffs => {
                let b = self.builder();
                let x = b.freeze(x);
                let position = b.add(b.intrinsic(Intrinsic::Cttz, &[from], from, &[x, Value::TRUE]), b.like(x, 1));
                Some(b.select(b.icmp_to(IntPredicate::Eq, x, 0), module.zero(ty), b.resize(Op::ZExt, position, ty)))
            }
            Library::Fls => {
                let b = self.builder();
                let zeros = b.intrinsic(Intrinsic::Ctlz, &[from], from, &[x, Value::FALSE]);
                Some(b.resize(Op::ZExt, b.sub(b.like(x, b.width(x).into()), zeros), ty))
            }
            Library::Isdigit => {
                let b = self.builder();
                Some(b.zext(b.icmp_to(IntPredicate::Ult, b.add(x, b.like(x, -i64::from(b'0'))), 10), ty))
            }
            Library::Isascii => {
                let b = self.builder();
                Some(b.zext(b.icmp_to(IntPredicate::Ult, x, 128), ty))
            }
            _ => None,
        }
    }

    /// The intrinsic, unless the call may set `errno`. Then only what is sure not to can go.
    fn math_function(&mut self, id: InstId, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        let ir::Inst { ty, flags, .. } = self.ed[id];
        if !self.ed.may_write(id) || intrinsic == Intrinsic::Sqrt && self.is_sum_of_squares(args[0], MAX_SQUARES) {
            return Some(self.call_math(intrinsic, flags, args));
        }
        match (intrinsic, args) {
            (Intrinsic::Pow, &[base, exponent]) if self.is_float(base, 1) || self.is_float(exponent, 0) => {
                self.float(ty, 1)
            }
            (Intrinsic::Pow, &[base, exponent]) if self.is_float(exponent, 1) => Some(base),
            // A `double` has digits enough that to round its root again does no harm.
            (Intrinsic::Sqrt, &[wide]) if let Some([narrow]) = self.parts(wide, Op::FpExt) => {
                let is_narrowed = |user| (self.ed[user].op, self.ed[user].ty) == (Op::FpTrunc, Type::FLOAT);
                if (ty, self.ed.ty(narrow)) != (Type::DOUBLE, Type::FLOAT) || !self.ed.users(id).all(is_narrowed) {
                    return None;
                }
                let root = self.call_library("sqrtf", Type::FLOAT, &[narrow])?;
                Some(self.builder().cast(Op::FpExt, root, ty))
            }
            _ => {
                let exact = self.folder.intrinsic(intrinsic, ty, args)?;
                let number = self.module.as_float(exact)?;
                let may_have_underflowed = (number.is_zero() || number.is_denormal()) && !self.is_float(args[0], 0);
                (number.is_finite() && !may_have_underflowed).then_some(exact)
            }
        }
    }

    /// Whether a float is never less than zero, so that its square root leaves `errno` alone. A square of undef may be
    /// taken to be one of those that are not.
    fn is_sum_of_squares(&self, value: Value, depth: u32) -> bool {
        if !self.ed.float_classes(value).intersects(FloatClasses::NEGATIVE - FloatClasses::ZERO) {
            return true;
        }
        if depth == 0 {
            return false;
        }
        let Some((id, op)) = self.ed.def(value) else { return false };
        let is_sum = |term: Value| self.is_sum_of_squares(term, depth - 1);
        match (op, self.ed.intrinsic(id), self.ed.inputs(id)) {
            (Op::FMul, _, &[a, b]) => a == b,
            (Op::FAdd, _, &[a, b]) => is_sum(a) && is_sum(b),
            (Op::FpExt | Op::FpTrunc, _, &[a]) => is_sum(a),
            (_, Some(Intrinsic::Fmuladd | Intrinsic::Fma), &[a, b, addend]) => a == b && is_sum(addend),
            _ => false,
        }
    }

    /// A constant string that is all one number, which every locale and every edition of C reads alike, and which fits.
    fn read_integer(&mut self, ty: Type, is_signed: bool, args: &[Value]) -> Option<Value> {
        let (text, width) = (self.ed.text_at(args[0])?, ty.int_width().filter(|&width| width <= 64)?);
        let (end, base) = match *args {
            [_, end, base] => (end, self.module.as_u64(base)?),
            _ => (Value::NULL, 10),
        };
        let signed = str::from_utf8(&text).ok()?.trim_ascii_start();
        let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
        let (digits, base) = match (base, unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"))) {
            (0 | 16, Some(digits)) => (digits, 16),
            (0, None) => (unsigned, if unsigned.starts_with('0') { 8 } else { 10 }),
            (2..=36, _) => (unsigned, base as u32),
            _ => return None,
        };
        // Rust would take a second sign.
        if digits.starts_with('+') {
            return None;
        }
        let size = i128::from(u64::from_str_radix(digits, base).ok()?);
        let number = if signed.starts_with('-') { -size } else { size };
        let fits = if is_signed { (-1 << (width - 1)..1 << (width - 1)).contains(&number) } else { size >> width == 0 };
        if !fits || end != Value::NULL && !self.ed.is_nonzero(end) {
            return None;
        }
        if end != Value::NULL {
            let rest = self.past(args[0], self.size(text.len()));
            self.builder().store(rest, end, Align::ONE);
        }
        Some(self.module.ap_int(ApInt::from_i128(width, number)))
    }
}
