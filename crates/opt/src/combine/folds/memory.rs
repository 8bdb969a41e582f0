//! Loads, stores and atomic operations, each seen with the few instructions before it in its block.

use std::cell::Cell;

use ir::Id;
use ir::view::Store;
use ir::{Access, Builder, Flags, InstId, Intrinsic, Op, Ordering, RmwOp, Type, Value};

use super::preceding;
use crate::Change;
use crate::combine::{Combiner, Fold, Reach, fold};
use crate::memory::{Location, has_finer_lanes, is_marker, keeps_type};

/// How many instructions back a load or a store looks.
const WINDOW: usize = 10;
/// The widest value that is built from a repeated byte.
const MAX_REPEATED_BYTES: usize = 64;

/// Some bytes of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    base: Value,
    offset: i64,
    size: u64,
}

/// An instruction in one version of its function, and what it accesses.
type RecentAccess = ((InstId, u64), (Span, Value));

/// Each access is looked at again by the next few, so what it reaches is kept until the next edit.
#[derive(Default)]
pub struct RecentAccesses([Cell<Option<RecentAccess>>; RECENT_ACCESSES]);

const RECENT_ACCESSES: usize = 16;

impl Combiner<'_, '_> {
    pub(super) fn span(&self, pointer: Value, size: u64) -> Span {
        let (base, offset) = self.base_and_offset(pointer);
        Span { base, offset, size }
    }

    /// The bytes that a load or a store reaches, and the value that they hold after it.
    fn accessed(&self, id: InstId) -> Option<(Span, Value)> {
        let (slot, key) = (&self.recent_accesses.0[id.index() % RECENT_ACCESSES], (id, self.ed.version()));
        if let Some((known, access)) = slot.get()
            && known == key
        {
            return Some(access);
        }
        let (value, pointer) = (self.ed.accessed_value(id), self.ed.accessed_pointer(id));
        let access = (self.span(pointer, crate::memory::access_size(self.ed, self.ed.ty(value))?), value);
        slot.set(Some((key, access)));
        Some(access)
    }

    /// How far into `outer` it is that `inner` starts, if it lies wholly within it.
    fn offset_within(&self, inner: Span, outer: Span) -> Option<u64> {
        let same_base = inner.base == outer.base
            || self.ed.def(inner.base).zip(self.ed.def(outer.base)).is_some_and(|((a, op), (b, other))| {
                matches!(op, Op::Gep(_)) && op == other && self.ed.operands(a) == self.ed.operands(b)
            });
        let start = u64::try_from(inner.offset.checked_sub(outer.offset)?).ok()?;
        (same_base && start.checked_add(inner.size)? <= outer.size).then_some(start)
    }

    pub(super) fn are_disjoint(&self, a: Span, b: Span) -> bool {
        if a.base == b.base {
            // Offsets wrap at the index width, which is at least this.
            let distance = u64::from(b.offset.wrapping_sub(a.offset) as u16);
            return distance >= a.size && (1 << 16) - distance >= b.size;
        }
        let (first, second) = (self.origin(a.base), self.origin(b.base));
        let is_slot = |origin| matches!(self.ed.def(origin), Some((_, Op::Alloca(..))));
        let is_param = |origin| matches!(self.ed.def(origin), Some((_, Op::Param)));
        let is_global = |origin: Value| origin.is_constant() && self.folder.size_of_global(origin).is_some();
        let are_objects = match (is_slot(first), is_slot(second)) {
            (true, true) => true,
            (true, false) => is_param(second) || is_global(second),
            (false, true) => is_param(first) || is_global(first),
            (false, false) => is_global(first) && is_global(second),
        };
        are_objects && first != second
    }

