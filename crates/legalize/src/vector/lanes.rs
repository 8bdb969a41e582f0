//! Taking a vector apart into lanes, and building one from them.

use ir::{Builder, Flags, IntPredicate, Intrinsic, Op, Type, Value, VectorType};

use super::NARROW;
use crate::VectorOp;
use crate::rewriter::{Rewriter, Values};
use crate::shape::Shape;

impl Rewriter<'_> {
    pub fn lanes(&self, vector: Value) -> Values {
        let (lane, count) = (self.lane_type(vector), self.lane_count(vector));
        if vector.is_constant() {
            return (0..count).map(|index| self.constant_element(vector, index as u64)).collect();
        }
        match self.shape(self.ty(vector)) {
            Shape::Lanes(_) => {
                self.parts(vector).chunks(self.part_count(lane)).map(|parts| self.join(lane, parts)).collect()
            }
            Shape::Mask(_) => {
                self.lanes(self.mask_lanes(vector)).into_iter().map(|wide| self.trunc(wide, lane)).collect()
            }
            _ => {
                let per_register = NARROW / self.width(vector);
                let registers = self.registers(vector, per_register);
                let extract =
                    |index| self.lane_of(registers[index / per_register as usize], index % per_register as usize);
                (0..count).map(|index| self.bits_as_lane(extract(index), lane)).collect()
            }
        }
    }

    /// What a register holds for a lane.
    fn held_form(&self, lane: Value) -> Value {
        match self.ty(lane) {
            Type::FLOAT | Type::DOUBLE => lane,
            _ if self.module.is_undef_or_poison(lane) => self.module.poison(Type::int(self.width(lane))),
            _ => self.bits(lane),
        }
    }

    fn bits_as_lane(&self, held: Value, lane: Type) -> Value {
        if self.ty(held) == lane { held } else { self.bits_as(held, lane) }
    }

    /// A lane of a narrow register.
    pub(super) fn lane_of(&self, register: Value, index: usize) -> Value {
        if register.is_constant() {
            return self.constant_element(register, index as u64);
        }
        if !self.subset.has_type(self.lane_type(register)) {
            let words = self.view(register, self.subset.word);
            return self.join(self.lane_type(register), &[0, 1].map(|half| self.lane_of(words, 2 * index + half)));
        }
        // The lowest float of a register is there for the taking.
        if (index > 0 || self.lane_type(register).is_int())
            && let Some(loaded) = self.reload(register, index, 1)
        {
            return loaded;
        }
        self.insert(Op::ExtractElement, Flags::empty(), self.lane_type(register), &[register, self.i32(index as i64)])
    }

    pub(super) fn with_lane(&self, register: Value, index: usize, lane: Value) -> Value {
        if !self.subset.has_type(self.ty(lane)) {
            let halves = self.parts(lane).into_iter().zip(2 * index..);
            let words =
                halves.fold(self.view(register, self.subset.word), |words, (half, at)| self.with_lane(words, at, half));
            return self.bitcast(words, self.ty(register));
        }
        self.insert(Op::InsertElement, Flags::empty(), self.ty(register), &[register, lane, self.i32(index as i64)])
    }

    pub fn vector_of(&self, ty: Type, lanes: &[Value]) -> Value {
        if let Shape::Mask(wide) = self.shape(ty) {
            let widen = |&lane| {
                self.sext(
                    if self.module.is_undef_or_poison(lane) { Value::FALSE } else { lane },
                    self.module.types.scalar(wide),
                )
            };
            return self.mask(self.vector_of(wide, &lanes.iter().map(widen).collect::<Values>()));
        }
        let Some(part) = self.register_type(ty) else { return self.compose(ty, lanes) };
        let (spare, per_register) = (self.module.poison(part.element), NARROW / self.lane_bits(part));
        let register_type = self.module.types.vector(per_register, part.element);
        let narrow = VectorType { lanes: per_register, ..part };
        let inserts_cheaply = self.subset.machine.has_vector_op(VectorOp::Inst(Op::InsertElement), narrow, narrow);
        let build = |lanes: &[Value]| {
            let held: Values = lanes.iter().map(|&lane| self.held_form(lane)).collect();
            let most_inserted = if part.element == Type::I8 { 1 } else { 2 };
            if held.iter().filter(|&&lane| !self.subset.is_number(lane)).count() > most_inserted && !inserts_cheaply {
                return self.bitcast(self.gathered(register_type, &held), register_type);
            }
            let known = |index| held.get(index).copied().filter(|&lane| self.subset.is_number(lane)).unwrap_or(spare);
            let base = self.module.aggregate(register_type, &(0..per_register as usize).map(known).collect::<Values>());
            let unknown = held.iter().enumerate().filter(|&(_, &lane)| !self.subset.is_number(lane));
            unknown.fold(base, |register, (index, &lane)| self.with_lane(register, index, lane))
        };
        self.vector_in(ty, &lanes.chunks(per_register as usize).map(build).collect::<Values>())
    }

    /// Builds a register without inserting lanes. Bytes are first put together in fours.
    fn gathered(&self, ty: Type, lanes: &[Value]) -> Value {
        if self.ty(lanes[0]) != Type::I8 {
            return self.interleaved(ty, lanes);
        }
        let place = |(&byte, index): (&Value, u32)| {
            if self.module.is_undef_or_poison(byte) {
                self.i32(0)
            } else {
                self.shl_by(self.zext(byte, Type::I32), 8 * index)
            }
        };
        let dword =
            |bytes: &[Value]| bytes.iter().zip(0..).map(place).fold(self.i32(0), |all, byte| self.or(all, byte));
        self.interleaved(
            self.module.types.vector(NARROW / 32, Type::I32),
            &lanes.chunks(4).map(dword).collect::<Values>(),
        )
    }

    /// Builds a register by joining the low lanes of two others, each of which is built likewise.
    fn interleaved(&self, ty: Type, lanes: &[Value]) -> Value {
        if let &[only] = lanes {
            return self.with_lane(self.module.poison(ty), 0, only);
        }
        let (count, (low, high)) =
            (self.element_count(ty) as usize, lanes.split_at(lanes.len().next_power_of_two() / 2));
        let source = |index: usize| {
            (index < lanes.len()).then(|| index.checked_sub(low.len()).map_or(index, |high| count + high))
        };
        self.permute(self.interleaved(ty, low), self.interleaved(ty, high), &Vec::from_iter((0..count).map(source)))
    }

    pub fn splat(&self, ty: Type, lane: Value) -> Value {
        if self.subset.is_number(lane) {
            return self.module.splat(ty, lane);
        }
        let pair =
            self.insert_element(self.module.poison(self.module.types.vector(2, self.ty(lane))), lane, self.i32(0));
        self.shuffle(pair, pair, (0..self.element_count(ty)).map(|_| 0))
    }

    /// An index that is out of range gives poison, so any lane will do.
    fn known_index(&self, vector: Value, index: Value) -> Option<usize> {
        Some(self.module.as_int(index)?.at_most(self.lane_count(vector) as u32 - 1) as usize)
    }

    fn is_lane(&self, index: Value, number: usize) -> Value {
        self.icmp_to(IntPredicate::Eq, self.zext(index, Type::I32), number as i64)
    }

    /// The address of a lane of the copy of `vector` that is in `slot`. It is never outside.
    fn lane_address(&self, vector: Value, slot: Value, index: Value) -> Value {
        let (count, index) = (self.lane_count(vector), self.zext(index, self.subset.word));
        let last = self.word(count as i64 - 1);
        let index =
            if count.is_power_of_two() { self.and(index, last) } else { self.compute(Intrinsic::Umin, &[index, last]) };
        self.index(Type::int(self.width(vector)), slot, index)
    }

    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        let lane = self.lane_type(vector);
        match (self.shape(self.ty(vector)), self.known_index(vector, index)) {
            (_, Some(index)) if vector.is_constant() => self.constant_element(vector, index as u64),
            (Shape::Mask(_), _) => self.trunc(self.extract_element(self.mask_lanes(vector), index), lane),
            (Shape::Lanes(_), Some(index)) => {
                let size = self.part_count(lane);
                self.join(lane, &self.parts(vector)[index * size..][..size])
            }
            (Shape::Lanes(_), None) => {
                let pick = |found, (number, lane)| self.select(self.is_lane(index, number), lane, found);
                self.lanes(vector).into_iter().enumerate().fold(self.module.zero(lane), pick)
            }
            (_, Some(index)) => {
                let per_register = NARROW / self.width(vector);
                let register = self.register(&self.parts(vector), per_register, index / per_register as usize);
                self.bits_as_lane(self.lane_of(register, index % per_register as usize), lane)
            }
            (_, None) => self.load_unaligned(lane, self.lane_address(vector, self.spill(vector), index)),
        }
    }

    pub(super) fn insert_element(&self, vector: Value, lane: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        match (self.shape(ty), self.known_index(vector, index)) {
            (Shape::Mask(_), _) => {
                let wide = self.mask_lanes(vector);
                self.mask(self.insert_element(wide, self.sext(lane, self.lane_type(wide)), index))
            }
            (Shape::Lanes(_), Some(index)) => {
                let (mut parts, new) = (self.parts(vector), self.parts(lane));
                parts[index * new.len()..][..new.len()].copy_from_slice(&new);
                self.join(ty, &parts)
            }
            (Shape::Lanes(_), None) => {
                let pick = |(number, old)| self.select(self.is_lane(index, number), lane, old);
                self.vector_of(ty, &self.lanes(vector).into_iter().enumerate().map(pick).collect::<Values>())
            }
            (_, Some(index)) => {
                let (mut parts, held) = (self.parts(vector), self.held_form(lane));
                let (per_part, per_register) = (self.lane_count(parts[0]), (NARROW / self.width(vector)) as usize);
                let part = &mut parts[index / per_part];
                let mut registers = self.registers(*part, per_register as u32);
                let register = &mut registers[index % per_part / per_register];
                *register = self.with_lane(*register, index % per_register, held);
                *part = self.vector_in(self.ty(*part), &registers);
                self.join(ty, &parts)
            }
            (_, None) => {
                let slot = self.spill(vector);
                self.store_unaligned(lane, self.lane_address(vector, slot, index));
                self.load_unaligned(ty, slot)
            }
        }
    }
}
