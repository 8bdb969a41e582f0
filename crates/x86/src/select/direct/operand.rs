//! What a value can be had as. Matching changes nothing; asking for a register is what makes a value be computed.

use codegen::mir::{Reg, SlotId};
use codegen::select::address::{CHAIN, displacement, offsets};
use codegen::select::{FREE_CASTS, Values};
use emit::RelocationKind;
use ir::{Flags, GlobalId, InstId, Op, Type, Value, ValueKind};

use super::Direct;
use crate::inst::{Address, Anchor, Operands, inst, number};
use crate::registers::{DWORD, QWORD};
use crate::select::Selector;
use crate::select::global::is_direct;
use crate::select::value::clears_upper_bits;
use crate::table as x86;

#[derive(Clone, Copy)]
pub enum Operand {
    /// It lives in a register. The others are made afresh at each use.
    Value(InstId),
    Number(i32),
    /// The address of a place in a variable on the stack.
    Frame(SlotId, i32),
    /// The address of a global that is not thread-local.
    Global(GlobalId),
}

/// An address, before any register has been asked for.
#[derive(Clone, Copy)]
pub struct Place {
    anchor: Anchor,
    base: Option<InstId>,
    index: Option<InstId>,
    scale: u8,
    offset: i32,
}

/// The second operand of arithmetic.
#[derive(Clone, Copy)]
pub enum Source {
    Value(InstId),
    Number(i32),
    Memory(Place),
}

/// The bytes of an integer or a plain pointer.
#[inline(always)]
pub fn size_of(ty: Type) -> Option<u8> {
    match ty {
        Type::PTR | Type::I64 => Some(8),
        Type::I32 => Some(4),
        Type::I8 | Type::I1 => Some(1),
        Type::I16 => Some(2),
        _ => None,
    }
}

/// Matching.
impl Direct<'_> {
    #[inline(always)]
    pub(super) fn operand(&self, mut value: Value) -> Option<Operand> {
        let f = self.f;
        for _ in 0..FREE_CASTS {
            let Some(id) = value.as_local() else { return self.constant(value) };
            match f[id].op {
                Op::Alloca(..) if let Some(slot) = self.b.slot(id) => return Some(Operand::Frame(slot, 0)),
                Op::Gep(_) => return self.element(id),
                Op::PtrToInt | Op::IntToPtr => {}
                Op::Trunc if f[id].ty != Type::I1 => {}
                Op::ZExt if f.operand(id, 0).as_local().is_some_and(|source| clears_upper_bits(&f[source])) => {}
                _ => return Some(Operand::Value(id)),
            }
            value = f.operand(id, 0);
            // A cast of a constant would have to be applied to it.
            if value.is_constant() || !f[id].ty.is_scalar() {
                return None;
            }
        }
        None
    }

    #[inline(always)]
    fn constant(&self, value: Value) -> Option<Operand> {
        match value.kind() {
            ValueKind::SmallInt { width, value } => {
                Some(Operand::Number(if width == 1 { value & 1 } else { value } as i32))
            }
            ValueKind::Global(id) if self.module.global(id).tls.is_none() => Some(Operand::Global(id)),
            _ if value == Value::NULL => Some(Operand::Number(0)),
            _ => None,
        }
    }

    /// A `getelementptr` is made afresh if it is a fixed place in the frame.
    #[inline(always)]
    fn element(&self, gep: InstId) -> Option<Operand> {
        let mut base = gep;
        for _ in 0..CHAIN {
            match self.f.operand(base, 0).as_local() {
                Some(inner) if matches!(self.f[inner].op, Op::Gep(_)) => base = inner,
                Some(inner) if self.b.slot(inner).is_some() => {
                    if let Some(Place { anchor: Anchor::Slot(slot), index: None, offset, .. }) = self.place(gep.into())
                    {
                        return Some(Operand::Frame(slot, offset));
                    }
                    break;
                }
                _ => break,
            }
        }
        Some(Operand::Value(gep))
    }

    /// A value that lives in a register.
    #[inline(always)]
    pub(super) fn value(&self, value: Value) -> Option<InstId> {
        if let Some(Operand::Value(id)) = self.operand(value) { Some(id) } else { None }
    }

    #[inline(always)]
    pub(super) fn source(&self, value: Value) -> Option<Source> {
        if let Some(pointer) = self.movable_load(value) {
            return self.place(pointer).map(Source::Memory);
        }
        match self.operand(value)? {
            Operand::Value(id) => Some(Source::Value(id)),
            Operand::Number(number) => Some(Source::Number(number)),
            Operand::Frame(..) | Operand::Global(_) => None,
        }
    }

    /// The pointer of a load that may as well happen at the root, and that nothing else uses.
    #[inline(always)]
    pub(super) fn movable_load(&self, value: Value) -> Option<Value> {
        let id = value.as_local()?;
        let load = &self.f[id];
        let is_plain =
            matches!(load.op, Op::Load(access) if !access.is_atomic()) && !load.flags.contains(Flags::VOLATILE);
        // An `i1` in memory may have other bits set.
        if is_plain && load.ty != Type::I1 && self.b.use_count(id) == 1 && self.b.sees_same_memory(id) {
            return Some(self.f.operand(id, 0));
        }
        None
    }

    /// Whether an instruction is in the root's block, and has one use.
    #[inline(always)]
    pub(super) fn is_absorbed(&self, id: InstId) -> bool {
        self.b.use_count(id) == 1 && self.is_near(id)
    }

    #[inline(always)]
    fn is_near(&self, id: InstId) -> bool {
        self.f.block_of(id) == self.f.block_of(self.b.root())
    }

    /// The address of a whole variable on the stack, which most accesses are to.
    #[inline(always)]
    pub(super) fn variable(&self, pointer: Value) -> Option<Address> {
        self.b.slot_of(pointer).map(Address::slot)
    }

    #[inline(always)]
    pub(super) fn place(&self, pointer: Value) -> Option<Place> {
        let start = Place { anchor: Anchor::Zero, base: None, index: None, scale: 1, offset: 0 };
        match self.b.slot_of(pointer) {
            Some(slot) => Some(Place { anchor: Anchor::Slot(slot), ..start }),
            None => place_from(self.b, self.f, self.around, pointer, None),
        }
    }

    /// What a `getelementptr` computes, from anything but itself.
    #[inline(always)]
    pub(super) fn place_of_element(&self, gep: InstId) -> Option<Place> {
        place_from(self.b, self.f, self.around, gep.into(), Some(gep))
    }
}