    pub(super) fn simplify_load(&mut self, id: InstId, access: Access) -> Option<Fold> {
        let (pointer, ty) = (self.ed.accessed_pointer(id), self.ed[id].ty);
        if !self.ed.is_unordered(id) {
            return None;
        }
        if self.ed.is_invalid_address(pointer) {
            return fold("load-from-nowhere", self.module.poison(ty));
        }
        if let Some(found) = self.drop_accessed_null(id).or_else(|| self.load_of_choice(id)) {
            return Some(found);
        }
        if let Some(found) = self.forward_to_load(id, access) {
            self.revisit_object(pointer);
            return Some(found);
        }
        if let Some(contents) = self.folder.contents(self.origin(pointer))
            && self.module.is_zero(contents)
            && (ty.is_scalar() || ty.is_vector() || ty.is_aggregate())
        {
            return fold("load-of-zeros", self.module.zero(ty));
        }
        let cast = self.ed.only_user(id).filter(|&user| self.ed[user].op == Op::Bitcast && !access.is_atomic())?;
        let wanted = self.ed[cast].ty;
        if wanted == Type::X86_AMX || ty == Type::X86_AMX {
            return None;
        }
        let load = self.ed.insert_before(id, Op::Load(access), self.ed[id].flags, wanted, &[pointer]);
        self.ed.inherit_attachments(id, load, Change::Retyped);
        self.ed.replace(cast, load.into());
        self.erase("load-as-its-cast", id)
    }

    /// A load from one of two constants.
    fn load_of_choice(&mut self, id: InstId) -> Option<Fold> {
        let ([condition, a, b], ty) = (self.parts(self.ed.accessed_pointer(id), Op::Select)?, self.ed[id].ty);
        if !a.is_constant() || !b.is_constant() {
            return None;
        }
        let (if_true, if_false) = (self.folder.load(a, ty)?, self.folder.load(b, ty)?);
        fold("load-of-select", self.select(condition, if_true, if_false))
    }

    /// Loads a field by itself, if the whole has a width that would take several loads, as a pixel of three bytes does.
    pub(super) fn field_of_odd_load(&mut self, trunc: InstId) -> Option<Fold> {
        let (source, ty) = (self.ed.only_operand(trunc), self.ed[trunc].ty);
        let (width, whole_width) = (ty.int_width()?, self.ed.ty(source).int_width()?);
        if whole_width.is_power_of_two() || !whole_width.is_multiple_of(8) || !width.is_power_of_two() || width < 8 {
            return None;
        }
        let (whole, shift) = match self.parts(source, Op::LShr) {
            Some([whole, shift]) => (whole, u32::try_from(shift.as_small_int()?).ok()?),
            None => (source, 0),
        };
        let (load, Op::Load(access)) = self.ed.def(whole)? else { return None };
        let above = whole_width.checked_sub(shift + width)?;
        if !self.ed.is_simple(load) || !shift.is_multiple_of(8) {
            return None;
        }
        let offset = if self.module.types.data_layout().big_endian { above } else { shift } / 8;
        let (pointer, flags) = (self.ed.accessed_pointer(load), self.ed[load].flags);
        let b = self.ed.before(load);
        let access = Access::plain(access.align.at_offset(offset.into()));
        fold("field-of-odd-load", b.emit(Op::Load(access), flags, ty, &[b.offset_in_bounds(pointer, offset.into())]))
    }

    /// Whether `!tbaa` keeps two accesses apart. In the pipeline, this is left to `gvn`, which remembers the answers.
    fn differ_in_type(&self, first: InstId, second: InstId) -> bool {
        self.reach == Reach::Far
            && Location::of(self.ed, first).differs_in_type(self.module, &Location::of(self.ed, second))
    }

