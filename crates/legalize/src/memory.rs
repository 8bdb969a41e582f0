//! Loads and stores of illegal types, which touch exactly the bytes that the type has; bit casts; and pointers.

use ir::{Access, Align, Builder, Flags, Intrinsic, Op, Type, Value};

use crate::rewriter::{NOTHING, Rewriter, Values};
use crate::shape::Shape;

/// Memory that is reached piece by piece.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Value,
    pub align: Align,
    pub flags: Flags,
}

/// The offset and size of each power of two that `bytes` is the sum of, the largest first.
pub fn pieces(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..u32::BITS)
        .rev()
        .map(|log| 1 << log)
        .filter(move |size| bytes & size != 0)
        .map(move |size| (bytes & !(2 * size - 1), size))
}

impl Rewriter<'_> {
    pub fn load_at(&self, place: Place, offset: u64, ty: Type) -> Value {
        let op = Op::Load(Access::plain(place.align.at_offset(offset)));
        self.emit(op, place.flags, ty, &[self.at_offset(place.pointer, offset)])
    }

    pub fn store_at(&self, place: Place, offset: u64, value: Value) {
        let op = Op::Store(Access::plain(place.align.at_offset(offset)));
        self.emit(op, place.flags, Type::VOID, &[value, self.at_offset(place.pointer, offset)]);
    }

    /// The offset of each part of a value, with the number of its bytes that are in memory.
    pub fn part_extents(&self, ty: Type, part: Type) -> impl Iterator<Item = (u32, u32)> {
        let [size, step] = [ty, part].map(|ty| self.module.types.store_size(ty) as u32);
        (0..size).step_by(step as usize).map(move |offset| (offset, step.min(size - offset)))
    }

    pub fn load_parts(&self, align: Align, flags: Flags, ty: Type, pointer: Value) -> Value {
        let (types, place) = (&self.module.types, Place { pointer, align, flags });
        match self.shape(ty) {
            Shape::Int { part, .. } => {
                let load_part = |(start, bytes): (u32, u32)| {
                    pieces(bytes).fold(self.module.zero(part), |low, (offset, size)| {
                        let piece = self.load_at(place, (start + offset).into(), Type::int(8 * size));
                        self.or(low, self.shl_by(self.zext(piece, part), 8 * offset))
                    })
                };
                self.join(ty, &self.part_extents(ty, part).map(load_part).collect::<Values>())
            }
            Shape::Fields => {
                let load = |(element, index)| self.load_at(place, types.element_offset(ty, index), element);
                self.compose(ty, &self.elements(ty).zip(0..).map(load).collect::<Values>())
            }
            Shape::InMemory => {
                let slot = self.slot(ty);
                self.transfer_value(Intrinsic::Memcpy, slot, pointer, ty, flags);
                self.join(ty, &[slot])
            }
            _ => self.load_vector(place, ty),
        }
    }

    pub fn store_parts(&self, align: Align, flags: Flags, value: Value, pointer: Value) -> Value {
        let (ty, place) = (self.ty(value), Place { pointer, align, flags });
        match self.shape(ty) {
            _ if self.module.is_undef_or_poison(value) && !flags.contains(Flags::VOLATILE) => {}
            Shape::Int { part, .. } => {
                let whole_bytes = self.zext(self.bits(value), Type::int(self.width(value).next_multiple_of(8)));
                for ((start, bytes), part) in self.part_extents(ty, part).zip(self.parts(whole_bytes)) {
                    for (offset, size) in pieces(bytes) {
                        let piece = self.trunc(self.lshr_by(part, 8 * offset), Type::int(8 * size));
                        self.store_at(place, (start + offset).into(), piece);
                    }
                }
            }
            Shape::InMemory if self.module.is_zero(value) || self.module.is_undef_or_poison(value) => {
                self.transfer_value(Intrinsic::Memset, pointer, self.module.zero(Type::I8), ty, flags);
            }
            Shape::InMemory if !value.is_constant() => {
                self.transfer_value(Intrinsic::Memcpy, pointer, self.parts(value)[0], ty, flags);
            }
            Shape::Fields | Shape::InMemory => {
                let value = if value.is_constant() { value } else { self.join(ty, &self.parts(value)) };
                for (_, index) in self.elements(ty).take_while(|&element| self.admit(element)).zip(0..) {
                    self.store_at(place, self.module.types.element_offset(ty, index), self.field(value, index as i64));
                }
            }
            _ => self.store_vector(place, value),
        }
        NOTHING
    }

    /// A `memcpy` or a `memset` of one value of type `ty`.
    fn transfer_value(&self, intrinsic: Intrinsic, to: Value, from: Value, ty: Type, flags: Flags) {
        let size = self.word(self.module.types.store_size(ty) as i64);
        self.transfer(intrinsic, to, from, size, Value::bool(flags.contains(Flags::VOLATILE)));
    }

    pub fn transfer(&self, intrinsic: Intrinsic, to: Value, from: Value, size: Value, is_volatile: Value) -> Value {
        let overloads =
            Vec::from_iter([to, from, size].map(|arg| self.ty(arg)).into_iter().filter(|&ty| ty != Type::I8));
        self.insert_intrinsic(intrinsic, &overloads, Type::VOID, &[to, from, size, is_volatile])
    }

    /// A `bitcast` that is not legal as it stands.
    pub fn reinterpret(&self, value: Value, ty: Type) -> Value {
        let from = self.ty(value);
        if from == ty {
            value
        } else if self.module.is_undef_or_poison(value) {
            self.module.undef(ty)
        } else if from.is_vector() || ty.is_vector() {
            self.reinterpret_vector(value, ty)
        } else if from.is_float() && ty.is_float() {
            self.bitcast(self.bits(value), ty)
        } else if let Some(float) = self.module.as_float(value) {
            self.module.ap_int(ir::ApInt::from_u128(self.width(value), float.bits))
        } else if self.is_foreign(from) || self.is_foreign(ty) {
            self.join(ty, &self.parts(value))
        } else {
            self.load_unaligned(ty, self.spill(value))
        }
    }

    pub fn pointer_op(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let (word, first) = (self.subset.word, operands[0]);
        match op {
            Op::Gep(_) => {
                let index =
                    |&index| if self.subset.has_arithmetic(self.ty(index)) { index } else { self.sext(index, word) };
                let operands: Values = std::iter::once(first).chain(operands[1..].iter().map(index)).collect();
                self.insert(op, flags, ty, &operands)
            }
            Op::IntToPtr => self.bits_as(self.zext(first, word), ty),
            Op::AddrSpaceCast => self.bits_as(self.bits(first), ty),
            _ => self.zext(self.bits(first), ty),
        }
    }
}
