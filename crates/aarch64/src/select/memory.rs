//! Loads, stores, stack allocation and block moves.

use codegen::mir::{Class, Overlap, Reg};
use codegen::select::prelude::*;
use codegen::select::{Area, Memory};
use ir::{Access, Align, AttrKind, Flags, Intrinsic, Ordering, Type, Value};

use super::Selector;
use crate::features::Features;
use crate::inst::{Address, Anchor, Inst, Operands, inst, moves};
use crate::registers::{W, X, ZERO};
use crate::table as a64;

/// The most bytes that are copied or set without a call, at `-O0` and at `-O2`.
pub const INLINE_BYTES: [u64; 2] = [64, 256];
/// The same in small code.
const SMALL_INLINE_BYTES: u64 = 64;
/// The same for a move, which has to hold all of them in registers at once.
const INLINE_MOVE_BYTES: u64 = 64;

impl<'a> Memory<'a> for Selector<'a> {
    type Address = Address;

    /// They make a pair.
    const CHUNKS_AT_ONCE: usize = 2;

    #[inline]
    fn offset_by(address: Address, offset: i32) -> Address {
        address.plus(offset)
    }

    fn widest_chunk(&self) -> u64 {
        if self.processor.has(Features::NEON) && !self.attrs().has(AttrKind::NoImplicitFloat) { 16 } else { 8 }
    }

    fn multiply(&mut self, def: Reg, word: Reg, factor: i64) {
        let product = self.multiply_by(word, 8, factor);
        self.push(product.def(def));
    }

    #[inline]
    fn address_in(area: Area, offset: i32) -> Address {
        match area {
            Area::Slot(slot) => Address::at(Anchor::Slot(slot), offset),
            Area::Incoming => Address::at(Anchor::Incoming, offset),
            Area::Outgoing => Address::at(Anchor::Outgoing, offset),
            Area::At(base) => Address::based(base, offset),
        }
    }

    #[inline]
    fn address(&mut self, pointer: Value) -> Address {
        self.absorb_into(pointer, None)
    }

    #[inline]
    fn point_to(&mut self, def: Reg, address: Address) {
        self.push(inst(&a64::ADDRESS, 8).def(def).memory(address));
    }

    #[inline]
    fn load_from(&mut self, def: Reg, ty: Type, address: Address) {
        self.push_load(def, ty, self.mover(ty).0.memory(address));
    }

    #[inline]
    fn store_to(&mut self, address: Address, ty: Type, reg: Reg) {
        self.push(self.mover(ty).1.first(reg).memory(address));
    }

    #[inline]
    fn store_value(&mut self, address: Address, ty: Type, value: Value) {
        let store = self.store_of(ty, value);
        self.push(store.memory(address));
    }

    fn spill_to(&mut self, address: Address, class: Class, reg: Reg) {
        self.push(inst(moves(class).1, class.bytes).first(reg).memory(address));
    }

    fn copy_block(&mut self, target: Address, source: Address, size: u64) {
        if size <= 2 * INLINE_BYTES[1] {
            return self.copy_chunks(target, source, size, false);
        }
        let [target, source] = [target, source].map(|address| self.compute(X, inst(&a64::ADDRESS, 8).memory(address)));
        let count = self.constant(8, size as i64);
        self.push(inst(&a64::COPY_BYTES, 8).first(target).second(source).third(count));
    }
}

