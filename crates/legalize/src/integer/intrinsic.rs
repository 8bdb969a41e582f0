//! Integer intrinsics, in terms of plain instructions. All of these work on vectors as they do on scalars.

use ir::IntPredicate::{Eq, Ne, Sgt, Slt, Ugt, Ult};
use ir::Intrinsic::{self, *};
use ir::fold::overflow_op;
use ir::{ApInt, Builder, Op, Type, Value};

use crate::rewriter::Rewriter;

impl Rewriter<'_> {
    pub fn int_intrinsic(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        let (a, b) = (args[0], *args.get(1).unwrap_or(&args[0]));
        let signed = matches!(
            intrinsic,
            Scmp | SaddWithOverflow | SsubWithOverflow | SmulWithOverflow | SmulFix | SmulFixSat | SshlSat
        );
        let pick = |predicate| self.select(self.icmp(predicate, a, b), a, b);
        // The end of the signed range on the side of `a`.
        let signed_limit = || self.xor(self.sign_fill(a), self.pattern(a, ApInt::signed_max));
        Some(match intrinsic {
            Abs => self.negate_if(self.sign_fill(a), a),
            Smax => pick(Sgt),
            Smin => pick(Slt),
            Umax => pick(Ugt),
            Umin => pick(Ult),
            Scmp | Ucmp => {
                let holds = |predicate| self.zext(self.icmp(predicate, a, b), self.module.types.scalar(ty));
                if signed { self.sub(holds(Sgt), holds(Slt)) } else { self.sub(holds(Ugt), holds(Ult)) }
            }
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow => self.compose(ty, &self.with_overflow(overflow_op(intrinsic)?.0, signed, a, b)),
            UaddSat | UsubSat | SaddSat | SsubSat => {
                let (checked, limit) = match intrinsic {
                    UaddSat => (UaddWithOverflow, self.like(a, -1)),
                    UsubSat => (UsubWithOverflow, self.like(a, 0)),
                    SaddSat => (SaddWithOverflow, signed_limit()),
                    _ => (SsubWithOverflow, signed_limit()),
                };
                let [result, overflows] = if ty.is_vector() {
                    self.with_overflow(overflow_op(intrinsic)?.0, matches!(intrinsic, SaddSat | SsubSat), a, b)
                } else {
                    let pair = self.intrinsic(checked, self.module.types.structure(&[ty, Type::I1], false), &[a, b]);
                    let pair = self.join(self.ty(pair), &self.parts(pair));
                    [self.field(pair, 0), self.field(pair, 1)]
                };
                self.select(overflows, limit, result)
            }
            SshlSat | UshlSat => {
                let shifted = self.shl(a, b);
                let back = self.binary(if signed { Op::AShr } else { Op::LShr }, shifted, b);
                self.select(self.icmp(Eq, back, a), shifted, if signed { signed_limit() } else { self.like(a, -1) })
            }
            SmulFix | UmulFix | SmulFixSat | UmulFixSat => {
                let (lane, scale) = (self.lane_type(a), self.module.as_u64(args[2])? as u32);
                let product = self.double_width_product(a, b, signed);
                let product = if signed { self.ashr_by(product, scale) } else { self.lshr_by(product, scale) };
                let saturates = matches!(intrinsic, SmulFixSat | UmulFixSat);
                if saturates { self.saturate(product, lane, signed) } else { self.trunc(product, lane) }
            }
            Fshl | Fshr => self.funnel_shift(intrinsic == Fshl, a, b, args[2]),
            Ctpop | Ctlz | Cttz | Bswap | Bitreverse => self.bit_intrinsic(intrinsic, a),
            _ => return None,
        })
    }

    fn double_width_product(&self, a: Value, b: Value, signed: bool) -> Value {
        let double = Type::int(2 * self.width(a));
        self.mul(self.extend(a, double, signed), self.extend(b, double, signed))
    }

    /// Narrows to `lane`, giving the nearest value that fits.
    pub fn saturate(&self, a: Value, lane: Type, signed: bool) -> Value {
        let narrow = lane.int_width().unwrap_or(1);
        let clamped = if signed {
            let capped = self.compute(Smin, &[a, self.pattern(a, |width| ApInt::signed_max(narrow).sext(width))]);
            self.compute(Smax, &[capped, self.pattern(a, |width| ApInt::signed_min(narrow).sext(width))])
        } else {
            self.compute(Umin, &[a, self.pattern(a, |width| ApInt::low_bits(width, narrow))])
        };
        self.trunc(clamped, lane)
    }

    /// The wrapped result, and whether it overflowed.
    fn with_overflow(&self, op: Op, signed: bool, a: Value, b: Value) -> [Value; 2] {
        if op == Op::Mul {
            let product = self.double_width_product(a, b, signed);
            let result = self.trunc(product, self.lane_type(a));
            return [result, self.icmp(Ne, self.extend(result, self.lane_type(product), signed), product)];
        }
        let result = self.binary(op, a, b);
        let overflows = match (op, signed) {
            (Op::Add, false) => self.icmp(Ult, result, a),
            (_, false) => self.icmp(Ult, a, b),
            (Op::Add, true) => self.is_negative(self.and(self.xor(result, a), self.xor(result, b))),
            (_, true) => self.is_negative(self.and(self.xor(result, a), self.xor(a, b))),
        };
        [result, overflows]
    }

    fn funnel_shift(&self, left: bool, high: Value, low: Value, amount: Value) -> Value {
        let width = self.width(high);
        if width == 1 {
            return if left { high } else { low };
        }
        let (whole, last) = (self.like(high, width.into()), self.like(high, i64::from(width) - 1));
        if let Some(known) = self.as_splat(amount) {
            let amount = known.urem(&ApInt::from_u64(width, width.into())).map_or(0, |rest| rest.low_u64() as u32);
            return match (amount, left) {
                (0, true) => high,
                (0, false) => low,
                (_, true) => self.or(self.shl_by(high, amount), self.lshr_by(low, width - amount)),
                (_, false) => self.or(self.shl_by(high, width - amount), self.lshr_by(low, amount)),
            };
        }
        let amount =
            if width.is_power_of_two() { self.and(amount, last) } else { self.binary(Op::URem, amount, whole) };
        // The other side moves in two steps, so that neither is by the whole width.
        let rest = self.sub(last, amount);
        if left {
            self.or(self.shl(high, amount), self.lshr(self.lshr_by(low, 1), rest))
        } else {
            self.or(self.shl(self.shl_by(high, 1), rest), self.lshr(low, amount))
        }
    }

    /// `ctpop`, `ctlz`, `cttz`, `bswap` or `bitreverse`.
    fn bit_intrinsic(&self, intrinsic: Intrinsic, a: Value) -> Value {
        let (lane, width, is_vector) = (self.lane_type(a), self.width(a), self.ty(a).is_vector());
        let is_count = matches!(intrinsic, Ctpop | Ctlz | Cttz);
        let container = if width < 32 && is_count && !is_vector { Type::I32 } else { self.container(lane) };
        if container != lane {
            let wide = self.zext(a, container);
            let spare = self.width(wide) - width;
            let result = match intrinsic {
                Ctpop => self.compute(Ctpop, &[wide]),
                Ctlz => self.sub(self.compute(Ctlz, &[wide, Value::FALSE]), self.like(wide, spare.into())),
                Cttz => self
                    .compute(Cttz, &[self.or(wide, self.pattern(wide, |all| ApInt::one_bit(all, width))), Value::TRUE]),
                _ => self.lshr_by(self.compute(intrinsic, &[wide]), spare),
            };
            return self.trunc(result, lane);
        }
        if width > self.subset.word_bits && !is_vector {
            return self.wide_bit_intrinsic(intrinsic, a);
        }
        // Ones in the lower of each pair of groups of `size` bits.
        let low_groups = |size: u32| self.like(a, (u64::MAX / ((1 << size) + 1)) as i64);
        let swap_groups = |a, size| {
            self.or(self.and(self.lshr_by(a, size), low_groups(size)), self.shl_by(self.and(a, low_groups(size)), size))
        };
        let sizes_from = |least: u32| (least.ilog2()..width.ilog2()).map(|log| 1 << log);
        match intrinsic {
            Ctpop => {
                let twos = self.sub(a, self.and(self.lshr_by(a, 1), low_groups(1)));
                let fours = self.add(self.and(twos, low_groups(2)), self.and(self.lshr_by(twos, 2), low_groups(2)));
                let bytes = self.and(self.add(fours, self.lshr_by(fours, 4)), low_groups(4));
                let total = if is_vector {
                    sizes_from(8).fold(bytes, |sums, size| self.add(sums, self.shl_by(sums, size)))
                } else {
                    self.mul(bytes, self.like(a, (u64::MAX / 0xff) as i64))
                };
                self.lshr_by(total, width - 8)
            }
            Ctlz => {
                self.compute(Ctpop, &[self.not(sizes_from(1).fold(a, |a, size| self.or(a, self.lshr_by(a, size))))])
            }
            Cttz => self.compute(Ctpop, &[self.and(self.not(a), self.sub(a, self.like(a, 1)))]),
            Bswap => sizes_from(8).fold(a, swap_groups),
            _ => [4, 2, 1].into_iter().fold(if width > 8 { self.compute(Bswap, &[a]) } else { a }, swap_groups),
        }
    }
}
