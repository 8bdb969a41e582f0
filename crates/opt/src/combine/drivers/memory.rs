//! Loads, stores and atomic operations, each seen with the few instructions before it in its block.

use ir::{Access, Flags, InstId, Intrinsic, Op, Ordering, RmwOp, Type, Value};

use super::preceding;
use crate::Change;
use crate::combine::{Combiner, Fold, fold};
use crate::memory::keeps_type;

/// How many instructions back a load or a store looks.
const WINDOW: usize = 10;

/// Some bytes of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    base: Value,
    offset: i64,
    size: u64,
}

impl Combiner<'_, '_> {
    pub(super) fn span(&self, pointer: Value, size: u64) -> Span {
        let (base, offset) = self.base_and_offset(pointer);
        Span { base, offset, size }
    }

    /// The bytes that a load or a store reaches, and the value that they hold after it.
    fn accessed(&self, id: InstId) -> Option<(Span, Value)> {
        let (value, pointer) = match *self.ed.operands(id) {
            [value, pointer] => (value, pointer),
            [pointer] => (id.into(), pointer),
            _ => return None,
        };
        let (types, ty) = (&self.module.types, self.ed.ty(value));
        let is_fixed = ty.is_scalar() || types.layout(ty).is_some_and(|layout| !layout.scalable);
        is_fixed.then(|| (self.span(pointer, types.store_size(ty)), value))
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
        let kind = |origin: Value| match self.ed.def(origin) {
            Some((_, op)) => Some(op).filter(|op| matches!(op, Op::Alloca(..) | Op::Param)),
            None => self.folder.size_of_global(origin).map(|_| Op::Unreachable),
        };
        match kind(first).zip(kind(second)) {
            Some((Op::Alloca(..), _) | (_, Op::Alloca(..)) | (Op::Unreachable, Op::Unreachable)) => first != second,
            _ => false,
        }
    }

