//! The records of instructions that address or access memory.

use ir::{Access, Align, AllocaKind, Builder, Flags, Op, Ordering, RmwOp, SyncScope, Type, Value};

use super::VOID;
use crate::bitcode::body::Body;
use crate::bitcode::codes::function::alloca;
use crate::bitcode::record::{self, Fields, lookup};
use crate::bitcode::typed_pointers::Origin;
use crate::bitcode::values::Operand;
use crate::bitcode::{Fault, Result, operators};

#[inline(always)]
fn flag_if(flag: Flags, field: u64) -> Flags {
    if field != 0 { flag } else { Flags::empty() }
}

fn ordering(field: u64) -> Result<Ordering> {
    lookup(Ordering::ALL, field, "an atomic ordering").copied()
}

impl Body<'_, '_> {
    #[inline(always)]
    pub(super) fn alloca(&mut self, mut fields: Fields) -> Result<()> {
        let [mut id, _, count, bits] = fields.array()?;
        if bits & alloca::EXPLICIT_TYPE == 0 {
            id = self.bodies.types.pointee(Origin::of(id))?;
        }
        let (types, ty) = (&self.module.types, self.bodies.types.get(id)?);
        let low = bits % (1 << alloca::LOW_ALIGN_BITS);
        let high = (bits >> alloca::HIGH_ALIGN_SHIFT) % (1 << alloca::HIGH_ALIGN_BITS);
        let align = match record::alignment(low | high << alloca::LOW_ALIGN_BITS)? {
            Some(align) => align,
            None => types.layout(ty).ok_or_else(no_size)?.preferred,
        };
        let kind = AllocaKind { inalloca: bits & alloca::INALLOCA != 0, swifterror: bits & alloca::SWIFTERROR != 0 };
        let space = fields.optional().map_or(Ok(types.data_layout().alloca_space), record::address_space)?;
        let count = self.value_numbered(count)?;
        self.emit(Op::Alloca(ty, align, kind), Flags::empty(), (Type::ptr(space), Origin::pointer_to(id)), &[count])
    }

    #[inline(always)]
    pub(super) fn gep(&mut self, mut fields: Fields) -> Result<()> {
        let [flags, source] = fields.array()?;
        let base = self.operand(&mut fields)?;
        self.gep_indices(flags, source, base, fields)
    }

    #[inline(never)]
    pub(super) fn old_gep(&mut self, flags: u64, mut fields: Fields) -> Result<()> {
        let (types, base) = (&self.bodies.types, self.operand(&mut fields)?);
        let pointer =
            if base.ty.is_vector() { types.element(self.module, base.origin, &[Value::FALSE]) } else { base.origin };
        self.gep_indices(flags, types.pointee(pointer)?, base, fields)
    }

    #[inline(always)]
    fn gep_indices(&mut self, flags: u64, source: u64, base: Operand, mut fields: Fields) -> Result<()> {
        let mut ty = base.ty;
        self.list(&[base.value]);
        while !fields.is_empty() {
            let index = self.operand(&mut fields)?;
            if index.ty.is_vector() && ty.is_ptr() {
                ty = self.module.types.with_scalar(index.ty, ty);
            }
            self.push(index.value);
        }
        let op = Op::Gep(self.bodies.types.get(source)?);
        let inner_indices = self.scratch.operands.get(2..).unwrap_or_default();
        let origin = self.bodies.types.element_pointer(self.module, source, inner_indices);
        self.emit_listed(op, operators::flags(op, flags), (ty, origin))
    }

    #[inline(always)]
    pub(super) fn load(&mut self, is_atomic: bool, mut fields: Fields) -> Result<()> {
        let pointer = self.operand(&mut fields)?;
        let has_type = fields.0.len() == if is_atomic { 5 } else { 3 };
        let result =
            self.typed(if has_type { fields.next()? } else { self.bodies.types.pointee(pointer.origin)? })?;
        let (access, flags) = self.access(result.0, is_atomic, fields)?;
        self.emit(Op::Load(access), flags, result, &[pointer.value])
    }

    #[inline(always)]
    pub(super) fn store(&mut self, is_atomic: bool, mut fields: Fields) -> Result<()> {
        let (pointer, stored) = (self.operand(&mut fields)?, self.operand(&mut fields)?);
        let (access, flags) = self.access(stored.ty, is_atomic, fields)?;
        self.emit(Op::Store(access), flags, VOID, &[stored.value, pointer.value])
    }

    #[inline(never)]
    pub(super) fn old_store(&mut self, is_atomic: bool, mut fields: Fields) -> Result<()> {
        let (pointer, stored) = self.pointer_and_value(true, &mut fields)?;
        let (access, flags) = self.access(stored.ty, is_atomic, fields)?;
        self.emit(Op::Store(access), flags, VOID, &[stored.value, pointer])
    }

