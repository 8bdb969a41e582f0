//! Vectors of `i1`. A mask stays in lanes as wide as those of the comparison that made it, all ones or all zeros, and
//! changes width only for a user that needs another.

use ir::IntPredicate::Eq;
use ir::{Builder, Flags, Intrinsic, Op, Type, Value};

use crate::VectorOp;
use crate::rewriter::{Rewriter, StandIn, Values};
use crate::shape::Shape;

impl Rewriter<'_> {
    pub(super) fn is_mask(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Mask(_))
    }

    /// The mask that lanes of all ones or all zeros stand for.
    pub(super) fn mask(&self, lanes: Value) -> Value {
        let ty = self.with_lanes(lanes, Type::I1);
        self.add_stand_in(StandIn::Mask, ty, &[lanes])
    }

    /// The type of the lanes that a mask has in a phi or an aggregate.
    fn usual_mask_type(&self, mask: Value) -> Type {
        let Shape::Mask(ty) = self.shape(self.ty(mask)) else { unreachable!("not a mask") };
        ty
    }

    pub fn usual_mask_lanes(&self, mask: Value) -> Value {
        self.mask_lanes_of(mask, self.module.types.scalar(self.usual_mask_type(mask)))
    }

    /// The lanes of a mask, at whatever width costs nothing.
    pub(super) fn mask_lanes(&self, mask: Value) -> Value {
        match (self.stand_in(mask), mask.as_local()) {
            (Some(StandIn::Mask), Some(id)) => self.f().operand(id, 0),
            _ => self.join(self.usual_mask_type(mask), &self.parts(mask)),
        }
    }

    pub(super) fn mask_lanes_of(&self, mask: Value, lane: Type) -> Value {
        if mask.is_constant() {
            let widen =
                |&bit| if self.module.is_undef_or_poison(bit) { self.module.zero(lane) } else { self.sext(bit, lane) };
            return self
                .vector_of(self.with_lanes(mask, lane), &self.lanes(mask).iter().map(widen).collect::<Values>());
        }
        let lanes = self.mask_lanes(mask);
        if lane.int_width() < Some(self.width(lanes)) {
            self.emit(Op::Trunc, Flags::NSW, self.with_lanes(lanes, lane), &[lanes])
        } else if self.extends_lanes() || !matches!(lane, Type::I16 | Type::I32 | Type::I64) {
            self.sext(lanes, lane)
        } else {
            self.repeat_in_lanes(lanes, lane)
        }
    }

    /// The lanes of two masks, at one width.
    pub(super) fn common_mask_lanes(&self, masks: [Value; 2]) -> [Value; 2] {
        let lane = self.lane_type(self.mask_lanes(masks[usize::from(masks[0].is_constant())]));
        masks.map(|mask| self.mask_lanes_of(mask, lane))
    }

    pub(super) fn mask_op(&self, op: Op, a: Value, b: Value) -> Value {
        let [a, b] = self.common_mask_lanes([a, b]);
        self.mask(match op {
            Op::ICmp(predicate) => return self.icmp(predicate, a, b),
            Op::Or => self.or(a, b),
            Op::And | Op::Mul => self.and(a, b),
            Op::Xor | Op::Add | Op::Sub => self.xor(a, b),
            // The only divisor is one, and the only amount to shift by is zero.
            Op::URem | Op::SRem => self.like(a, 0),
            _ => a,
        })
    }

    /// A `select` with a condition for each lane.
    pub(super) fn blend(&self, flags: Flags, mask: Value, yes: Value, no: Value) -> Value {
        if self.is_mask(self.ty(yes)) {
            let lane = self.lane_type(self.mask_lanes(mask));
            return self.mask(self.blend(flags, mask, self.mask_lanes_of(yes, lane), self.mask_lanes_of(no, lane)));
        }
        let lanes = self.mask_lanes_of(mask, Type::int(self.width(yes)));
        // With a zero it is an `and`. Floats are left to the selector, which may find that they make a minimum.
        let has_zero = (self.module.is_zero(yes) || self.module.is_zero(no)) && !self.lane_type(yes).is_float();
        let blended = if has_zero {
            None
        } else {
            self.native_with(VectorOp::Inst(Op::Select), flags, self.ty(yes), &[lanes, yes, no])
        };
        blended.unwrap_or_else(|| {
            let bits = self.or(self.and(lanes, self.bits(yes)), self.and(self.not(lanes), self.bits(no)));
            self.bits_as(bits, self.lane_type(yes))
        })
    }

    /// The integer with one bit for each lane of a mask.
    pub(super) fn mask_to_bits(&self, mask: Value) -> Value {
        let (count, signs) = (self.lane_count(mask), VectorOp::Intrinsic(Intrinsic::SignBits));
        let lanes = self.mask_lanes(mask);
        let lanes =
            if self.native_register(signs, lanes).is_some() { lanes } else { self.mask_lanes_of(mask, Type::I8) };
        let Some(register) = self.native_register(signs, lanes) else {
            return self.concatenate_bits(&self.lanes(mask));
        };
        let signs = |&lanes: &Value| {
            let bits = self.insert_intrinsic(Intrinsic::SignBits, &[self.ty(lanes)], Type::I32, &[lanes]);
            self.trunc(bits, Type::int(register.lanes))
        };
        let pieces: Values = self.registers(lanes, register.lanes).iter().map(signs).collect();
        self.trunc(self.concatenate_bits(&pieces), Type::int(count as u32))
    }

    /// Undoes that: each lane gets a copy of the piece of `words` that has its bit, and tests it.
    pub(super) fn mask_from_bits(&self, ty: Type, words: &[Value]) -> Value {
        let Shape::Mask(wide) = self.shape(ty) else { unreachable!("not a mask") };
        let (types, count) = (&self.module.types, self.element_count(ty) as usize);
        let (lane, width) = (types.scalar(wide), types.scalar_bits(wide).unwrap_or(0) as usize);
        let pieces = self.vector_from_words(types.vector(count.div_ceil(width).max(2) as u32, lane), words);
        let copies = self.shuffle(pieces, pieces, (0..count).map(|index| index / width));
        let bits: Values = (0..count).map(|index| self.module.int(lane, 1 << (index % width))).collect();
        let bits = self.module.aggregate(wide, &bits);
        self.icmp(Eq, self.and(copies, bits), bits)
    }
}