    fn forward_to_load(&mut self, id: InstId, access: Access) -> Option<Fold> {
        let ((wanted, _), ty) = (self.accessed(id)?, self.ed[id].ty);
        let mut source = None;
        for earlier in preceding(self.ed, id).take(WINDOW) {
            match self.ed[earlier].op {
                Op::Load(other) | Op::Store(other) if self.ed.is_unordered(earlier) => {
                    let (span, value) = self.accessed(earlier)?;
                    let is_atomic_enough = other.is_atomic() || !access.is_atomic();
                    let start = if is_atomic_enough { self.offset_within(wanted, span) } else { None };
                    if let Some(start) = start
                        && value.is_constant()
                    {
                        return fold("store-to-load", self.read_stored(value, start, ty)?);
                    } else if start == Some(0) && self.is_same_bits(self.ed.ty(value), ty) {
                        source = Some((earlier, value));
                        break;
                    } else if value != earlier.into()
                        && !self.are_disjoint(wanted, span)
                        && !self.differ_in_type(earlier, id)
                    {
                        return None;
                    }
                }
                Op::Alloca(..) if wanted.base == earlier.into() => return fold("load-of-fresh", self.module.undef(ty)),
                op if op.is_pure() || !self.ed.may_write(earlier) => {}
                _ if self.marks_other_object(earlier, wanted) => {}
                _ => {
                    let [pointer, byte, size, Value::FALSE] = self.args(earlier)? else { return None };
                    if self.ed.intrinsic(earlier) != Some(Intrinsic::Memset) || access.is_atomic() {
                        return None;
                    }
                    self.offset_within(wanted, self.span(pointer, self.module.as_u64(size)?))?;
                    return fold("memset-to-load", self.repeated_byte(byte, ty)?);
                }
            }
        }
        let (earlier, value) = source?;
        let own = self.ed.ty(value);
        if self.ed.is_bytewise(id) && own.is_vector() && !self.splits_lanes(own, ty) {
            return None;
        }
        if value == earlier.into() {
            if has_finer_lanes(self.module, ty, own) {
                return None;
            }
            self.ed.merge(earlier, id);
        }
        fold(if value == earlier.into() { "repeated-load" } else { "store-to-load" }, self.builder().bitcast(value, ty))
    }

    /// Whether an instruction starts or ends the life of an object that a span is no part of.
    fn marks_other_object(&self, id: InstId, span: Span) -> bool {
        if !is_marker(self.ed, id) {
            return false;
        }
        let Some(&object) = self.ed.args(id).last() else { return false };
        object != span.base && self.are_disjoint(self.span(object, 1), span)
    }

    /// Part of a constant that was stored. The padding of an odd width is not known, and a pointer is not a number.
    fn read_stored(&self, constant: Value, start: u64, ty: Type) -> Option<Value> {
        let (types, own) = (&self.module.types, self.ed.ty(constant));
        let whole_bytes = |ty| types.bits(ty).is_some_and(|bits| bits % 8 == 0);
        let plain = self.is_immediate(constant) && (!types.scalar(ty).is_ptr() || self.module.is_zero(constant));
        let is_readable = own == ty || plain && whole_bytes(own) && whole_bytes(ty);
        if is_readable { self.folder.read(constant, start, ty) } else { None }
    }

    /// Whether a value of one type is a value of the other, or a `bitcast` away from it.
    fn is_same_bits(&self, from: Type, to: Type) -> bool {
        let types = &self.module.types;
        let is_number = |ty| types.scalar(ty).is_int() || types.scalar(ty).is_float();
        from == to || is_number(from) && is_number(to) && types.bits(from) == types.bits(to)
    }

    /// The scalar or vector whose every byte is this constant.
    pub(super) fn repeated_byte(&self, byte: Value, ty: Type) -> Option<Value> {
        let (bits, byte) = (self.module.types.bits(ty)?, self.module.as_u64(byte)? as u8);
        let forges_pointer = byte != 0 && self.module.types.scalar(ty).is_ptr();
        if bits % 8 != 0 || bits / 8 > MAX_REPEATED_BYTES as u64 || forges_pointer {
            return None;
        }
        self.folder.with_bytes(ty, &mut [byte; MAX_REPEATED_BYTES][..bits as usize / 8])
    }

