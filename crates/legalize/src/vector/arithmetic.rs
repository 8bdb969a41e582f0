//! Arithmetic and comparisons on vectors in registers. `None` asks for them to be done lane by lane.

use ir::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use ir::{ApInt, Builder, Flags, FloatPredicate, Intrinsic, Op, Type, Value};

use crate::VectorOp;
use crate::float::is_narrow;
use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    pub(super) fn vector_arithmetic(&self, op: Op, flags: Flags, operands: &[Value]) -> Option<Value> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let (ty, lane) = (self.ty(a), self.lane_type(a));
        match op {
            Op::FNeg => self.native(VectorOp::Inst(op), ty, operands).or_else(|| Some(self.flip_sign(a))),
            Op::ICmp(predicate) => {
                self.compare_ints(predicate, self.bits(a), self.bits(b)).map(|lanes| self.mask(lanes))
            }
            Op::FCmp(predicate) => self.compare_floats(predicate, self.promote(a), self.promote(b)),
            _ if is_narrow(lane) => {
                Some(self.cast_lanes(Op::FpTrunc, self.binary(op, self.promote(a), self.promote(b)), lane))
            }
            Op::Shl | Op::LShr | Op::AShr => self.shift_lanes(op, a, b),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                let divisor = self.as_splat(b)?;
                (self.width(a) < 64 || divisor.is_power_of_two()).then(|| self.divide_by_constant(op, flags, a, b))?
            }
            Op::Mul => self.multiply_lanes(a, b),
            _ => self.native_with(VectorOp::Inst(op), flags, ty, operands),
        }
    }

    /// Computes on the same registers seen as other lanes, spare lanes and all.
    pub(super) fn in_lanes_of<const N: usize>(
        &self,
        lane: Type,
        operands: [Value; N],
        compute: impl FnOnce([Value; N]) -> Value,
    ) -> Value {
        let (ty, types) = (self.ty(operands[0]), &self.module.types);
        let bits = self.part_types(ty).iter().filter_map(|&part| types.bits(part)).sum::<u64>() as u32;
        let view = types.vector(bits / lane.int_width().unwrap_or(1), lane);
        self.vector_in(ty, &self.parts(compute(operands.map(|operand| self.vector_in(view, &self.parts(operand))))))
    }

    fn shift_lanes(&self, op: Op, a: Value, amounts: Value) -> Option<Value> {
        if let Some(amount) = self.uniform_lane(amounts) {
            return self.shift_uniformly(op, a, amount);
        }
        let (ty, lane) = (self.ty(a), self.lane_type(a));
        if let Some(shifted) = self.native(VectorOp::Inst(op), ty, &[a, amounts]) {
            return Some(shifted);
        }
        if op == Op::Shl && amounts.is_constant() {
            let power =
                |&amount| self.module.int(lane, 1 << self.module.as_int(amount).map_or(0, |amount| amount.at_most(63)));
            if self.lanes(amounts).iter().all(|&amount| self.subset.is_number(amount)) {
                return Some(
                    self.mul(a, self.module.aggregate(ty, &self.lanes(amounts).iter().map(power).collect::<Values>())),
                );
            }
        }
        if op == Op::AShr && self.native_register(VectorOp::Inst(Op::LShr), a).is_some() {
            return Some(
                self.restore_sign(self.lshr(a, amounts), self.lshr(self.pattern(a, ApInt::signed_min), amounts)),
            );
        }
        let widened = self.module.poison(self.with_lanes(a, Type::I32));
        (self.width(a) < 32 && self.native_register(VectorOp::Inst(op), widened).is_some()).then(|| {
            self.trunc(self.binary(op, self.extend(a, Type::I32, op == Op::AShr), self.zext(amounts, Type::I32)), lane)
        })
    }

    /// Turns a logical shift into an arithmetic one, given where it has left the sign bit.
    fn restore_sign(&self, shifted: Value, sign: Value) -> Value {
        self.sub(self.xor(shifted, sign), sign)
    }

    pub(super) fn shift_uniformly(&self, op: Op, a: Value, amount: Value) -> Option<Value> {
        let (ty, width) = (self.ty(a), self.width(a));
        if op == Op::Shl && self.module.as_u64(amount) == Some(1) {
            return Some(self.add(a, a));
        }
        let count = self.zext(amount, Type::int(width.min(self.subset.word_bits)));
        if let Some(shifted) = self.native(VectorOp::UniformShift(op), ty, &[a, count]) {
            return Some(shifted);
        }
        match op {
            Op::AShr if self.module.as_u64(amount) == Some(u64::from(width) - 1) => Some(if width == 64 {
                self.in_lanes_of(Type::I32, [a], |[halves]| self.copy_halves(self.sign_fill(halves), 1))
            } else {
                self.sext(self.is_negative(a), self.lane_type(a))
            }),
            Op::AShr => {
                let sign = self.lshr(self.pattern(amount, ApInt::signed_min), amount);
                Some(self.restore_sign(self.shift_uniformly(Op::LShr, a, amount)?, self.splat(ty, sign)))
            }
            _ if width == 8 => {
                let shift = |[pairs]: [Value; 1]| {
                    self.binary(op, pairs, self.splat(self.ty(pairs), self.zext(amount, Type::I16)))
                };
                let kept = self.binary(op, self.like(amount, -1), amount);
                Some(self.and(self.in_lanes_of(Type::I16, [a], shift), self.splat(ty, kept)))
            }
            _ => None,
        }
    }

    /// Fills each pair of lanes with its first or its second.
    pub(super) fn copy_halves(&self, halves: Value, which: usize) -> Value {
        self.shuffle(halves, halves, (0..self.lane_count(halves)).map(|index| index & !1 | which))
    }

    /// Gives lanes of all ones or all zeros. A machine need only have `eq` and `sgt`.
    fn compare_ints(&self, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let (predicate, b) = self.cheaper_bound(predicate, a, b);
        if let Some(lanes) = self.native(VectorOp::Inst(Op::ICmp(predicate)), ty, &[a, b]) {
            return Some(lanes);
        }
        let flip = |a| self.xor(a, self.pattern(a, ApInt::signed_min));
        let lanes_where = |predicate, a, b| self.sext(self.icmp(predicate, a, b), Type::I32);
        match predicate {
            Uge if let Some(most) = self.native(VectorOp::Intrinsic(Intrinsic::Umax), ty, &[a, b]) => {
                self.compare_ints(Eq, most, a)
            }
            Slt | Ult | Uge => self.compare_ints(predicate.swapped(), b, a),
            Ule if let Some(least) = self.native(VectorOp::Intrinsic(Intrinsic::Umin), ty, &[a, b]) => {
                self.compare_ints(Eq, least, a)
            }
            Ne | Sle | Sge | Ule => Some(self.not(self.compare_ints(predicate.inverse(), a, b)?)),
            Ugt => self.compare_ints(Sgt, flip(a), flip(b)),
            _ if self.width(a) != 64 => None,
            Eq => Some(self.in_lanes_of(Type::I32, [a, b], |[a, b]| {
                let equal = lanes_where(Eq, a, b);
                self.and(equal, self.shuffle(equal, equal, (0..self.lane_count(equal)).map(|index| index ^ 1)))
            })),
            // The low halves compare as unsigned, and count only where the high halves are equal.
            Sgt => Some(self.in_lanes_of(Type::I32, [a, b].map(|a| self.xor(a, self.like(a, 1 << 31))), |[a, b]| {
                let (greater, equal) = (lanes_where(Sgt, a, b), lanes_where(Eq, a, b));
                self.or(
                    self.copy_halves(greater, 1),
                    self.and(self.copy_halves(equal, 1), self.copy_halves(greater, 0)),
                )
            })),
        }
    }

    /// Moves a constant by one, if the comparison then needs neither a `not` nor flipped signs.
    fn cheaper_bound(&self, predicate: IntPredicate, a: Value, b: Value) -> (IntPredicate, Value) {
        let Some(bound) = self.as_splat(b) else { return (predicate, b) };
        let has_extremes = self.native_register(VectorOp::Intrinsic(Intrinsic::Umin), a).is_some();
        let (other, change) = match predicate {
            Sle if !bound.is_signed_max() => (Slt, 1),
            Sge if !bound.is_signed_min() => (Sgt, -1),
            Ult if has_extremes && !bound.is_zero() => (Ule, -1),
            Ugt if has_extremes && !bound.is_all_ones() => (Uge, 1),
            _ => return (predicate, b),
        };
        (other, self.add(b, self.like(b, change)))
    }

    fn compare_floats(&self, predicate: FloatPredicate, a: Value, b: Value) -> Option<Value> {
        use FloatPredicate::*;
        let lanes = self.with_lanes(a, Type::int(self.width(a)));
        match predicate {
            False | True => Some(self.mask(self.module.int(lanes, -i64::from(predicate == True)))),
            _ if let Some(lanes) = self.native(VectorOp::Inst(Op::FCmp(predicate)), lanes, &[a, b]) => {
                Some(self.mask(lanes))
            }
            One => Some(self.and(self.fcmp(Ord, a, b), self.fcmp(Une, a, b))),
            Ueq => Some(self.or(self.fcmp(Uno, a, b), self.fcmp(Oeq, a, b))),
            _ => None,
        }
    }
}
