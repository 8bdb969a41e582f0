//! The intrinsics that the optimiser need not know, which go by their names. Nothing has verified their signatures, so
//! each expansion checks its own, and gives `None` if the name is unknown or the call is malformed.

use ir::{Access, Align, Builder, Constant, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use crate::rewriter::{NOTHING, Rewriter, Values};

impl Rewriter<'_> {
    pub fn by_name(&self, name: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let is_type = |word: &str| word.starts_with(['i', 'f', 'b', 'p', 'v']) && word.contains(char::is_numeric);
        let words = name.split('.').skip(1).filter(|&word| word != "experimental");
        let words = Vec::from_iter(words.take_while(|word| !is_type(word) || word.starts_with("interleave")));
        let is_int = |value| self.lane_type(value).is_int();
        let are_results = |values: &[Value]| values.iter().all(|&value| self.ty(value) == ty);
        match (&*words, args) {
            (["constrained", stem], _) => self.constrained(stem, ty, args),
            ([kind @ ("sdiv" | "udiv"), "fix", saturation @ ..], &[a, b, scale])
                if is_int(a) && are_results(&[a, b]) =>
            {
                let scale = self.number_up_to(scale, self.width(a) as usize)? as u32;
                Some(self.fixed_point_quotient(a, b, scale, *kind == "sdiv", !saturation.is_empty()))
            }
            (["clmul"], &[a, b]) if is_int(a) && are_results(args) => Some(self.carryless_product(a, b)),
            (["memset", "pattern"], &[to, pattern, count, volatile])
                if self.ty(to).is_ptr() && self.ty(count).is_int() =>
            {
                self.module.types.layout(self.ty(pattern))?;
                Some(self.fill_with_pattern(to, pattern, self.zext(count, self.subset.word), volatility(volatile)))
            }
            (["pseudoprobe" | "pcmarker"] | ["codeview", "annotation"], _) => Some(NOTHING),
            (["matrix", operation @ ..], _) => self.matrix(operation, ty, args),
            (words, &[first, ..]) if self.ty(first).is_vector() => self.named_vector_intrinsic(words, ty, args),
            _ => None,
        }
    }

    fn number_up_to(&self, value: Value, limit: usize) -> Option<usize> {
        self.module.as_u64(value)?.try_into().ok().filter(|&number| number <= limit)
    }

    /// A constrained operation is the plain one, frozen so that no user can take it in and do it later. It must raise
    /// the right exceptions: none from a register's spare lanes, and its own even if nothing comes of its result.
    fn constrained(&self, stem: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let (args, notes) = args.split_at(args.iter().position(|&arg| self.ty(arg) == Type::METADATA)?);
        let is_strict = self.note(notes[notes.len() - 1])? == b"fpexcept.strict";
        let operation = self.constrained_operation(stem, ty, args, notes[0])?;
        let scalar = self.module.types.scalar(ty);
        let compute = |args: &[Value]| {
            if stem == "fcmps" && is_strict {
                // The comparison itself is a quiet one.
                self.raise_invalid_if(self.fcmp(FloatPredicate::Uno, args[0], args[1]));
            }
            let result = match operation {
                Ok(op) => self.op(op, scalar, args),
                // The library's comparisons of `fp128` signal for a quiet NaN too.
                Err(Intrinsic::Minnum) if scalar == Type::FP128 => self.math_call("fmin", scalar, args),
                Err(Intrinsic::Maxnum) if scalar == Type::FP128 => self.math_call("fmax", scalar, args),
                Err(intrinsic) => self.intrinsic(intrinsic, scalar, args),
            };
            self.op(Op::Freeze, scalar, &[result])
        };
        let result = match self.element_count(ty) {
            0 => compute(args),
            lanes => self.vector_of(ty, &self.map_lanes(lanes as usize, args, compute)),
        };
        if is_strict {
            self.spill(result);
        }
        Some(result)
    }

    /// The string in an argument of type `metadata`.
    fn note(&self, argument: Value) -> Option<&[u8]> {
        let &Constant::Metadata(note) = self.module.constant(argument)? else { return None };
        Some(self.module.metadata.string(note)?)
    }

    /// The instruction, or else the intrinsic, that a constrained one is named after.
    fn constrained_operation(
        &self,
        stem: &str,
        ty: Type,
        args: &[Value],
        note: Value,
    ) -> Option<Result<Op, Intrinsic>> {
        use Intrinsic::*;
        let (&first, to) = (args.first()?, self.module.types.scalar(ty));
        if self.with_lanes(first, to) != ty {
            return None;
        }
        let from = self.lane_type(first);
        let takes = |count| args.len() == count && args.iter().all(|&arg| self.ty(arg) == self.ty(first));
        let computes = |count| takes(count) && from.is_float() && from == to;
        let scales = || from.is_float() && from == to && args.len() == 2 && self.lane_type(args[1]).is_int();
        let converts = |from_float, to_float| {
            takes(1)
                && [(from, from_float), (to, to_float)]
                    .iter()
                    .all(|&(ty, float)| if float { ty.is_float() } else { ty.is_int() })
        };
        let op = match stem {
            "fadd" if computes(2) => Op::FAdd,
            "fsub" if computes(2) => Op::FSub,
            "fmul" if computes(2) => Op::FMul,
            "fdiv" if computes(2) => Op::FDiv,
            "frem" if computes(2) => Op::FRem,
            "fptosi" if converts(true, false) => Op::FpToSi,
            "fptoui" if converts(true, false) => Op::FpToUi,
            "sitofp" if converts(false, true) => Op::SiToFp,
            "uitofp" if converts(false, true) => Op::UiToFp,
            "fptrunc" if converts(true, true) && from.float_width() > to.float_width() => Op::FpTrunc,
            "fpext" if converts(true, true) && from.float_width() < to.float_width() => Op::FpExt,
            "fcmp" | "fcmps" if takes(2) && from.is_float() && to == Type::I1 => {
                Op::FCmp(FloatPredicate::from_keyword(self.note(note)?)?)
            }
            _ => {
                let intrinsic = Intrinsic::from_stem(stem);
                let is_well_formed = match intrinsic {
                    Sqrt | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven | Sin | Cos | Tan | Asin
                    | Acos => computes(1),
                    Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Log | Log2 | Log10 => computes(1),
                    Atan2 | Pow | Minnum | Maxnum | Minimum | Maximum => computes(2),
                    Fma | Fmuladd => computes(3),
                    Lrint | Llrint | Lround | Llround => converts(true, false),
                    Powi => scales() && self.ty(args[1]).is_int(),
                    Ldexp => scales() && self.ty(args[1]) == self.with_lanes(first, self.lane_type(args[1])),
                    _ => false,
                };
                return is_well_formed.then_some(Err(intrinsic));
            }
        };
        Some(Ok(op))
    }

    /// One round for each bit.
    fn carryless_product(&self, a: Value, b: Value) -> Value {
        self.repeat_until([self.like(a, 0), b, self.i32(self.width(a).into())], |[sum, bits, rounds]| {
            let sum = self.xor(self.add(sum, sum), self.and(a, self.sign_fill(bits)));
            let rounds = self.sub(rounds, self.i32(1));
            ([sum, self.add(bits, bits), rounds], self.icmp_to(IntPredicate::Eq, rounds, 0))
        })[0]
    }

    fn fill_with_pattern(&self, to: Value, pattern: Value, count: Value, flags: Flags) -> Value {
        self.when(self.icmp_to(IntPredicate::Ne, count, 0), NOTHING, || {
            self.repeat_until([self.word(0)], |[index]| {
                let address = self.index(self.ty(pattern), to, index);
                self.emit(Op::Store(Access::plain(Align::ONE)), flags, Type::VOID, &[pattern, address]);
                let next = self.add(index, self.word(1));
                ([next], self.icmp(IntPredicate::Eq, next, count))
            });
            NOTHING
        })
    }

    /// The first argument is a vector.
    fn named_vector_intrinsic(&self, words: &[&str], ty: Type, args: &[Value]) -> Option<Value> {
        let (a, count) = (args[0], self.lane_count(args[0]));
        let is_alike = |&other: &Value| self.ty(other) == self.ty(a);
        let is_mask = |mask| self.ty(mask) == self.with_lanes(a, Type::I1);
        let bits_of = |mask| self.bitcast(mask, Type::int(count as u32));
        Some(match (words, args) {
            (["vector", name], _) if name.starts_with("interleave") && args.iter().all(is_alike) => {
                let all = self.concatenate(args);
                self.shuffle(
                    all,
                    all,
                    (0..count * args.len()).map(|index| index % args.len() * count + index / args.len()),
                )
            }
            (["vector", name], [_]) if name.starts_with("deinterleave") && ty.is_struct() => {
                let ways = Some(self.element_count(ty) as usize).filter(|&ways| ways > 0 && ways <= count)?;
                let fields: Values = (0..ways).map(|first| self.shuffle(a, a, (first..count).step_by(ways))).collect();
                let fits = self.elements(ty).eq(fields.iter().map(|&field| self.ty(field)));
                fits.then(|| self.compose(ty, &fields))?
            }
            (["vector", "splice", side], &[_, b, offset]) if is_alike(&b) => {
                let offset = self.number_up_to(offset, count)?;
                let start = if *side == "left" { offset } else { count - offset };
                self.shuffle(a, b, start..start + count)
            }
            (["vector", "compress"], &[_, mask, rest]) if is_mask(mask) && is_alike(&rest) => {
                let slot = self.spill(rest);
                self.masked_access(Intrinsic::MaskedCompressstore, Type::VOID, &[a, slot, mask]);
                self.load_unaligned(self.ty(a), slot)
            }
            (["vector", "extract", "last", "active"], &[_, mask, otherwise])
                if is_mask(mask) && self.ty(otherwise) == self.lane_type(a) =>
            {
                let bits = bits_of(mask);
                let last =
                    self.sub(self.like(bits, count as i64 - 1), self.compute(Intrinsic::Ctlz, &[bits, Value::FALSE]));
                self.select(self.icmp_to(IntPredicate::Eq, bits, 0), otherwise, self.extract_element(a, last))
            }
            (["cttz", "elts"], [_, _]) if self.lane_type(a).is_int() && ty.is_int() => {
                let bits = bits_of(self.icmp_to(IntPredicate::Ne, a, 0));
                self.zext(self.compute(Intrinsic::Cttz, &[bits, Value::FALSE]), ty)
            }
            _ => return None,
        })
    }

    /// Joins vectors of one type end to end.
    fn concatenate(&self, vectors: &[Value]) -> Value {
        let lanes: Values = vectors.iter().flat_map(|&vector| self.lanes(vector)).collect();
        match *vectors {
            [a, b] => self.shuffle(a, b, 0..lanes.len()),
            _ => self.vector_of(self.module.types.vector(lanes.len() as u32, self.ty(lanes[0])), &lanes),
        }
    }

    /// Matrices are vectors that hold one column after another.
    fn matrix(&self, operation: &[&str], ty: Type, args: &[Value]) -> Option<Value> {
        let types = &self.module.types;
        let shape = |ty: Type, rows, columns| {
            let lanes = types.as_vector(ty)?.lanes as usize;
            let (rows, columns) = (self.number_up_to(rows, lanes)?, self.number_up_to(columns, lanes)?);
            (rows * columns == lanes).then_some((rows, columns))
        };
        let column_address = |ty, base, stride, column: usize| {
            self.index(types.scalar(ty), base, self.mul(self.zext(stride, self.subset.word), self.word(column as i64)))
        };
        let is_strided = |base, stride| self.ty(base).is_ptr() && self.ty(stride).is_int();
        let access = Access::plain(Align::ONE);
        match (operation, args) {
            (["transpose"], &[a, rows, columns]) => {
                let (rows, columns) = shape(self.ty(a), rows, columns)?;
                Some(self.shuffle(a, a, (0..rows * columns).map(|index| index % columns * rows + index / columns)))
            }
            (["multiply"], &[a, b, rows, inner, columns])
                if self.lane_type(a) == self.lane_type(b) && !self.lane_type(a).is_ptr() =>
            {
                let ((rows, inner), (_, columns)) = shape(ty, rows, columns)
                    .and(shape(self.ty(a), rows, inner).zip(shape(self.ty(b), inner, columns)))?;
                let (times, plus) =
                    if self.lane_type(a).is_float() { (Op::FMul, Op::FAdd) } else { (Op::Mul, Op::Add) };
                let term = |step| {
                    let left = self.shuffle(a, a, (0..rows * columns).map(|index| step * rows + index % rows));
                    self.binary(
                        times,
                        left,
                        self.shuffle(b, b, (0..rows * columns).map(|index| index / rows * inner + step)),
                    )
                };
                (0..inner).map(term).reduce(|sum, term| self.binary(plus, sum, term))
            }
            (["column", "major", "load"], &[base, stride, volatile, rows, columns]) if is_strided(base, stride) => {
                let (rows, columns) = shape(ty, rows, columns)?;
                let column = types.vector(rows as u32, types.scalar(ty));
                let load = |index| {
                    self.emit(
                        Op::Load(access),
                        volatility(volatile),
                        column,
                        &[column_address(ty, base, stride, index)],
                    )
                };
                Some(self.concatenate(&(0..columns).map(load).collect::<Values>()))
            }
            (["column", "major", "store"], &[a, base, stride, volatile, rows, columns]) if is_strided(base, stride) => {
                let (rows, columns) = shape(self.ty(a), rows, columns)?;
                for index in 0..columns {
                    let operands = [self.slice(a, index * rows, rows), column_address(self.ty(a), base, stride, index)];
                    self.emit(Op::Store(access), volatility(volatile), Type::VOID, &operands);
                }
                Some(NOTHING)
            }
            _ => None,
        }
    }
}

fn volatility(is_volatile: Value) -> Flags {
    if is_volatile == Value::FALSE { Flags::empty() } else { Flags::VOLATILE }
}