    pub(super) fn simplify_store(&mut self, id: InstId, access: Access) -> Option<Fold> {
        if !self.ed.is_unordered(id) {
            return None;
        }
        let Store { value, pointer, .. } = self.ed.as_store(id)?;
        if self.module.is_poison(value) && !self.ed.is_invalid_address(pointer) {
            return self.erase("store-of-poison", id);
        }
        if !access.is_atomic()
            && let Some([source]) = self.parts(value, Op::Bitcast)
            && self.is_same_bits(self.ed.ty(source), self.ed.ty(value))
        {
            self.ed.set_operand(id, Store::VALUE, source);
            return fold("store-of-cast", id);
        }
        let Some(idle) = self.idle_store(id, access) else { return self.drop_accessed_null(id) };
        self.ed.erase(idle);
        fold(if idle == id { "store-of-same" } else { "overwritten-store" }, id)
    }

    /// The store itself if it writes what is there already, or else an earlier one that it overwrites unread.
    fn idle_store(&self, id: InstId, access: Access) -> Option<InstId> {
        let (span, value) = self.accessed(id)?;
        let mut is_read = false;
        for earlier in preceding(self.ed, id).take(WINDOW) {
            match self.ed[earlier].op {
                Op::Load(other) | Op::Store(other) if self.ed.is_unordered(earlier) => {
                    let (reached, held) = self.accessed(earlier)?;
                    let is_load = held == earlier.into();
                    if held == value && reached == span && !access.is_atomic() && keeps_type(self.ed, earlier, id) {
                        return Some(id);
                    }
                    if !is_load && !is_read && !other.is_atomic() && self.offset_within(reached, span).is_some() {
                        // Padding is not written, so it covers nothing.
                        if self.ed.ty(value).is_aggregate() {
                            return None;
                        }
                        return Some(earlier);
                    }
                    if !self.are_disjoint(span, reached) {
                        if !is_load {
                            return None;
                        }
                        is_read = true;
                    }
                }
                op if op.is_pure() => {}
                _ => return None,
            }
        }
        None
    }

    /// An update that always leaves one value is an exchange, and one that changes nothing is spelled `or 0`.
    pub(super) fn simplify_atomic(&mut self, id: InstId, access: Access, op: RmwOp) -> Option<Fold> {
        if self.ed[id].flags.contains(Flags::VOLATILE) {
            return None;
        }
        let [pointer, value] = self.operands(id)?;
        let number = self.module.as_int(value)?;
        let (idle, absorbing) = match op {
            RmwOp::Add | RmwOp::Sub | RmwOp::Xor => (number.is_zero(), false),
            RmwOp::Or => (false, number.is_all_ones()),
            RmwOp::And | RmwOp::UMin => (number.is_all_ones(), number.is_zero()),
            RmwOp::UMax => (number.is_zero(), number.is_all_ones()),
            RmwOp::Min => (number.is_signed_max(), number.is_signed_min()),
            RmwOp::Max => (number.is_signed_min(), number.is_signed_max()),
            _ => return None,
        };
        let (op, value) = match (idle, absorbing) {
            (true, _) => (RmwOp::Or, self.module.zero(self.ed[id].ty)),
            (_, true) => (RmwOp::Xchg, value),
            _ => return None,
        };
        self.ed.rewrite(id, Op::AtomicRmw(access, op), Flags::empty(), &[pointer, value]);
        fold("atomic-update", id)
    }

    /// A fence next to one that is at least as strong.
    pub(super) fn simplify_fence(&mut self, id: InstId, ordering: Ordering, scope: ir::SyncScope) -> Option<Fold> {
        let covers = |other: InstId| match self.ed[other].op {
            Op::Fence(Ordering::SeqCst, own_scope) => own_scope == scope,
            Op::Fence(Ordering::AcqRel, own_scope) => own_scope == scope && ordering != Ordering::SeqCst,
            op => op == Op::Fence(ordering, scope),
        };
        if !self.ed.prev(id).is_some_and(covers) && !self.ed.next(id).is_some_and(covers) {
            return None;
        }
        self.erase("repeated-fence", id)
    }
}
