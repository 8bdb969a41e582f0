//! Shuffles of any length, from shuffles of two registers.

use ir::{Builder, Flags, Op, Type, Value, VectorType};
use smallvec::SmallVec;

use super::NARROW;
use super::interleave::Piece;
use crate::rewriter::{Rewriter, Values};
use crate::shape::Shape;

/// Where each lane of a register comes from: the number of a register and a lane in it.
pub(super) type Sources = SmallVec<[Option<(usize, u8)>; 32]>;
pub(super) type Mask = SmallVec<[Option<u8>; 32]>;

/// A wide register is shuffled whole if that takes no more instructions than this.
const CHEAP_SHUFFLE: u32 = 2;

/// The operands of a shuffle, and the lanes of them that it takes.
struct Shuffle<'s> {
    parts: [Values; 2],
    /// The length of each operand.
    count: usize,
    indices: &'s [Option<usize>],
}

impl Shuffle<'_> {
    /// The sources of each register of the result, where all have `lanes` lanes.
    fn sources(&self, lanes: usize) -> impl Iterator<Item = Sources> {
        let (count, per_operand) = (self.count, self.count.div_ceil(lanes));
        let locate =
            move |index: usize| (index / count * per_operand + index % count / lanes, (index % count % lanes) as u8);
        self.indices
            .chunks(lanes)
            .map(move |indices| (0..lanes).map(|lane| Some(locate((*indices.get(lane)?)?))).collect())
    }

    /// The parts of the operand that has the register of this number, and its number there.
    fn locate(&self, lanes: usize, number: usize) -> (&[Value], usize) {
        let per_operand = self.count.div_ceil(lanes);
        (&self.parts[number / per_operand], number % per_operand)
    }
}

/// The registers that a register of the result needs, in order, and its sources as they count through those.
fn renumbered(sources: &Sources) -> (SmallVec<[usize; 4]>, Sources) {
    let mut needed: SmallVec<[usize; 4]> = sources.iter().flatten().map(|source| source.0).collect();
    needed.sort_unstable();
    needed.dedup();
    let renumber = |(number, lane)| (needed.partition_point(|&other| other < number), lane);
    let sources = sources.iter().map(|source| source.map(renumber)).collect();
    (needed, sources)
}