    pub(super) fn simplify_load(&mut self, id: InstId, access: Access) -> Option<Fold> {
        let (pointer, ty) = (self.ed.operand(id, 0), self.ed[id].ty);
        if !self.ed.is_unordered(id) {
            return None;
        } else if self.is_invalid_address(pointer) {
            return fold("load-from-nowhere", self.module.poison(ty));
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
        let wanted = Some(self.ed[cast].ty).filter(|&wanted| wanted != Type::X86_AMX && ty != Type::X86_AMX)?;
        let load = self.ed.insert_before(id, Op::Load(access), self.ed[id].flags, wanted, &[pointer]);
        self.ed.inherit_attachments(id, load, Change::Retyped);
        self.ed.replace(cast, load.into());
        self.erase("load-as-its-cast", id)
    }

    /// Whether an access through a pointer is undefined behaviour.
    pub(super) fn is_invalid_address(&self, pointer: Value) -> bool {
        self.module.is_undef_or_poison(pointer) || pointer == Value::NULL && !self.folder.null_is_valid(0)
    }

    fn forward_to_load(&mut self, id: InstId, access: Access) -> Option<Fold> {
        let ((wanted, _), ty) = (self.accessed(id)?, self.ed[id].ty);
        let mut source = None;
        for earlier in preceding(self.ed, id).take(WINDOW) {
            match self.ed[earlier].op {
                Op::Load(other) | Op::Store(other) if self.ed.is_unordered(earlier) => {
                    let (span, value) = self.accessed(earlier)?;
                    let start = self.offset_within(wanted, span).filter(|_| other.is_atomic() || !access.is_atomic());
                    if let Some(start) = start.filter(|_| value.is_constant()) {
                        return fold("store-to-load", self.read_stored(value, start, ty)?);
                    } else if start == Some(0) && self.is_same_bits(self.ed.ty(value), ty) {
                        source = Some((earlier, value));
                        break;
                    } else if value != earlier.into() && !self.are_disjoint(wanted, span) {
                        return None;
                    }
                }
                Op::Alloca(..) if wanted.base == earlier.into() => return fold("load-of-fresh", self.module.undef(ty)),
                op if op.is_pure() || !self.ed.may_write(earlier) => {}
                _ if self.marks_other_object(earlier, wanted) => {}
                _ => {
                    let [pointer, byte, size, _] = self.args(earlier).filter(|args| args[3] == Value::FALSE)?;
                    self.ed.intrinsic(earlier).filter(|&found| found == Intrinsic::Memset && !access.is_atomic())?;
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
            self.ed.merge(earlier, id);
        }
        fold(if value == earlier.into() { "repeated-load" } else { "store-to-load" }, self.cast(Op::Bitcast, value, ty))
    }

    /// Whether an instruction starts or ends the life of an object that a span is no part of.
    fn marks_other_object(&self, id: InstId, span: Span) -> bool {
        matches!(self.ed.intrinsic(id), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
            && self
                .ed
                .args(id)
                .last()
                .is_some_and(|&object| object != span.base && self.are_disjoint(self.span(object, 1), span))
    }

    /// Part of a constant that was stored. The padding of an odd width is not known, and a pointer is not a number.
    fn read_stored(&self, constant: Value, start: u64, ty: Type) -> Option<Value> {
        let (types, own) = (&self.module.types, self.ed.ty(constant));
        let whole_bytes = |ty| types.bits(ty).is_some_and(|bits| bits % 8 == 0);
        let plain = self.is_immediate(constant) && (!types.scalar(ty).is_ptr() || self.module.is_zero(constant));
        (own == ty || plain && whole_bytes(own) && whole_bytes(ty)).then(|| self.folder.read(constant, start, ty))?
    }

    /// Whether a value of one type is a value of the other, or a `bitcast` away from it.
    fn is_same_bits(&self, from: Type, to: Type) -> bool {
        let types = &self.module.types;
        let is_number = |ty| types.scalar(ty).is_int() || types.scalar(ty).is_float();
        from == to || is_number(from) && is_number(to) && types.bits(from) == types.bits(to)
    }

    /// The scalar or vector whose every byte is this constant.
    pub(super) fn repeated_byte(&self, byte: Value, ty: Type) -> Option<Value> {
        let bits = self.module.types.bits(ty).filter(|&bits| bits % 8 == 0 && bits <= 512)?;
        let byte = Some(self.module.as_u64(byte)? as u8)
            .filter(|&byte| byte == 0 || !self.module.types.scalar(ty).is_ptr())?;
        self.folder.with_bytes(ty, &mut [byte; 64][..bits as usize / 8])
    }

    pub(super) fn simplify_store(&mut self, id: InstId, access: Access) -> Option<Fold> {
        let [value, pointer] = self.operands(id).filter(|_| self.ed.is_unordered(id))?;
        if self.module.is_poison(value) && !self.is_invalid_address(pointer) {
            return self.erase("store-of-poison", id);
        }
        if let Some([source]) = self.parts(value, Op::Bitcast).filter(|_| !access.is_atomic())
            && self.is_same_bits(self.ed.ty(source), self.ed.ty(value))
        {
            self.ed.set_operand(id, 0, source);
            return fold("store-of-cast", id);
        }
        let (span, _) = self.accessed(id)?;
        let (mut is_read, mut idle) = (false, None);
        for earlier in preceding(self.ed, id).take(WINDOW) {
            match self.ed[earlier].op {
                Op::Load(other) | Op::Store(other) if self.ed.is_unordered(earlier) => {
                    let (reached, held) = self.accessed(earlier)?;
                    let is_load = held == earlier.into();
                    if held == value && reached == span && !access.is_atomic() && keeps_type(self.ed, earlier, id) {
                        idle = Some(id);
                        break;
                    } else if !is_load && !is_read && !other.is_atomic() && self.offset_within(reached, span).is_some()
                    {
                        // Padding is not written, so it covers nothing.
                        idle = Some(earlier).filter(|_| !self.ed.ty(value).is_aggregate());
                        break;
                    } else if !self.are_disjoint(span, reached) {
                        is_load.then(|| is_read = true)?;
                    }
                }
                op if op.is_pure() => {}
                _ => return None,
            }
        }
        self.ed.erase(idle?);
        fold(if idle == Some(id) { "store-of-same" } else { "overwritten-store" }, id)
    }

    /// An update that always leaves one value is an exchange, and one that changes nothing is spelled `or 0`.
    pub(super) fn simplify_atomic(&mut self, id: InstId, access: Access, op: RmwOp) -> Option<Fold> {
        let [pointer, value] = self.operands(id).filter(|_| !self.ed[id].flags.contains(Flags::VOLATILE))?;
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
        let covers = |other: InstId| {
            matches!(self.ed[other].op, Op::Fence(stronger, same) if same == scope
                && (stronger == ordering || stronger == Ordering::SeqCst || stronger == Ordering::AcqRel && ordering != Ordering::SeqCst))
        };
        [self.ed.prev(id), self.ed.next(id)]
            .into_iter()
            .flatten()
            .any(covers)
            .then(|| self.erase("repeated-fence", id))?
    }
}