    /// A pointer and what goes there. An old record leaves the second's type to the first.
    fn pointer_and_value(&mut self, is_old: bool, fields: &mut Fields) -> Result<(Value, Operand)> {
        let pointer = self.operand(fields)?;
        if !is_old {
            return Ok((pointer.value, self.operand(fields)?));
        }
        let (ty, origin) = self.typed(self.bodies.types.pointee(pointer.origin)?)?;
        Ok((pointer.value, Operand { value: self.value(fields)?, ty, origin }))
    }

    /// The fields that end a load or a store.
    #[inline(always)]
    fn access(&self, ty: Type, is_atomic: bool, mut fields: Fields) -> Result<(Access, Flags)> {
        let [align, volatile] = fields.array()?;
        let mut access = Access::plain(match record::alignment(align)? {
            Some(align) => align,
            None => self.module.types.layout(ty).ok_or_else(no_size)?.align,
        });
        if is_atomic {
            (access.ordering, access.scope) = self.synchronization(&mut fields)?;
        }
        Ok((access, flag_if(Flags::VOLATILE, volatile)))
    }

    fn synchronization(&self, fields: &mut Fields) -> Result<(Ordering, SyncScope)> {
        let [order, scope] = fields.array()?;
        Ok((ordering(order)?, *lookup(&self.bodies.sync_scopes, scope, "a sync scope")?))
    }

    /// The alignment of an atomic operation. Before LLVM 13 it was always that of the operand's size.
    fn atomic_alignment(&self, ty: Type, field: u64) -> Result<Align> {
        let natural = || self.module.types.layout(ty).map(|_| Align::covering(self.module.types.store_size(ty)));
        record::alignment(field)?.or_else(natural).ok_or_else(no_size)
    }

    #[inline(never)]
    pub(super) fn fence(&mut self, mut fields: Fields) -> Result<()> {
        let (ordering, scope) = self.synchronization(&mut fields)?;
        self.emit(Op::Fence(ordering, scope), Flags::empty(), VOID, &[])
    }

    #[inline(never)]
    pub(super) fn compare_exchange(&mut self, is_old: bool, mut fields: Fields) -> Result<()> {
        let (pointer, expected) = self.pointer_and_value(is_old, &mut fields)?;
        let operands = [pointer, expected.value, self.value(&mut fields)?];
        let volatile = flag_if(Flags::VOLATILE, fields.next()?);
        let (success, scope) = self.synchronization(&mut fields)?;
        let failure = match (fields.optional(), success) {
            (Some(field), _) => ordering(field)?,
            (None, Ordering::Release) => Ordering::Monotonic,
            (None, Ordering::AcqRel) => Ordering::Acquire,
            (None, _) => success,
        };
        let weak = fields.optional();
        let access = Access { align: self.atomic_alignment(expected.ty, fields.or_zero())?, ordering: success, scope };
        let (op, pair) = (Op::CmpXchg(access, failure), self.module.types.structure(&[expected.ty, Type::I1], false));
        match weak {
            Some(weak) => self.emit(op, volatile | flag_if(Flags::WEAK, weak), (pair, Origin::UNKNOWN), &operands),
            // Before it could be weak, it gave only the old value.
            None => {
                let both = self.append(op, volatile, pair, &operands)?;
                self.synthesize(expected.typed(), |b| b.op(Op::ExtractValue, expected.ty, &[both, b.i32(0)]))
            }
        }
    }

    #[inline(never)]
    pub(super) fn read_modify_write(&mut self, is_old: bool, mut fields: Fields) -> Result<()> {
        let (pointer, operand) = self.pointer_and_value(is_old, &mut fields)?;
        let [operator, volatile] = fields.array()?;
        let operator = *RmwOp::ALL.get(operator as usize).ok_or_else(|| Fault::unknown("atomicrmw", operator))?;
        let (ordering, scope) = self.synchronization(&mut fields)?;
        let op = Op::AtomicRmw(
            Access { align: self.atomic_alignment(operand.ty, fields.or_zero())?, ordering, scope },
            operator,
        );
        self.emit(op, flag_if(Flags::VOLATILE, volatile), operand.typed(), &[pointer, operand.value])
    }

    #[inline(never)]
    pub(super) fn va_arg(&mut self, mut fields: Fields) -> Result<()> {
        fields.next()?;
        let list = self.value(&mut fields)?;
        self.emit(Op::VaArg, Flags::empty(), self.typed(fields.next()?)?, &[list])
    }
}

#[cold]
fn no_size() -> Fault {
    Fault::damaged("an instruction needs the alignment of a type that has no size")
}
