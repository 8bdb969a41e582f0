//! Vectors and aggregates, taken apart and put together.

use super::{Folder, MAX_LANES, Values};
use crate::{ApInt, Constant, Type, Value};

impl Folder<'_> {
    /// Applies `scalar` to each lane, with the lane's type. An operand that is not a vector serves every lane.
    pub(super) fn lanewise(
        self,
        ty: Type,
        operands: &[Value],
        scalar: impl Fn(Type, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        let module = self.module;
        let lane_type = module.types.scalar(ty);
        let apply = |lane_of: &dyn Fn(Value) -> Option<Value>| {
            let lane = |&operand| if module.type_of(operand).is_vector() { lane_of(operand) } else { Some(operand) };
            scalar(lane_type, &operands.iter().map(lane).collect::<Option<Values>>()?)
        };
        match apply(&|vector| module.splat_lane(vector)) {
            Some(lane) => Some(module.splat(ty, lane)),
            None if ty.is_vector() => self.build(ty, |index| apply(&|vector| module.element(vector, index))),
            None => None,
        }
    }

    /// A vector or an aggregate made of what `element` gives for each index.
    pub fn build(self, ty: Type, element: impl FnMut(u64) -> Option<Value>) -> Option<Value> {
        let count = self.module.types.element_count(ty).filter(|&count| count <= MAX_LANES)?;
        Some(self.module.aggregate(ty, &(0..count).map(element).collect::<Option<Values>>()?))
    }

    pub(super) fn extract_element(self, vector: Value, index: Value, ty: Type) -> Option<Value> {
        let module = self.module;
        let shape = module.types.as_vector(module.type_of(vector))?;
        match module.as_int(index)?.at_most(shape.lanes) {
            index if index < shape.lanes => module.element(vector, index.into()),
            _ if shape.scalable => module.splat_lane(vector),
            _ => Some(module.poison(ty)),
        }
    }

    pub(super) fn insert_element(self, vector: Value, element: Value, index: Value, ty: Type) -> Option<Value> {
        let module = self.module;
        let lanes = module.types.element_count(ty)?;
        let target = u64::from(module.as_int(index)?.at_most(u32::MAX));
        if target >= lanes {
            return Some(module.poison(ty));
        }
        self.build(ty, |lane| if lane == target { Some(element) } else { module.element(vector, lane) })
    }

    pub(super) fn shuffle(self, sources: [Value; 2], mask: Value, ty: Type) -> Option<Value> {
        let module = self.module;
        let lanes = u64::from(module.types.as_vector(module.type_of(sources[0]))?.lanes);
        self.lanewise(ty, &[mask], |ty, choice| match module.as_u64(choice[0]) {
            Some(index) => module.element(*sources.get((index / lanes) as usize)?, index % lanes),
            None => Some(module.poison(ty)),
        })
    }

    pub(super) fn extract_value(self, aggregate: Value, path: &[Value]) -> Option<Value> {
        path.iter().try_fold(aggregate, |aggregate, &index| self.module.element(aggregate, self.module.as_u64(index)?))
    }

    pub(super) fn insert_value(self, aggregate: Value, element: Value, path: &[Value]) -> Option<Value> {
        let module = self.module;
        let Some((&target, rest)) = path.split_first() else { return Some(element) };
        let target = module.as_u64(target)?;
        self.build(module.type_of(aggregate), |index| {
            let old = module.element(aggregate, index)?;
            if index == target { self.insert_value(old, element, rest) } else { Some(old) }
        })
    }

    /// The bits of an integer or a float. PowerPC's pair of doubles has none: their order depends on the target.
    pub(super) fn bits_of(self, scalar: Value) -> Option<ApInt> {
        match self.module.constant(scalar) {
            Some(&Constant::Float(ty, bits)) if ty != Type::PPC_FP128 => {
                Some(ApInt::from_u128(ty.float_width()?, bits))
            }
            _ => self.module.as_int(scalar),
        }
    }

    /// The integer or float with these bits.
    pub(super) fn with_bits(self, ty: Type, bits: ApInt) -> Option<Value> {
        if ty.is_int() {
            return Some(self.module.ap_int(bits));
        }
        (ty.is_float() && ty != Type::PPC_FP128).then(|| self.module.float(ty, bits.low_u128()))
    }

    pub(super) fn bitcast(self, value: Value, ty: Type) -> Option<Value> {
        let (module, types) = (self.module, &self.module.types);
        let from = module.type_of(value);
        if from == ty {
            return Some(value);
        }
        let (from_width, width) = (types.scalar_bits(from)?, types.scalar_bits(ty)?);
        if module.is_zero(value) {
            return Some(module.zero(ty));
        }
        if from_width == width && from.is_vector() == ty.is_vector() {
            return self.lanewise(ty, &[value], |ty, lane| self.regroup(ty, 0, width, |_| Some(lane[0])));
        }
        let count = |ty: Type| {
            if ty.is_vector() { types.element_count(ty).filter(|&count| count <= MAX_LANES) } else { Some(1) }
        };
        let (from_count, count) = (count(from)?, count(ty)?);
        // Lanes are numbered here from the least significant, which on a big-endian target is the last.
        let rank = |index, count| if types.data_layout().big_endian { count - 1 - index } else { index };
        let source =
            |index| if from.is_vector() { module.element(value, rank(index, from_count)) } else { Some(value) };
        let lane = |index| self.regroup(types.scalar(ty), rank(index, count) * u64::from(width), from_width, source);
        if ty.is_vector() { self.build(ty, lane) } else { lane(0) }
    }

    /// The scalar that starts at bit `start` of a row of `source` lanes.
    fn regroup(self, ty: Type, start: u64, source_width: u32, source: impl Fn(u64) -> Option<Value>) -> Option<Value> {
        let module = self.module;
        let (width, source_width) = (module.types.scalar_bits(ty)?, u64::from(source_width));
        let mut bits = None;
        for index in start / source_width..(start + u64::from(width)).div_ceil(source_width) {
            let (lane, position) = (source(index)?, index * source_width);
            if module.is_poison(lane) {
                return Some(module.poison(ty));
            } else if !module.is_undef_or_poison(lane) {
                let part = self.bits_of(lane)?.extract(start.saturating_sub(position) as u32, width);
                let part = part.shl(position.saturating_sub(start) as u32);
                bits = Some(bits.map_or_else(|| part.clone(), |bits| part.or(&bits)));
            }
        }
        bits.map_or_else(|| Some(module.undef(ty)), |bits| self.with_bits(ty, bits))
    }
}
