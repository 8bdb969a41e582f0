//! Loads, stores, atomics, stack allocation and block moves. Every aligned access is atomic on x86, and only a store
//! followed by a load needs a fence.

use codegen::mir::{Class, Overlap, Reg};
use codegen::select::prelude::*;
use codegen::select::{Area, Memory, integer_class};
use ir::{Access, Align, Constant, InstId, Intrinsic, Ordering, RmwOp, SyncScope, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use super::integer::arithmetic_forms;
use crate::features::Features;
use crate::inst::{Address, Anchor, Inst, Operands, inst, moves, number};
use crate::registers::{DWORD, RAX, RBX, RCX, RDI, RDX, RSI, XMMWORD, cc};
use crate::table as x86;

/// The most bytes that are copied or set without a call, at `-O0` and at `-O2`.
pub const INLINE_BYTES: [u64; 2] = [64, 128];
/// The same in small code.
const SMALL_INLINE_BYTES: u64 = 32;
/// The same for a move, which has to hold all of them in registers at once.
const INLINE_MOVE_BYTES: u64 = 64;

impl<'a> Memory<'a> for Selector<'a> {
    type Address = Address;

    const CHUNKS_AT_ONCE: usize = 1;

    #[inline]
    fn offset_by(address: Address, offset: i32) -> Address {
        address.plus(offset)
    }

    fn widest_chunk(&self) -> u64 {
        if self.surroundings.moves_vectors { 16 } else { self.word.into() }
    }

    fn multiply(&mut self, def: Reg, word: Reg, factor: i64) {
        self.multiply_by(def, self.word, word, factor);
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
        if let Some(slot) = pointer.as_local().and_then(|id| self.b.slot(id)) {
            return Address::slot(slot);
        }
        Address { segment: self.segment_of(pointer), ..self.absorb_into(pointer, None, 0) }
    }

    fn point_to(&mut self, def: Reg, address: Address) {
        self.push(inst(&x86::LEA, self.word).def(def).memory(address));
    }

    #[inline]
    fn load_from(&mut self, def: Reg, ty: Type, address: Address) {
        let (byte, word) = (inst(&x86::MOVZX_8, 4).memory(address), inst(&x86::MOVZX_16, 4).memory(address));
        let load = match ty {
            Type::I1 => inst(&x86::AND_IMM, 4).first(self.compute(DWORD, byte)).imm(1),
            Type::I8 => byte,
            Type::I16 => word,
            Type::HALF | Type::BFLOAT => inst(&x86::MOVD, 4).second(self.compute(DWORD, word)),
            Type::FLOAT => inst(&x86::MOVSS, 4).memory(address),
            Type::X86_FP80 => {
                let low = self.compute(XMMWORD, inst(&x86::MOVSD, 8).memory(address));
                inst(&x86::PINSRW, 16).first(low).memory(address.plus(8)).imm(4)
            }
            _ => {
                let class = self.class_of(ty);
                inst(moves(class).0, class.bytes).memory(address)
            }
        };
        self.push(load.def(def));
    }

    #[inline]
    fn store_value(&mut self, address: Address, ty: Type, value: Value) {
        let (immediate, size) = match (ty, self.module.constant(value)) {
            (Type::FLOAT, Some(&Constant::Float(_, bits))) => (Some(bits as i32), 4),
            (Type::DOUBLE, Some(Constant::Float(_, 0))) if self.word == 8 => (Some(0), 8),
            _ => (self.small_number(value), self.size_of(ty)),
        };
        match immediate {
            Some(immediate) => self.push(inst(&x86::MOV_IMM, size).memory(address).imm(immediate)),
            None => {
                let reg = self.reg(value);
                self.store_to(address, ty, reg);
            }
        }
    }

    #[inline]
    fn store_to(&mut self, address: Address, ty: Type, reg: Reg) {
        let word = inst(&x86::MOV_STORE, 2);
        let store = match ty {
            _ if ty.is_int() || ty.is_ptr() => inst(&x86::MOV_STORE, self.size_of(ty)).memory(address).second(reg),
            Type::HALF | Type::BFLOAT => {
                word.memory(address).second(self.compute(DWORD, inst(&x86::MOVD_STORE, 4).second(reg)))
            }
            Type::FLOAT => inst(&x86::MOVSS_STORE, 4).memory(address).second(reg),
            Type::X86_FP80 => {
                self.push(inst(&x86::MOVSD_STORE, 8).memory(address).second(reg));
                word.memory(address.plus(8)).second(self.compute(DWORD, inst(&x86::PEXTRW, 16).second(reg).imm(4)))
            }
            _ => return self.spill_to(address, self.class_of(ty), reg),
        };
        self.push(store);
    }

    fn spill_to(&mut self, address: Address, class: Class, reg: Reg) {
        self.push(inst(moves(class).1, class.bytes).memory(address).second(reg));
    }

    fn copy_block(&mut self, target: Address, source: Address, size: u64) {
        if size <= 2 * self.inline_bytes() {
            return self.copy_chunks(target, source, size, false);
        }
        if source.segment != 0 {
            return self.refuse("a large `byval` argument in a segment's address space");
        }
        self.push(inst(&x86::LEA, self.word).def(RDI).memory(target));
        self.push(inst(&x86::LEA, self.word).def(RSI).memory(source));
        self.push(number(RCX, self.word, size as i64));
        self.push(inst(&x86::REP_MOVSB, 4));
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn load(&mut self, def: Reg, ty: Type, pointer: Value) {
        let (def, address) = (self.or_temp(def, ty), self.address(pointer));
        self.load_from(def, ty, address);
    }

    #[inline]
    pub(super) fn store(&mut self, value: Value, pointer: Value, access: Access) {
        let ty = self.type_of(value);
        if access.ordering == Ordering::SeqCst && access.scope != SyncScope::SINGLE_THREAD && !ty.is_float() {
            return self.atomic_update(Reg::NONE, ty, RmwOp::Xchg, pointer, value);
        }
        if !self.update_in_place(value, pointer) && (access.is_atomic() || !self.store_lane(value, pointer)) {
            let address = self.address(pointer);
            self.store_value(address, ty, value);
        }
        self.fence(access.ordering, access.scope);
    }

    /// Selects a store of `*pointer op something` as one instruction.
    #[inline]
    fn update_in_place(&mut self, value: Value, pointer: Value) -> bool {
        let Some(op) = value.as_local().map(|id| self.f[id].op) else { return false };
        let Some((forms, (left, right))) =
            arithmetic_forms(op).and_then(|forms| Some((forms, self.absorb(value, op)?)))
        else {
            return false;
        };
        let (ty, loads) = (self.type_of(value), |value| self.foldable_load(value) == Some(pointer));
        let other = match (loads(left), op.is_commutative() && loads(right)) {
            _ if !ty.is_int() || !self.is_plain_access(self.b.root()) => return false,
            (true, _) => right,
            (_, true) => left,
            _ => return false,
        };
        let update = match self.small_number(other) {
            Some(immediate) => inst(forms.immediate, self.size_of(ty)).imm(immediate),
            None => inst(forms.store, self.size_of(ty)).second(self.reg(other)),
        };
        let address = self.address(pointer);
        self.push(update.memory(address));
        true
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: SyncScope) {
        if ordering == Ordering::SeqCst && scope != SyncScope::SINGLE_THREAD {
            if self.mode.is_64() || self.processor.has(Features::SSE2) {
                return self.push(inst(&x86::MFENCE, 4));
            }
            // Any locked instruction is a fence too.
            let (place, zero) = (self.new_slot(4, Align::covering(4)), self.constant(4, 0));
            let old = self.b.temp(self.mode.pointer);
            self.push(inst(&x86::LOCK_XADD, 4).def(old).first(zero).memory(place));
        }
    }

    pub(super) fn atomic_update(&mut self, def: Reg, ty: Type, operation: RmwOp, pointer: Value, value: Value) {
        let (size, address, reg) = (self.size_of(ty), self.address(pointer), self.reg(value));
        let (row, operand) = match operation {
            _ if self.class_of(ty).is_vector() => return self.refuse("an atomic operation on a float"),
            RmwOp::Xchg => (&x86::XCHG, reg),
            RmwOp::Add => (&x86::LOCK_XADD, reg),
            RmwOp::Sub => (&x86::LOCK_XADD, self.compute(integer_class(size), inst(&x86::NEG, size.max(4)).first(reg))),
            _ => return self.refuse(format!("`atomicrmw {}`", operation.keyword())),
        };
        let def = self.or_temp(def, ty);
        self.push(inst(row, size).def(def).first(operand).memory(address));
    }

    pub(super) fn compare_exchange(&mut self, id: InstId, pointer: Value, values: &[Value]) {
        let address = self.address(pointer);
        let regs: SmallVec<[Reg; 4]> = values.iter().map(|&value| self.reg(value)).collect();
        let (exchange, inputs, outputs): (_, &[Reg], &[Reg]) = match regs[..] {
            [_, new] => (inst(&x86::LOCK_CMPXCHG, self.size_of(self.type_of(values[0]))).second(new), &[RAX], &[RAX]),
            _ => {
                let row = if self.word == 8 { &x86::LOCK_CMPXCHG16B } else { &x86::LOCK_CMPXCHG8B };
                (inst(row, self.word), &[RAX, RDX, RBX, RCX], &[RAX, RDX])
            }
        };
        for (&fixed, reg) in inputs.iter().zip(regs) {
            self.copy(fixed, reg);
        }
        self.push(exchange.memory(address));
        for (part, &fixed) in outputs.iter().enumerate() {
            self.take(self.wanted(id, part), fixed);
        }
        if let Some(success) = self.wanted(id, outputs.len()) {
            self.push(inst(&x86::SET, 1).def(success).cond(cc::E));
        }
    }

    /// An `alloca` that is not part of the frame.
    pub(super) fn allocate(&mut self, def: Reg, element: Type, align: Align, count: Value) {
        let Some(size) = self.allocated_bytes(element, align, count) else { return };
        self.refuse_in_funclet("an `alloca`");
        let allocation = inst(&x86::ALLOCATE, self.word).def(def).first(size).imm(align.bytes() as i32);
        self.push(Inst { overlap: Overlap::None, ..allocation });
    }

    fn inline_bytes(&self) -> u64 {
        if self.policy.is_small { SMALL_INLINE_BYTES } else { INLINE_BYTES[usize::from(self.policy.optimize)] }
    }

    /// `llvm.memcpy`, `llvm.memmove`, `llvm.memset` and their inline forms.
    pub(super) fn block_operation(&mut self, intrinsic: Intrinsic, target: Value, source: Value, length: Value) {
        let sets = matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline);
        let moves = intrinsic == Intrinsic::Memmove;
        let is_in_segment = [target, source].iter().any(|&value| self.segment_of(value) != 0);
        let limit = match (moves, is_in_segment) {
            (true, _) => INLINE_MOVE_BYTES,
            (false, true) => INLINE_BYTES[1],
            (false, false) => self.inline_bytes(),
        };
        if let Some(size) = self.module.as_u64(length).filter(|&size| size <= limit) {
            let target = self.address(target);
            if sets {
                return self.set_chunks(target, source, size);
            }
            let source = self.address(source);
            return self.copy_chunks(target, source, size, moves);
        }
        if is_in_segment {
            return self.refuse("a block operation on a segment's address space");
        }
        let length = self.extended(length, self.word, false);
        let source = if sets { self.extended(source, 4, false) } else { self.reg(source) };
        let target = self.reg(target);
        match intrinsic {
            Intrinsic::MemcpyInline | Intrinsic::MemsetInline => {
                self.copy(RDI, target);
                self.copy(if sets { RAX } else { RSI }, source);
                self.copy(RCX, length);
                self.push(inst(if sets { &x86::REP_STOSB } else { &x86::REP_MOVSB }, 4));
            }
            _ => self.call_routine(intrinsic.stem(), &[target, source, length]),
        }
    }
}
