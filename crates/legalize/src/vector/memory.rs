//! Vectors in memory, and as bits. Lanes are packed with no padding, the first lowest.

use ir::Intrinsic::{self, MaskedCompressstore, MaskedExpandload, MaskedLoad, MaskedStore};
use ir::{Builder, Flags, Op, Type, Value};

use super::NARROW;
use crate::VectorOp;
use crate::memory::{Place, pieces};
use crate::rewriter::{NOTHING, Rewriter, Values};

/// How many casts in a row are looked through.
const MOST_BITCASTS: usize = 4;

/// The scalar in which a few bytes go between memory and a vector register most directly.
fn mover(bytes: u32) -> Type {
    match bytes {
        8 => Type::DOUBLE,
        4 => Type::FLOAT,
        _ => Type::int(8 * bytes),
    }
}

impl Rewriter<'_> {
    fn packed_type(&self, ty: Type) -> Type {
        Type::int(self.module.types.bits(ty).unwrap_or(0) as u32)
    }

    /// A narrow register, seen as lanes of `lane`.
    pub(super) fn view(&self, register: Value, lane: Type) -> Value {
        let types = &self.module.types;
        self.bitcast(register, types.vector(NARROW / types.scalar_bits(lane).unwrap_or(1), lane))
    }

    /// The offset of each register of type `register` in a vector, with the number of its bytes that are in memory.
    fn register_extents(&self, ty: Type, register: Type) -> impl Iterator<Item = (u64, u32)> {
        self.part_extents(ty, register).map(|(offset, bytes)| (offset.into(), bytes))
    }

    /// The widest register that divides a vector evenly, or else a narrow one.
    fn moved_register(&self, ty: Type) -> Option<Type> {
        let divides = |&register: &Type| self.element_count(ty).is_multiple_of(self.element_count(register));
        let candidates =
            Vec::from_iter(self.register_and_half(self.register_type(ty)?).map(|one| self.vector_type(one)));
        candidates.iter().copied().find(divides).or(candidates.last().copied())
    }

    pub fn load_vector(&self, place: Place, ty: Type) -> Value {
        if let Some(register) = self.moved_register(ty) {
            let load = |(start, bytes): (u64, u32)| {
                if 8 * bytes >= NARROW {
                    return self.load_at(place, start, register);
                }
                let loaded = pieces(bytes).fold(self.module.zero(register), |loaded, (offset, size)| {
                    let piece = self.load_at(place, start + u64::from(offset), mover(size));
                    self.with_lane(self.view(loaded, mover(size)), (offset / size) as usize, piece)
                });
                self.bitcast(loaded, register)
            };
            return self.vector_in(ty, &self.register_extents(ty, register).map(load).collect::<Values>());
        }
        let lane_bits = u64::from(self.module.types.scalar_bits(ty).unwrap_or(0));
        if lane_bits % 8 != 0 {
            return self.bitcast(self.load_at(place, 0, self.packed_type(ty)), ty);
        }
        let load = |(lane, index): (Type, u64)| self.load_at(place, index * lane_bits / 8, lane);
        self.vector_of(ty, &self.elements(ty).zip(0..).map(load).collect::<Values>())
    }

    /// Loads some lanes of a register anew, if it comes straight from memory. That spares a shuffle.
    pub(super) fn reload(&self, register: Value, start: usize, count: usize) -> Option<Value> {
        let mut source = self.without_bitcasts(register);
        // A few bytes are loaded as one scalar.
        if let Some((Op::InsertElement, operands)) = self.definition(source)
            && self.is_new(source)
            && self.module.is_zero(operands[2])
            && (start + count) as u32 * self.width(register) <= self.width(operands[1])
        {
            source = operands[1];
        }
        let (id, (op, operands)) = (source.as_local()?, self.definition(source)?);
        let is_plain =
            matches!(op, Op::Load(access) if !access.is_atomic()) && !self.f()[id].flags.contains(Flags::VOLATILE);
        let is_near = self.f().block_of(id) == self.f().block_of(self.cursor());
        if !self.subset.optimize || !is_plain || !is_near || !self.subset.has_operand(operands[0]) {
            return None;
        }
        let (cursor, ty) = (self.cursor(), self.lane_type(register));
        let ty = if count == 1 { ty } else { self.module.types.vector(count as u32, ty) };
        self.move_before(id);
        let loaded =
            self.load_unaligned(ty, self.at_offset(operands[0], start as u64 * u64::from(self.width(register) / 8)));
        self.move_before(cursor);
        Some(loaded)
    }

    /// The same for lanes that fill part of one of a vector's registers, and at most a narrow one.
    pub(super) fn loaded_lanes(&self, vector: Value, start: usize, count: usize) -> Option<Value> {
        let parts = self.parts(vector);
        let (per_part, bits) = (self.lane_count(parts[0]), count as u32 * self.width(vector));
        if count < 2 || !count.is_power_of_two() || count >= per_part || bits > NARROW {
            return None;
        }
        self.reload(parts[start / per_part], start % per_part, count)
    }

    /// The register that was cast to this one.
    pub(super) fn without_bitcasts(&self, mut register: Value) -> Value {
        for _ in 0..MOST_BITCASTS {
            match self.definition(register) {
                Some((Op::Bitcast, operands)) if self.is_new(register) && self.ty(operands[0]).is_vector() => {
                    register = operands[0];
                }
                _ => break,
            }
        }
        register
    }

    pub fn store_vector(&self, place: Place, vector: Value) {
        let (ty, lane_bits) = (self.ty(vector), u64::from(self.width(vector)));
        if let Some(register) = self.moved_register(ty) {
            let registers = self.registers(vector, self.element_count(register) as u32);
            for ((start, bytes), register) in self.register_extents(ty, register).zip(registers) {
                for (offset, size) in pieces(bytes) {
                    let is_whole = 8 * size >= NARROW;
                    let piece = if is_whole {
                        register
                    } else {
                        self.lane_of(self.view(register, mover(size)), (offset / size) as usize)
                    };
                    self.store_at(place, start + u64::from(offset), piece);
                }
            }
        } else if lane_bits % 8 != 0 {
            self.store_at(place, 0, self.bitcast(vector, self.packed_type(ty)));
        } else {
            for (lane, index) in self.lanes(vector).into_iter().zip(0..) {
                self.store_at(place, index * lane_bits / 8, lane);
            }
        }
    }

    /// A `bitcast` from a vector, to a vector, or both.
    pub fn reinterpret_vector(&self, value: Value, ty: Type) -> Value {
        let (from, types) = (self.ty(value), &self.module.types);
        let is_float = |ty| matches!(ty, Type::FLOAT | Type::DOUBLE);
        match (self.register_type(from), self.register_type(ty)) {
            (Some(_), Some(_)) => return self.vector_in(ty, &self.parts(value)),
            (Some(_), None) if is_float(ty) => return self.lane_of(self.view(self.parts(value)[0], ty), 0),
            (None, Some(_)) if is_float(from) => return self.vector_from_words(ty, &[value]),
            _ => {}
        }
        let words = self.words_of(value);
        let (lane, width) = (types.scalar(ty), types.scalar_bits(ty).unwrap_or(0));
        let extract = |index: u64| self.bits_as(self.extract_bits(&words, index as u32 * width, width), lane);
        if !ty.is_vector() {
            extract(0)
        } else if self.is_mask(ty) {
            self.mask_from_bits(ty, &words)
        } else if self.register_type(ty).is_some() {
            self.vector_from_words(ty, &words)
        } else {
            self.vector_of(ty, &(0..self.element_count(ty)).map(extract).collect::<Values>())
        }
    }

    /// The bits of a vector or a scalar, in words.
    fn words_of(&self, value: Value) -> Values {
        let (ty, word) = (self.ty(value), self.subset.word);
        if self.register_type(ty).is_some() {
            let count = (self.lane_count(value) as u32 * self.width(value)).div_ceil(self.subset.word_bits);
            return self.lanes(self.vector_in(self.module.types.vector(count.max(2), word), &self.parts(value)));
        }
        self.words(if self.is_mask(ty) {
            self.mask_to_bits(value)
        } else if ty.is_vector() {
            self.concatenate_bits(&self.lanes(value).iter().map(|&lane| self.bits(lane)).collect::<Values>())
        } else {
            self.bits(value)
        })
    }

    /// The vector in registers that starts with the bits of `words`.
    pub(super) fn vector_from_words(&self, ty: Type, words: &[Value]) -> Value {
        let (mut words, word) = (Values::from_slice(words), self.ty(words[0]));
        let count = (self.module.types.bits(ty).unwrap_or(0) as u32).div_ceil(self.width(words[0])).max(2);
        words.resize(count as usize, self.module.poison(word));
        self.vector_in(ty, &self.parts(self.vector_of(self.module.types.vector(count, word), &words)))
    }

    pub fn masked_access(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let (data, address, mask) = match *args {
            [data, address, .., mask] if ty == Type::VOID => (data, address, mask),
            [address, .., mask, passed] => (passed, address, mask),
            _ => return self.refuse(ty, format!("llvm.{} with too few arguments", intrinsic.stem())),
        };
        if !self.width(data).is_multiple_of(8) && !self.ty(address).is_vector() {
            return self.refuse(ty, format!("llvm.{} of lanes that are not whole bytes", intrinsic.stem()));
        }
        let loaded = self.masked_registers(intrinsic, data, address, mask);
        let loaded = loaded.unwrap_or_else(|| self.masked_lanes(intrinsic, ty == Type::VOID, data, address, mask));
        if ty == Type::VOID { NOTHING } else { loaded }
    }

    /// A masked load or store of whole registers, if the machine has one.
    fn masked_registers(&self, intrinsic: Intrinsic, data: Value, address: Value, mask: Value) -> Option<Value> {
        let register = self.native_register(VectorOp::Intrinsic(intrinsic), data)?;
        let (ty, count, lanes) = (self.vector_type(register), self.lane_count(data), register.lanes as usize);
        // Spare lanes must not reach memory.
        let active = self.mask_lanes_of(mask, Type::int(self.width(data)));
        let active = self.shuffle(
            active,
            self.like(active, 0),
            (0..count.next_multiple_of(lanes)).map(|index| index.min(count)),
        );
        let accesses = self.register_extents(self.ty(data), ty).zip(self.registers(active, register.lanes));
        let accesses = accesses.map(|((offset, _), active)| (self.at_offset(address, offset), active));
        if intrinsic == MaskedLoad {
            let load = |(address, active)| self.insert_intrinsic(MaskedLoad, &[ty], ty, &[address, active]);
            let loaded = self.vector_in(self.ty(data), &accesses.map(load).collect::<Values>());
            let is_done = self.module.is_zero(data) || self.module.is_undef_or_poison(data);
            return Some(if is_done { loaded } else { self.select(mask, loaded, data) });
        }
        for ((address, active), data) in accesses.zip(self.registers(data, register.lanes)) {
            self.insert_intrinsic(MaskedStore, &[ty], Type::VOID, &[data, address, active]);
        }
        Some(data)
    }

    /// A branch around the load or store of each lane.
    fn masked_lanes(&self, intrinsic: Intrinsic, is_store: bool, data: Value, address: Value, mask: Value) -> Value {
        let scattered = self.ty(address).is_vector().then(|| self.lanes(address));
        let (is_dense, step) =
            (matches!(intrinsic, MaskedExpandload | MaskedCompressstore), self.word((self.width(data) / 8).into()));
        let (mut lanes, mut offset) = (self.lanes(data), self.word(0));
        for (index, (value, active)) in lanes.iter_mut().zip(self.lanes(mask)).enumerate() {
            *value = self.when(active, *value, || {
                let pointer =
                    scattered.as_ref().map_or_else(|| self.index(Type::I8, address, offset), |all| all[index]);
                if is_store {
                    self.store_unaligned(*value, pointer);
                    *value
                } else {
                    self.load_unaligned(self.lane_type(data), pointer)
                }
            });
            offset = self.add(offset, if is_dense { self.select(active, step, self.word(0)) } else { step });
        }
        if is_store { data } else { self.vector_of(self.ty(data), &lanes) }
    }
}