impl Selector<'_> {
    /// The bytes that a legal type takes in memory.
    #[inline]
    pub(super) fn bytes_of(&self, ty: Type) -> u8 {
        match ty {
            _ if ty.is_int() || ty.is_ptr() => self.size_of(ty),
            _ => ty.float_width().map_or(16, |bits| (bits / 8) as u8),
        }
    }

    /// The load and the store for a type.
    #[inline(always)]
    fn mover(&self, ty: Type) -> (Inst, Inst) {
        let ((load, store), bytes) = (moves(self.class_of(ty)), self.bytes_of(ty));
        (inst(load, bytes), inst(store, bytes))
    }

    /// An `i1` in memory may have other bits set.
    #[inline]
    pub(super) fn push_load(&mut self, def: Reg, ty: Type, load: Inst) {
        if ty == Type::I1 {
            let byte = self.compute(W, load);
            return self.keep_lowest_bit(def, byte);
        }
        self.push(load.def(def));
    }

    /// The store of a value, not yet given its address.
    #[inline]
    fn store_of(&mut self, ty: Type, value: Value) -> Inst {
        let bytes = self.bytes_of(ty);
        if !value.is_constant() {
            return self.lowest_lane_store(value, bytes).unwrap_or_else(|| self.mover(ty).1.first(self.reg(value)));
        }
        // A float's bits are as good in a general register.
        let bits = if ty.is_float() && bytes <= 8 {
            self.constant_bits(value).map(|bits| bits as i64)
        } else {
            self.number_of(value)
        };
        match bits {
            Some(0) => inst(&a64::STR, bytes).first(ZERO),
            Some(bits) if bytes < 8 || !ty.is_float() || crate::immediate::moves(bits as u64, 8).len() <= 2 => {
                inst(&a64::STR, bytes).first(self.constant(bytes.max(4), bits))
            }
            _ => self.mover(ty).1.first(self.reg(value)),
        }
    }

    /// Marks an access that has to stay one of its own.
    #[inline]
    fn guarded(&self, mut inst: Inst, access: Access) -> Inst {
        inst.op.is_volatile = access.is_atomic() || self.f[self.b.root()].flags.contains(Flags::VOLATILE);
        inst
    }

    #[inline]
    pub(super) fn load(&mut self, def: Reg, ty: Type, pointer: Value, access: Access) {
        let def = self.or_temp(def, ty);
        if matches!(access.ordering, Ordering::Acquire | Ordering::SeqCst) {
            return self.load_acquiring(def, ty, pointer, access.ordering);
        }
        let load = self.mover(ty).0.memory(self.access(pointer, self.bytes_of(ty)));
        self.push_load(def, ty, self.guarded(load, access));
    }

    #[inline]
    pub(super) fn store(&mut self, value: Value, pointer: Value, access: Access) {
        let ty = self.type_of(value);
        if matches!(access.ordering, Ordering::Release | Ordering::SeqCst) {
            return self.store_releasing(value, pointer);
        }
        let store = self.store_of(ty, value).memory(self.access(pointer, self.bytes_of(ty)));
        self.push(self.guarded(store, access));
    }

    /// An `alloca` that is not part of the frame.
    pub(super) fn allocate(&mut self, def: Reg, element: Type, align: Align, count: Value) {
        let Some(size) = self.allocated_bytes(element, align, count) else { return };
        let allocation =
            inst(&a64::ALLOCATE, 8).def(self.or_temp(def, Type::PTR)).first(size).with(align.bytes() as u32);
        self.push(Inst { overlap: Overlap::None, ..allocation });
    }

    /// `llvm.memcpy`, `llvm.memmove`, `llvm.memset` and their inline forms.
    pub(super) fn block_operation(&mut self, intrinsic: Intrinsic, target: Value, source: Value, length: Value) {
        let (sets, moves) =
            (matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline), intrinsic == Intrinsic::Memmove);
        let limit = match (moves, self.policy.is_small) {
            (true, _) => INLINE_MOVE_BYTES,
            (false, true) => SMALL_INLINE_BYTES,
            (false, false) => INLINE_BYTES[usize::from(self.policy.optimize)],
        };
        if let Some(size) = self.module.as_u64(length).filter(|&size| size <= limit) {
            let target = self.address(target);
            if sets {
                return self.set_block(target, source, size);
            }
            let source = self.address(source);
            return self.copy_chunks(target, source, size, moves);
        }
        let length = self.extended(length, 8, false);
        let (target, source) = (self.reg(target), self.reg(source));
        if matches!(intrinsic, Intrinsic::MemcpyInline | Intrinsic::MemsetInline) {
            return self.push(
                inst(if sets { &a64::SET_BYTES } else { &a64::COPY_BYTES }, 8)
                    .first(target)
                    .second(source)
                    .third(length),
            );
        }
        self.call_routine(intrinsic.stem(), &[target, source, length]);
    }

    /// A pair of zero registers clears as much as a vector register does, which would have to be made first.
    fn set_block(&mut self, target: Address, byte: Value, size: u64) {
        if self.number_of(byte) == Some(0) && (16..32).contains(&size) {
            self.set_chunks(target, byte, 8);
            return self.set_block(target.plus(8), byte, size - 8);
        }
        self.set_chunks(target, byte, size);
    }
}
