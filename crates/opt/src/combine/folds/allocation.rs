//! Objects on the stack and on the heap that nothing reads or nothing writes, or that only repeat a constant.

use ir::attribute::AttrSlot;
use ir::view::{Call, Store};
use ir::{AttrKind, Flags, Id, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::combine::{Combiner, Fold, fold};
use crate::library::Library;
use crate::memory::{Transfer, is_immutable, is_marker, object_size};

/// The most uses of one object, through any offsets, that are visited.
const MAX_USES: usize = 128;
/// An `alloca` of a constant count becomes one of an array if it has fewer bytes than this.
const TOO_MANY_BYTES: u64 = 1 << 32;

// Bits of `allockind`.
const ALLOCATES: u64 = 1;
const FREES: u64 = 4;
const ALIGNED: u64 = 32;

/// The allocator that a call belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family<'m> {
    Named(&'m [u8]),
    Stack,
}

impl<'m> Combiner<'_, 'm> {
    /// The family of a call that has this bit of `allockind`, or is known to the library by the same role.
    fn allocator(&self, id: InstId, role: u64) -> Option<Family<'m>> {
        let sets = self.ed.call_attrs(id, AttrSlot::Function);
        if sets.iter().any(|set| set.int(AttrKind::AllocKind).is_some_and(|kind| kind & role != 0)) {
            return Some(Family::Named(sets.iter().find_map(|set| set.string("alloc-family"))?));
        }
        Some(Family::Named(match (self.ed.library_function(id)?, role) {
            (Library::Malloc | Library::Calloc | Library::Strdup, ALLOCATES) | (Library::Free, FREES) => b"malloc",
            (Library::New, ALLOCATES) | (Library::Delete, FREES) => b"_Znwm",
            _ => return None,
        }))
    }

    pub(super) fn simplify_alloca(&mut self, id: InstId) -> Option<Fold> {
        let Op::Alloca(ty, align, kind) = self.ed[id].op else { return None };
        if kind != ir::AllocaKind::default() {
            return None;
        }
        if let Some(count) = self.module.as_u64(self.ed.operand(id, 0)).filter(|&count| count != 1)
            && object_size(self.ed, id.into()).is_some_and(|size| size < TOO_MANY_BYTES)
        {
            let array = Op::Alloca(self.module.types.array(count, ty), align, kind);
            self.ed.rewrite(id, array, Flags::empty(), &[self.module.int(Type::I32, 1)]);
            return fold("fixed-count", id);
        }
        self.remove_unread(id, Family::Stack)
            .or_else(|| self.remove_unwritten(id))
            .or_else(|| self.use_constant_in_place(id, align))
    }

    /// A call that allocates or frees.
    pub(super) fn simplify_allocation(&mut self, id: InstId) -> Option<Fold> {
        if self.ed[id].ty.is_ptr() {
            return self.remove_unread(id, self.allocator(id, ALLOCATES)?);
        }
        let frees_null = self.ed.args(id).first() == Some(&Value::NULL)
            && self.ed[id].ty == Type::VOID
            && self.allocator(id, FREES).is_some()
            && self.freed_argument(id) == Some(Value::NULL);
        if !frees_null {
            return None;
        }
        self.erase("free-of-null", id)
    }

    fn freed_argument(&self, call: InstId) -> Option<Value> {
        let marked = (0..self.ed.args(call).len())
            .find(|&index| self.ed.call_has(call, AttrSlot::Param(index), AttrKind::AllocPtr));
        self.ed.args(call).get(marked.unwrap_or(0)).copied()
    }

    /// Has the object behind a pointer looked at again, because it is losing a reader or a writer.
    pub(super) fn revisit_object(&mut self, pointer: Value) {
        if let Some((object, Op::Alloca(..) | Op::Call(_))) = self.ed.def(self.origin(pointer)) {
            self.ed.touch(object);
        }
    }

    /// The users of an object through any offsets, if `accept` takes each use that is not an offset.
    fn all_users(&self, object: InstId, mut accept: impl FnMut(crate::Use) -> bool) -> Option<SmallVec<[InstId; 16]>> {
        let (mut users, mut pending): (SmallVec<[InstId; 16]>, SmallVec<[InstId; 8]>) =
            (smallvec![], smallvec![object]);
        while let Some(pointer) = pending.pop() {
            for at in self.ed.uses(pointer) {
                if matches!(self.ed[at.user].op, Op::Gep(_)) && self.ed[at.user].ty.is_ptr() {
                    pending.push(at.user);
                } else if !accept(at) {
                    return None;
                }
                if users.len() == MAX_USES {
                    return None;
                }
                users.push(at.user);
            }
        }
        Some(users)
    }

    /// An allocation must fail if its alignment is not valid, and C's `aligned_alloc` may if its size does not suit.
    fn may_succeed(&self, call: InstId, family: Family<'m>) -> bool {
        let is_valid = |(index, &arg): (usize, &Value)| {
            !self.ed.call_has(call, AttrSlot::Param(index), AttrKind::AllocAlign)
                || self.module.as_u64(arg).is_some_and(u64::is_power_of_two)
        };
        let is_from_c = family == Family::Named(b"malloc") && self.allocator(call, ALIGNED).is_some();
        let is_multiple =
            |[align, size]: [Value; 2]| Some(self.module.as_u64(size)?.checked_rem(self.module.as_u64(align)?)? == 0);
        (!is_from_c || self.args(call).and_then(is_multiple) == Some(true))
            && self.ed.args(call).iter().enumerate().all(is_valid)
    }

    /// Whether a pointer is not derived from an object whose address goes nowhere, which can then be put anywhere else.
    fn is_foreign(&self, pointer: Value, object: InstId) -> bool {
        let origin = self.origin(pointer);
        origin != object.into() && !matches!(self.ed.def(origin), Some((_, Op::Gep(_))))
    }

    /// Removes an object that is only written, freed and compared with other pointers.
    fn remove_unread(&mut self, object: InstId, family: Family<'m>) -> Option<Fold> {
        use Intrinsic::*;
        let users = self.all_users(object, |crate::Use { user, index }| match self.ed[user].op {
            Op::Store(_) => index == Store::POINTER && !self.ed[user].flags.contains(Flags::VOLATILE),
            Op::ICmp(predicate) => {
                predicate.is_equality()
                    && self.ed.operand(user, index) == object.into()
                    && self.is_foreign(self.ed.operand(user, 1 - index), object)
                    && !self.folder.null_is_valid(0)
                    && self.may_succeed(object, family)
            }
            Op::Call(_) => match self.ed.intrinsic(user) {
                Some(LifetimeStart | LifetimeEnd) => true,
                Some(Memcpy | Memmove | Memset) => {
                    index == Call::arg_position(Transfer::TARGET) && !self.ed.is_volatile(user)
                }
                Some(_) => false,
                None => {
                    family != Family::Stack
                        && self.ed[user].ty == Type::VOID
                        && self.allocator(user, FREES) == Some(family)
                        && self.freed_argument(user) == Some(self.ed.operand(user, index))
                }
            },
            _ => false,
        })?;
        for user in users.into_iter().rev() {
            if let Op::ICmp(predicate) = self.ed[user].op {
                self.ed.replace_uses(user, Value::bool(predicate == IntPredicate::Ne));
            }
            let source = self.ed.args(user).get(Transfer::SOURCE).copied();
            if !self.ed.is_erased(user) {
                self.ed.erase(user);
            }
            if let Some(source) = source {
                self.revisit_object(source);
            }
        }
        self.erase("unread-object", object)
    }

    /// Removes a slot that is only copied from, as is what remains of padding. What it is copied over may as well stay.
    fn remove_unwritten(&mut self, slot: InstId) -> Option<Fold> {
        use Intrinsic::*;
        let users = self.all_users(slot, |crate::Use { user, index }| match self.ed.intrinsic(user) {
            Some(LifetimeStart | LifetimeEnd) => true,
            Some(Memcpy | Memmove) => index == Call::arg_position(Transfer::SOURCE) && !self.ed.is_volatile(user),
            _ => false,
        })?;
        for user in users.into_iter().rev() {
            let target = self.ed.args(user).get(Transfer::TARGET).copied();
            self.ed.erase(user);
            if let Some(target) = target {
                self.revisit_object(target);
            }
        }
        self.erase("unwritten-object", slot)
    }

    /// Whether a call does nothing with one of its operands but read through it.
    fn only_reads_through(&self, call: InstId, index: usize) -> bool {
        let Some(arg) = self.ed.as_call(call).and_then(|call| call.arg_at(index)) else { return false };
        let sets = self.ed.call_attrs(call, AttrSlot::Param(arg));
        let has = |kind| sets.iter().any(|set| set.has(kind));
        let is_lent = has(AttrKind::ReadOnly) && sets.iter().any(|set| set.int(AttrKind::Captures) == Some(0));
        (is_lent || has(AttrKind::ByVal)) && !has(AttrKind::Writable) && !has(AttrKind::DeadOnReturn)
    }

    /// How many bytes at `base` can be read anywhere in the function, and never change.
    fn immutable_bytes(&self, base: Value) -> Option<u64> {
        match base.as_local() {
            _ if !is_immutable(self.ed, base) => None,
            Some(param) => self.module.attrs.param(self.ed.own_attrs(), param.index()).int(AttrKind::Dereferenceable),
            None => object_size(self.ed, base),
        }
    }

    /// A slot that is only ever a copy of a constant, or of an argument that nothing changes, is its original.
    fn use_constant_in_place(&mut self, slot: InstId, align: ir::Align) -> Option<Fold> {
        use Intrinsic::*;
        let mut copy = None;
        let users =
            self.all_users(slot, |crate::Use { user, index }| match (self.ed[user].op, self.ed.intrinsic(user)) {
                (Op::Load(_), _) => self.ed.is_simple(user),
                (_, Some(LifetimeStart | LifetimeEnd)) => true,
                (_, Some(Memcpy | Memmove)) if self.ed.args(user).last() == Some(&Value::FALSE) => {
                    index == Call::arg_position(Transfer::SOURCE)
                        || self.ed.arg(user, Transfer::TARGET) == slot.into() && copy.replace(user).is_none()
                }
                (Op::Call(_) | Op::Invoke(_), None) => self.only_reads_through(user, index),
                _ => false,
            })?;
        let source = self.ed.arg(copy?, Transfer::SOURCE);
        let (base, offset) = self.base_and_offset(source);
        // The signature of a call names the address spaces of its pointers.
        let goes = |c: &Self, user| Some(user) == copy || is_marker(c.ed, user);
        let is_kept_call = |&user: &InstId| self.ed[user].op.call().is_some() && !goes(self, user);
        let left = self.immutable_bytes(base)?.checked_sub(offset.try_into().ok()?)?;
        // The copy may have given the bytes a new type, and a caller may have written an argument's with the old one.
        let loses_type = !base.is_constant() && self.ed.writes_may_retype();
        let is_opaque_call = |user: &InstId| is_kept_call(user) && self.ed.intrinsic(*user).is_none();
        if left < object_size(self.ed, slot.into())?
            || loses_type && users.iter().any(is_opaque_call)
            || self.ed.known_alignment(source) < align
            || self.ed.ty(source) != self.ed[slot].ty && users.iter().any(is_kept_call)
        {
            return None;
        }
        for user in users {
            if loses_type {
                self.ed.forget_type(user);
            }
            if goes(self, user) {
                self.ed.erase(user);
            } else if let Op::Gep(_) = self.ed[user].op {
                self.ed.set_type(user, self.ed.ty(source));
            } else if let Some(&first) = self.ed.args(user).first() {
                self.revisit_object(first);
            }
        }
        fold("copy-of-constant", self.builder().offset_in_bounds(base, offset))
    }
}
