//! Lanes that are reversed, cut out, put in or blended, and operations that need not wait for that.

use ir::{Builder, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::Mask;
use crate::combine::{Combiner, Fold, fold};

impl Combiner<'_, '_> {
    /// In vectors of a fixed length these intrinsics are shuffles.
    pub(in super::super) fn simplify_rearrangement(&mut self, id: InstId, intrinsic: Intrinsic) -> Option<Fold> {
        let (ty, &first) = (self.ed[id].ty, self.ed.args(id).first()?);
        if intrinsic == Intrinsic::VectorReverse {
            if let Some(same) = self.unreversed(first) {
                return fold("reversed-twice", same);
            }
            let mask: Mask = (0..self.lanes(ty)?).rev().map(Some).collect();
            return fold("intrinsic-as-shuffle", self.shuffle(first, None, &mask));
        }
        let (part, start) = match *self.ed.args(id) {
            [_, start] => (id.into(), start),
            [_, part, start] => (part, start),
            _ => return None,
        };
        if self.ed.ty(part) == self.ed.ty(first) && self.module.is_zero(start) {
            return fold("whole-vector", if part == id.into() { first } else { part });
        }
        if let Some(insert) =
            first.as_local().filter(|&insert| self.ed.intrinsic(insert) == Some(Intrinsic::VectorInsert))
            && let [_, inserted, place] = self.args(insert)?
            && (intrinsic, place, self.ed.ty(inserted)) == (Intrinsic::VectorExtract, start, ty)
        {
            return fold("extract-of-insert", inserted);
        }
        let (whole, count) = (self.lanes_of(first)?, self.lanes_of(part)?);
        let start = self.lane_index(start, (whole + 1).checked_sub(count)?)?;
        if intrinsic == Intrinsic::VectorExtract {
            let mask: Mask = (start..start + count).map(Some).collect();
            return fold("intrinsic-as-shuffle", self.shuffle(first, None, &mask));
        }
        let widened = self.shuffle(part, None, &Mask::from_iter((0..whole).map(|lane| (lane < count).then_some(lane))));
        let choose = |lane: u32| Some(if (start..start + count).contains(&lane) { whole + lane - start } else { lane });
        fold("intrinsic-as-shuffle", self.shuffle(first, Some(widened), &Mask::from_iter((0..whole).map(choose))))
    }

    fn as_reversal(&self, vector: Value) -> Option<Value> {
        let call = vector.as_local()?;
        (self.ed.intrinsic(call) == Some(Intrinsic::VectorReverse)).then(|| self.ed.arg(call, 0))
    }

    /// An existing value with the lanes of this one in the opposite order. A scalar stands for all lanes.
    fn unreversed(&self, value: Value) -> Option<Value> {
        let has_no_holes = self.parts(value, Op::ShuffleVector).is_none_or(|[_, _, mask]| self.module.is_zero(mask));
        if !self.ed.ty(value).is_vector() || has_no_holes && self.splat_scalar(value).is_some() {
            Some(value)
        } else {
            self.as_reversal(value)
        }
    }

    /// An operation on reversed vectors, whose result is reversed again or which saves one reversal, goes first.
    pub(in super::super) fn operation_of_reversed(&mut self, id: InstId) -> Option<Fold> {
        let inputs = self.ed.inputs(id);
        let dying =
            inputs.iter().filter(|&&input| self.as_reversal(input).is_some() && self.ed.has_one_use(input)).count();
        if dying == 0 || !self.is_lanewise(id) {
            return None;
        }
        let inputs: SmallVec<[Value; 3]> = inputs.iter().map(|&input| self.unreversed(input)).collect::<Option<_>>()?;
        let (ty, inner) = (self.ed[id].ty, self.copy_with(id, &inputs));
        fold("operation-of-reversed", self.builder().intrinsic(Intrinsic::VectorReverse, &[ty], ty, &[inner]))
    }

    /// Two blends that between them hold both operands in every lane, under an operation that commutes.
    pub(in super::super) fn operation_of_blends(&mut self, id: InstId) -> Option<Fold> {
        let &[left, right] = self.ed.inputs(id) else { return None };
        let ([a, b, _], [_, _, _]) = (self.parts(left, Op::ShuffleVector)?, self.parts(right, Op::ShuffleVector)?);
        if !self.commutes(id) || !self.is_lanewise(id) || self.ed.ty(a) != self.ed.ty(left) {
            return None;
        }
        let holds_both = |lane: u32| {
            let [first, second] = [a, b].map(|vector| Some(super::Source::Lane(vector, lane)));
            let sources = [left, right].map(|blend| self.step_back(blend, lane));
            sources == [first, second] || sources == [second, first]
        };
        if !(0..self.lanes_of(a)?).all(holds_both) {
            return None;
        }
        fold("operation-of-blends", self.copy_with(id, &[a, b]))
    }

    /// A test of all the bits of a vector at once, when its lanes are alike or are extended.
    pub(in super::super) fn compare_packed_lanes(&mut self, id: InstId, predicate: IntPredicate) -> Option<Fold> {
        let [packed, constant] = self.operands(id)?;
        let [vector] = self.parts(packed, Op::Bitcast)?;
        let (number, count, width) =
            (self.module.as_int(constant)?, self.lanes_of(vector)?, self.int_width(self.ed.ty(vector))?);
        let lane = number.trunc(width.min(number.width()));
        if let Some(scalar) = self.splat_scalar(vector)
            && (0..count).all(|index| number.lshr(index * width).resize(width) == lane)
        {
            let lane = self.module.ap_int(lane);
            return fold("comparison-of-splat", self.builder().icmp(predicate, scalar, lane));
        }
        if !predicate.is_equality() || !self.ed.has_one_use(packed) {
            return None;
        }
        let (source, number) = match self.ed.def(vector)? {
            (cast, Op::ZExt | Op::SExt) if number.is_zero() => (self.ed.only_operand(cast), 0),
            _ if number.is_zero() || number.is_all_ones() => (self.ed.as_not(vector)?, -i64::from(number.is_zero())),
            _ => return None,
        };
        let narrow = Type::int(count * self.int_width(self.ed.ty(source))?);
        let b = self.builder();
        fold("comparison-of-packed", b.icmp_to(predicate, b.bitcast(source, narrow), number))
    }

    /// Whether some lane of a divisor is zero, undef or poison.
    pub(in super::super) fn has_bad_lane(&self, divisor: Value) -> bool {
        divisor.is_constant()
            && self
                .lane_bits(divisor)
                .is_some_and(|lanes| lanes.iter().any(|lane| lane.as_ref().is_none_or(|bits| bits.is_zero())))
    }
}