/// Absorbs as many `getelementptr`s as fit in an address. It is no use unless `own` is among them.
#[inline(never)]
fn place_from(
    b: &codegen::select::Builder<crate::inst::Op>,
    f: &ir::Function,
    around: &super::Surroundings,
    mut pointer: Value,
    own: Option<InstId>,
) -> Option<Place> {
    let module = around.input.module;
    let mut place = Place { anchor: Anchor::Zero, base: None, index: None, scale: 1, offset: 0 };
    for _ in 0..CHAIN {
        let Some(id) = pointer.as_local() else {
            let global = pointer.as_global()?;
            if place.index.is_some() || !is_direct(&around.input, global) || module.global(global).address_space != 0 {
                return None;
            }
            return Some(Place { anchor: Anchor::Global(global, RelocationKind::Relative32), ..place });
        };
        if f[id].ty != Type::PTR {
            return None;
        }
        match f[id].op {
            Op::Gep(_) => {}
            Op::Alloca(..) if let Some(slot) = b.slot(id) => {
                return Some(Place { anchor: Anchor::Slot(slot), ..place });
            }
            Op::IntToPtr => return None,
            _ => return Some(Place { base: Some(id), ..place }),
        }
        let (mut terms, mut last) = (0, None);
        let offset = offsets(module, f, id, |term| (terms, last) = (terms + 1, Some(term)));
        if let Some((index, scale)) = last {
            let fits = terms == 1 && place.index.is_none() && f.block_of(id) == f.block_of(b.root());
            if !fits {
                return if own == Some(id) { None } else { Some(Place { base: Some(id), ..place }) };
            }
            let index = index.as_local()?;
            if f[index].ty != Type::I64 || !matches!(scale, 1 | 2 | 4 | 8) {
                return None;
            }
            (place.index, place.scale) = (Some(index_of(f, index)?), scale as u8);
        }
        place.offset = displacement(offset.wrapping_add(place.offset.into()))?;
        pointer = f.operand(id, 0);
    }
    None
}

/// The instruction whose register holds an index.
#[inline(always)]
fn index_of(f: &ir::Function, index: InstId) -> Option<InstId> {
    match f[index].op {
        Op::ZExt if let Some(source) = f.operand(index, 0).as_local().filter(|&id| clears_upper_bits(&f[id])) => {
            // An extension may itself be free.
            if matches!(f[source].op, Op::ZExt) { None } else { Some(source) }
        }
        Op::PtrToInt => None,
        _ => Some(index),
    }
}

/// Asking and making.
impl Direct<'_> {
    #[inline(always)]
    pub(super) fn ask(&mut self, id: InstId) -> Reg {
        let module = self.module;
        self.b.ask(module, self.f, id, |ty| match ty {
            Type::PTR | Type::I64 => QWORD,
            Type::I32 => DWORD,
            _ => Selector::class_for(module, 8, ty),
        })
    }

    #[inline(always)]
    pub(super) fn address(&mut self, Place { anchor, base, index, scale, offset }: Place) -> Address {
        let mut address = Address { scale, ..Address::at(anchor, offset) };
        if let Some(base) = base {
            address.base = self.ask(base);
        }
        if let Some(index) = index {
            address.index = self.ask(index);
        }
        address
    }

    /// A register for an operand of `size` bytes. [`Self::make`] has to follow the instruction that reads it.
    #[inline(always)]
    pub(super) fn register(&mut self, operand: Operand, size: u8) -> Reg {
        match operand {
            Operand::Value(id) => self.ask(id),
            _ => self.b.temp(codegen::select::integer_class(size)),
        }
    }

    /// Emits what puts an operand in a register, unless it lives in one.
    #[inline(always)]
    pub(super) fn make(&mut self, def: Reg, operand: Operand, size: u8) {
        let (row, address) = match operand {
            Operand::Value(_) => return,
            Operand::Number(value) => return self.b.emit(number(def, size.max(4), value.into())),
            Operand::Frame(slot, offset) => (&x86::LEA, Address::slot(slot).plus(offset)),
            Operand::Global(id) if is_direct(&self.around.input, id) => {
                (&x86::LEA, Address::at(Anchor::Global(id, RelocationKind::Relative32), 0))
            }
            Operand::Global(id) => (&x86::MOV, Address::at(Anchor::Global(id, RelocationKind::GotLoad), 0)),
        };
        self.b.emit(inst(row, 8).def(def).memory(address));
    }
}