impl Rewriter<'_> {
    /// The lanes of `a` and then `b` that `indices` name.
    pub fn shuffle(&self, a: Value, b: Value, indices: impl IntoIterator<Item = usize>) -> Value {
        self.permute(a, b, &Vec::from_iter(indices.into_iter().map(Some)))
    }

    /// The lanes of `a` and `b` in turn.
    pub(super) fn zip(&self, a: Value, b: Value) -> Value {
        let count = self.lane_count(a);
        self.shuffle(a, b, (0..count).flat_map(|index| [index, count + index]))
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
            let register = VectorType { lanes: source.lanes.min(result.lanes), ..source };
            let shuffle = Shuffle { parts: [a, b].map(|all| self.parts(all)), count, indices: &indices };
            let attempt = |register| self.permute_registers(register, &shuffle);
            let wide = if self.subset.optimize { self.permute_wide(source, result, &shuffle) } else { None };
            if let Some(registers) = wide.or_else(|| self.register_and_half(register).find_map(attempt)) {
                return self.vector_in(ty, &registers);
            }
        }
        let (both, spare) = ([a, b].map(|vector| self.lanes(vector)), self.module.poison(self.lane_type(a)));
        let lanes: Values =
            indices.iter().map(|index| index.map_or(spare, |index| both[index / count][index % count])).collect();
        self.vector_of(ty, &lanes)
    }

    /// Makes the wide registers of a result in a way that is better than to gather each from whole ones, if there is one.
    fn permute_wide(&self, source: VectorType, result: VectorType, shuffle: &Shuffle) -> Option<Values> {
        let (lanes, machine) = (result.lanes as usize, self.subset.machine);
        if result.lanes * self.lane_bits(result) == NARROW {
            return if source.lanes > result.lanes { self.gather_in_low_half(source, shuffle) } else { None };
        }
        if source.lanes < result.lanes {
            let (first, broadcast) = (shuffle.parts[0][0], Mask::from_elem(Some(0), lanes));
            if !shuffle.indices.iter().all(|&index| index == Some(0)) || !machine.has_shuffle(result, &broadcast) {
                return None;
            }
            let wide = self.join_halves(first, self.module.poison(self.ty(first)));
            let splat = self.insert_shuffle(wide, self.module.poison(self.ty(wide)), broadcast.into_iter());
            return Some(Values::from_elem(splat, shuffle.indices.len().div_ceil(lanes)));
        }
        let is_cheap = |sources: Sources| {
            let (needed, sources) = renumbered(&sources);
            if needed.len() > 2 {
                return false;
            }
            let mask: Mask =
                sources.iter().map(|source| source.map(|(input, lane)| (input * lanes) as u8 + lane)).collect();
            machine.has_shuffle(result, &mask) && machine.shuffle_cost(result, &mask) <= CHEAP_SHUFFLE
        };
        if shuffle.sources(lanes).all(is_cheap) {
            return None;
        }
        let half_of = |number: usize| {
            let (parts, number) = shuffle.locate(lanes / 2, number);
            (parts[number / 2], number % 2)
        };
        let pieces = Vec::from_iter(shuffle.sources(lanes / 2).map(|sources| Piece::new(&sources)));
        let twins = self.gather_twins(&pieces, |low, high| self.join_halves_of(half_of(low), half_of(high)));
        let is_joined = |number: usize| {
            let (parts, number) = shuffle.locate(lanes, number);
            self.halves(self.without_bitcasts(parts[number])).is_some()
        };
        let wants_halves = |sources: Sources| {
            let (needed, _) = renumbered(&sources);
            needed.len() > 2 || needed.into_iter().any(is_joined)
        };
        if twins.is_none() && shuffle.sources(lanes).any(wants_halves) {
            return self.permute_registers(VectorType { lanes: result.lanes / 2, ..result }, shuffle);
        }
        twins
    }

    /// Makes a narrow register from both halves of a wide one, if that takes one instruction.
    fn gather_in_low_half(&self, register: VectorType, shuffle: &Shuffle) -> Option<Values> {
        let (lanes, machine) = (register.lanes as usize, self.subset.machine);
        let (needed, sources) = renumbered(&shuffle.sources(lanes).next()?);
        let &[number] = &needed[..] else { return None };
        let (parts, number) = shuffle.locate(lanes, number);
        let mask: Mask = sources.iter().map(|source| source.map(|(_, lane)| lane)).collect();
        let uses_half = |half| mask.iter().flatten().any(|&lane| usize::from(lane) / (lanes / 2) == half);
        if !uses_half(0) || !uses_half(1) || self.is_apart(parts[number]) {
            return None;
        }
        if !machine.has_shuffle(register, &mask) || machine.shuffle_cost(register, &mask) > 1 {
            return None;
        }
        let gathered = self.insert_shuffle(parts[number], self.module.poison(self.ty(parts[number])), mask.into_iter());
        Some(Values::from_elem(self.half(gathered, 0), 1))
    }

    /// Whether each half of a wide register can be had without a shuffle.
    fn is_apart(&self, register: Value) -> bool {
        let source = self.without_bitcasts(register);
        self.halves(source).is_some() || matches!(self.definition(source), Some((Op::Load(_), _)))
    }

    /// Makes each register of the result, unless the machine lacks a shuffle that this takes.
    fn permute_registers(&self, register: VectorType, shuffle: &Shuffle) -> Option<Values> {
        let lanes = register.lanes as usize;
        let fetch = |number: usize| {
            let (parts, number) = shuffle.locate(lanes, number);
            self.register(parts, register.lanes, number)
        };
        let (mut results, mut previous) = (Values::new(), Sources::new());
        for sources in shuffle.sources(lanes) {
            results.push(match results.last() {
                Some(&last) if sources == previous => last,
                _ if sources.iter().all(Option::is_none) => self.module.poison(self.vector_type(register)),
                _ if self.subset.optimize && register.lanes * self.lane_bits(register) == NARROW => {
                    self.gather_piece(&Piece::new(&sources), fetch)?
                }
                _ => {
                    let (needed, sources) = renumbered(&sources);
                    let inputs: Values = needed.into_iter().map(fetch).collect();
                    self.merge_in_turn(&sources, &inputs, |a, b, mask| self.shuffle_registers(register, a, b, mask))?
                }
            });
            previous = sources;
        }
        Some(results)
    }

    /// Shuffles the first two inputs together, and then each further one into that.
    pub(super) fn merge_in_turn(
        &self,
        sources: &Sources,
        inputs: &[Value],
        shuffle: impl Fn(Value, Value, &[Option<u8>]) -> Option<Value>,
    ) -> Option<Value> {
        let lanes_of = |number| {
            sources.iter().map(move |source| source.filter(|source| source.0 == number).map(|source| source.1))
        };
        let (mut result, mut mask) = (inputs[0], lanes_of(0).collect::<Mask>());
        if inputs.len() == 1 {
            return shuffle(result, self.module.poison(self.ty(result)), &mask);
        }
        for (number, &input) in inputs.iter().enumerate().skip(1) {
            for (index, lane) in mask.iter_mut().zip(lanes_of(number)) {
                *index = index.or(lane.map(|lane| lane + sources.len() as u8));
            }
            result = shuffle(result, input, &mask)?;
            for (index, lane) in mask.iter_mut().zip(0..) {
                *index = index.and(Some(lane));
            }
        }
        Some(result)
    }

    pub(super) fn shuffle_registers(
        &self,
        register: VectorType,
        a: Value,
        b: Value,
        mask: &[Option<u8>],
    ) -> Option<Value> {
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
        if let Some(halves) = self.halves(self.without_bitcasts(register)) {
            return self.bitcast(halves[which], self.module.types.vector(lanes as u32, self.lane_type(register)));
        }
        self.reload(register, which * lanes, lanes).unwrap_or_else(|| {
            let mask = (which * lanes..(which + 1) * lanes).map(|index| Some(index as u8));
            self.insert_shuffle(register, self.module.poison(self.ty(register)), mask)
        })
    }

    /// Joins a half of one wide register to a half of another. Each comes with the number of its half.
    pub(super) fn join_halves_of(&self, (a, low): (Value, usize), (b, high): (Value, usize)) -> Value {
        let register = self.module.types.as_vector(self.ty(a)).expect("a vector");
        let (lanes, other) = (register.lanes as usize / 2, if a == b { 0 } else { 2 });
        let indices = [low, other + high].into_iter().flat_map(|half| half * lanes..(half + 1) * lanes);
        let mask: Mask = indices.map(|index| Some(index as u8)).collect();
        let is_whole = a == b && (low, high) == (0, 1);
        let shuffled = if is_whole || !self.is_apart(a) || !self.is_apart(b) {
            self.shuffle_registers(register, a, b, &mask)
        } else {
            None
        };
        shuffled.unwrap_or_else(|| self.join_halves(self.half(a, low), self.half(b, high)))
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
