//! Folds that move lanes or read only some of them. Lane-wise folds are rules, which apply to vectors as they stand.

mod bitcast;
mod demanded_lanes;
mod masked;
mod rearrange;
mod shuffle;

use ir::{ApInt, Builder, Flags, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Known;
use crate::combine::Combiner;

/// Longer vectors are left alone.
const MAX_LANES: u32 = 128;

/// For each lane of a shuffle, the lane that it takes, or `None` for poison.
pub(super) type Mask = SmallVec<[Option<u32>; 16]>;

/// Where the value of a lane comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Scalar(Value),
    Lane(Value, u32),
}

impl Combiner<'_, '_> {
    /// The length of a vector type, if that is fixed and small enough.
    pub(super) fn lanes(&self, ty: Type) -> Option<u32> {
        let vector = self.module.types.as_vector(ty).filter(|vector| !vector.scalable)?;
        (vector.lanes <= MAX_LANES).then_some(vector.lanes)
    }

    pub(super) fn lanes_of(&self, value: Value) -> Option<u32> {
        self.lanes(self.ed.ty(value))
    }

    /// A constant index below `count`.
    fn lane_index(&self, index: Value, count: u32) -> Option<u32> {
        self.module.as_u64(index).filter(|&index| index < count.into()).map(|index| index as u32)
    }

    /// The operands and the mask of a shuffle.
    pub(super) fn as_shuffle(&self, value: Value) -> Option<([Value; 2], Mask)> {
        let [a, b, mask] = self.parts(value, Op::ShuffleVector)?;
        self.lanes_of(a)?;
        let choice = |lane: u32| self.module.as_u64(self.module.element(mask, lane.into())?).map(|index| index as u32);
        Some(([a, b], (0..self.lanes_of(mask)?).map(choice).collect()))
    }

    fn mask_constant(&self, mask: &[Option<u32>]) -> Value {
        let module = self.module;
        let lane = |choice: &Option<u32>| {
            choice.map_or_else(|| module.poison(Type::I32), |at| module.int(Type::I32, at.into()))
        };
        module.aggregate(module.types.vector(mask.len() as u32, Type::I32), &mask.iter().map(lane).collect::<Vec<_>>())
    }

    /// A shuffle of `a` and `b`, or of `a` alone.
    pub(super) fn shuffle(&mut self, a: Value, b: Option<Value>, mask: &[Option<u32>]) -> Value {
        let (types, ty) = (&self.module.types, self.ed.ty(a));
        let operands = [a, b.unwrap_or_else(|| self.module.poison(ty)), self.mask_constant(mask)];
        self.builder().op(Op::ShuffleVector, types.vector(mask.len() as u32, types.scalar(ty)), &operands)
    }

    pub(super) fn extract(&mut self, vector: Value, lane: u32) -> Value {
        let operands = [vector, self.module.int(Type::I64, lane.into())];
        let b = self.builder();
        b.op(Op::ExtractElement, b.lane_type(vector), &operands)
    }

    pub(super) fn insert(&mut self, vector: Value, scalar: Value, lane: u32) -> Value {
        let operands = [vector, scalar, self.module.int(Type::I64, lane.into())];
        let b = self.builder();
        b.op(Op::InsertElement, b.ty(vector), &operands)
    }

    /// One step back towards the origin of a lane, if an insertion, a shuffle or a constant put it there.
    fn step_back(&self, vector: Value, lane: u32) -> Option<Source> {
        let module = self.module;
        let Some((id, op)) = self.ed.def(vector) else {
            return module.element(vector, lane.into()).map(Source::Scalar);
        };
        let (Op::InsertElement | Op::ShuffleVector, &[a, b, control]) = (op, self.ed.operands(id)) else { return None };
        let count = module.types.as_vector(self.ed.ty(a))?.lanes;
        if op == Op::InsertElement {
            return Some(if self.lane_index(control, count)? == lane {
                Source::Scalar(b)
            } else {
                Source::Lane(a, lane)
            });
        }
        Some(match module.as_u64(module.element(control, lane.into())?) {
            Some(index) => Source::Lane(if index < count.into() { a } else { b }, index as u32 % count),
            None => Source::Scalar(module.poison(module.types.scalar(self.ed[id].ty))),
        })
    }

    /// The origin of a lane, looking through each vector that `enter` allows.
    fn trace_through(&self, vector: Value, lane: u32, mut enter: impl FnMut(Value) -> bool) -> Source {
        let mut source = Source::Lane(vector, lane);
        for _ in 0..MAX_LANES {
            let Source::Lane(vector, lane) = source else { break };
            let Some(earlier) = self.step_back(vector, lane) else { break };
            if !vector.is_constant() && !enter(vector) {
                break;
            }
            source = earlier;
        }
        source
    }

    pub(super) fn trace(&self, vector: Value, lane: u32) -> Source {
        self.trace_through(vector, lane, |_| true)
    }

    /// What is known of one lane.
    pub(super) fn known_lane(&self, vector: Value, lane: u32) -> Option<Known> {
        let of_source = |source| match source {
            Source::Scalar(value) | Source::Lane(value, _) => self.ed.known(value),
        };
        let source = self.trace(vector, lane);
        if let Source::Lane(vector, lane) = source
            && let Some([a, b]) = self.parts(vector, Op::And)
        {
            return Some(of_source(self.trace(a, lane))?.binary(
                Op::And,
                Flags::empty(),
                &of_source(self.trace(b, lane))?,
            ));
        }
        of_source(source)
    }

    /// The bits of each lane of a constant vector, or `None` for a lane that is undef or poison.
    pub(super) fn lane_bits(&self, vector: Value) -> Option<Vec<Option<ApInt>>> {
        let module = self.module;
        let bits = |lane: u32| match module.element(vector, lane.into())? {
            lane if module.is_undef_or_poison(lane) => Some(None),
            lane => module
                .as_int(lane)
                .or_else(|| module.as_float(lane).map(|x| ApInt::from_u128(x.format.bits(), x.bits)))
                .map(Some),
        };
        (0..self.lanes_of(vector)?).map(bits).collect()
    }
}
