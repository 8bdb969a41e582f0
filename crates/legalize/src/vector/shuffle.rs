//! Shuffles of any length, from shuffles of two registers.

use ir::{Builder, Flags, Op, Type, Value, VectorType};
use smallvec::SmallVec;

use crate::rewriter::{Rewriter, Values};
use crate::shape::Shape;

/// Where each lane of a register comes from: the number of a register and a lane in it.
type Sources = SmallVec<[Option<(usize, u8)>; 32]>;
type Mask = SmallVec<[Option<u8>; 32]>;

impl Rewriter<'_> {
    /// The lanes of `a` and then `b` that `indices` name.
    pub fn shuffle(&self, a: Value, b: Value, indices: impl IntoIterator<Item = usize>) -> Value {
        self.permute(a, b, &Vec::from_iter(indices.into_iter().map(Some)))
    }

    /// `count` lanes from `start` on. Those past the end of `a` may hold anything.
    pub fn slice(&self, a: Value, start: usize, count: usize) -> Value {
        let end = self.lane_count(a);
        self.permute(a, a, &Vec::from_iter((start..start + count).map(|index| (index < end).then_some(index))))
    }

    /// A shuffle in which some lanes may hold anything.
    pub(super) fn permute(&self, a: Value, b: Value, indices: &[Option<usize>]) -> Value {
        let (count, ty) = (self.lane_count(a), self.module.types.vector(indices.len() as u32, self.lane_type(a)));
        if let (Shape::Mask(_), Shape::Mask(_)) = (self.shape(self.ty(a)), self.shape(ty)) {
            let [a, b] = self.common_mask_lanes([a, b]);
            return self.mask(self.permute(a, b, indices));
        }
        let simplify = |index: usize| {
            let is_defined = !self.module.is_undef_or_poison(if index < count { a } else { b });
            is_defined.then_some(if a == b { index % count } else { index })
        };
        let indices = Vec::from_iter(indices.iter().map(|&index| simplify(index?)));
        if let (Some(source), Some(result)) = (self.register_type(self.ty(a)), self.register_type(ty)) {
            let (register, parts) =
                (VectorType { lanes: source.lanes.min(result.lanes), ..source }, [a, b].map(|all| self.parts(all)));
            let attempt = |register| self.permute_registers(register, &parts, count, &indices);
            if let Some(registers) = self.register_and_half(register).find_map(attempt) {
                return self.vector_in(ty, &registers);
            }
        }
        let (both, spare) = ([a, b].map(|vector| self.lanes(vector)), self.module.poison(self.lane_type(a)));
        let lanes: Values =
            indices.iter().map(|index| index.map_or(spare, |index| both[index / count][index % count])).collect();
        self.vector_of(ty, &lanes)
    }

    /// Makes each register of the result, unless the machine lacks a shuffle that this takes.
    fn permute_registers(
        &self,
        register: VectorType,
        parts: &[Values; 2],
        count: usize,
        indices: &[Option<usize>],
    ) -> Option<Values> {
        let lanes = register.lanes as usize;
        let per_operand = count.div_ceil(lanes);
        let locate =
            |index: usize| (index / count * per_operand + index % count / lanes, (index % count % lanes) as u8);
        let fetch = |number: usize| self.register(&parts[number / per_operand], register.lanes, number % per_operand);
        let (mut results, mut previous) = (Values::new(), Sources::new());
        for indices in indices.chunks(lanes) {
            let sources: Sources = (0..lanes).map(|lane| Some(locate((*indices.get(lane)?)?))).collect();
            results.push(match results.last() {
                Some(&last) if sources == previous => last,
                _ => self.gather_register(register, &sources, fetch)?,
            });
            previous = sources;
        }
        Some(results)
    }

    /// Shuffles the first two registers that are needed together, and then each further one into that.
    fn gather_register(
        &self,
        register: VectorType,
        sources: &Sources,
        fetch: impl Fn(usize) -> Value,
    ) -> Option<Value> {
        let mut needed: SmallVec<[usize; 4]> = sources.iter().flatten().map(|source| source.0).collect();
        needed.sort_unstable();
        needed.dedup();
        let Some((&first, rest)) = needed.split_first() else {
            return Some(self.module.poison(self.vector_type(register)));
        };
        let lanes_of = |number| {
            sources.iter().map(move |source| source.filter(|source| source.0 == number).map(|source| source.1))
        };
        let (mut result, mut mask) = (fetch(first), lanes_of(first).collect::<Mask>());
        if rest.is_empty() {
            return self.shuffle_registers(register, result, self.module.poison(self.ty(result)), &mask);
        }
        for &number in rest {
            for (index, lane) in mask.iter_mut().zip(lanes_of(number)) {
                *index = index.or(lane.map(|lane| lane + register.lanes as u8));
            }
            result = self.shuffle_registers(register, result, fetch(number), &mask)?;
            for (index, lane) in mask.iter_mut().zip(0..) {
                *index = index.and(Some(lane));
            }
        }
        Some(result)
    }

    fn shuffle_registers(&self, register: VectorType, a: Value, b: Value, mask: &[Option<u8>]) -> Option<Value> {
        if mask.iter().zip(0..).all(|(index, lane)| index.is_none_or(|index| index == lane)) {
            return Some(a);
        }
        self.subset.machine.has_shuffle(register, mask).then(|| self.insert_shuffle(a, b, mask.iter().copied()))
    }

    fn insert_shuffle(&self, a: Value, b: Value, mask: impl Iterator<Item = Option<u8>>) -> Value {
        let (module, spare) = (self.module, self.module.poison(Type::I32));
        let mask: Vec<Value> = mask.map(|index| index.map_or(spare, |index| self.i32(index.into()))).collect();
        let [ty, mask_type] = [self.lane_type(a), Type::I32].map(|lane| module.types.vector(mask.len() as u32, lane));
        if a.is_constant() && b.is_constant() {
            let both: Values = self.lanes(a).into_iter().chain(self.lanes(b)).collect();
            let pick =
                |&index| module.as_u64(index).map_or(module.poison(self.lane_type(a)), |index| both[index as usize]);
            return module.aggregate(ty, &mask.iter().map(pick).collect::<Values>());
        }
        self.insert(Op::ShuffleVector, Flags::empty(), ty, &[a, b, module.aggregate(mask_type, &mask)])
    }

    /// The low or the high half of a wide register.
    pub(super) fn half(&self, register: Value, which: usize) -> Value {
        let lanes = self.lane_count(register) / 2;
        match self.halves(register) {
            Some(halves) => halves[which],
            None => {
                let mask = (which * lanes..(which + 1) * lanes).map(|index| Some(index as u8));
                self.insert_shuffle(register, self.module.poison(self.ty(register)), mask)
            }
        }
    }

    pub(super) fn join_halves(&self, low: Value, high: Value) -> Value {
        self.insert_shuffle(low, high, (0..2 * self.lane_count(low) as u8).map(Some))
    }

    /// The operands of the shuffle that made `register`, unless that is still the input's.
    fn made_by_shuffle(&self, register: Value) -> Option<Values> {
        let (op, operands) = self.definition(register)?;
        (op == Op::ShuffleVector && self.is_new(register)).then_some(operands)
    }

    /// What [`Self::join_halves`] made a register from.
    fn halves(&self, register: Value) -> Option<Values> {
        self.made_by_shuffle(register).filter(|operands| self.lane_count(operands[0]) < self.lane_count(register))
    }

    /// The scalar that is plainly in every lane of a vector of integers.
    pub(super) fn uniform_lane(&self, vector: Value) -> Option<Value> {
        if vector.is_constant() {
            return self.as_splat(vector).map(|lane| self.module.ap_int(lane));
        }
        let only = |all: &[Value]| all.iter().all(|&one| one == all[0]).then_some(all[0]);
        let part = only(&self.parts(vector))?;
        let register = self.halves(part).map_or(Some(part), |halves| only(&halves[..2]))?;
        let mask = self.lanes(self.made_by_shuffle(register)?[2]);
        only(&mask[..mask.len().min(self.lane_count(vector))])?;
        Some(self.extract_element(vector, self.i32(0)))
    }
}
