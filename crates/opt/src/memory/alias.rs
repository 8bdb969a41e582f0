//! Alias analysis: whether two accesses may touch the same byte, by their offsets from one base, by the objects that
//! they point into, by whether an object's address escapes, and by their types.
//!
//! Offsets are compared as if each value were computed once, so an asker that looks across a loop's back edge sees to
//! it that the base is the same there. A question takes constant time, but for one walk of each object's uses.
//!
//! A store gives memory its type, so types only show that a load does not read what an earlier store wrote. Whoever
//! puts two stores in another order, or a load after a store that followed it, asks about a location with no tag.

use ir::attribute::{Access, AttrSlot, MemoryLocation};
use ir::{AttrKind, GlobalKind, Id, IdVec, InstId, MdId, MdKind, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::{Transfer, Usage, access_size, is_marker, object_of, split_offset, tbaa};
use crate::Editor;

/// The size of a location that has no known end.
const UNBOUNDED: u64 = 1 << 60;
/// How many loops deep a pointer is followed to where it starts.
const MAX_LOOPS: usize = 3;
/// `errno` is an `int`.
const ERRNO_BYTES: u64 = 4;

/// The `size` bytes that start `offset` past `base`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub base: Value,
    pub offset: i64,
    pub size: u64,
    pub object: Value,
    pub tag: Option<MdId>,
}

impl Location {
    /// With no size, all that follows the pointer.
    #[inline]
    pub fn at(ed: &Editor<'_>, pointer: Value, size: Option<u64>) -> Self {
        let (base, offset) = split_offset(ed, pointer);
        Self { base, offset, size: size.unwrap_or(UNBOUNDED), object: root_object(ed, base), tag: None }
    }

    /// What a load or a store touches.
    #[inline]
    pub fn of(ed: &Editor<'_>, id: InstId) -> Self {
        let (pointer, ty) = (ed.accessed_pointer(id), ed.accessed_type(id));
        Self { tag: ed.notes.attachment(id, MdKind::TBAA), ..Self::at(ed, pointer, access_size(ed, ty)) }
    }

    /// Whether their tags keep them apart. Within one object, only offsets are trusted.
    pub fn differs_in_type(&self, module: &ir::Module, other: &Self) -> bool {
        self.object != other.object && self.tag.zip(other.tag).is_some_and(|(a, b)| !tbaa::may_alias(module, a, b))
    }

    /// All that can be reached from the same pointer, before it too.
    pub fn whole_object(self) -> Self {
        Self { offset: self.offset.wrapping_sub(UNBOUNDED as i64), size: 2 * UNBOUNDED, ..self }
    }

    pub fn is_bounded(&self) -> bool {
        self.size < UNBOUNDED
    }

    /// How far into this location another starts, if it lies wholly within it.
    #[inline]
    pub fn holds(&self, other: &Self) -> Option<u64> {
        let start = other.offset.wrapping_sub(self.offset) as u64;
        (self.base == other.base && self.is_bounded() && start <= self.size && other.size <= self.size - start)
            .then_some(start)
    }
}

/// Like [`object_of`], but also looks through the phi of a pointer that a loop advances.
fn root_object(ed: &Editor<'_>, pointer: Value) -> Value {
    let mut object = object_of(ed, pointer);
    for _ in 0..MAX_LOOPS {
        let Some(phi) = object.as_local().and_then(|id| ed.as_phi(id)) else { break };
        if phi.entry_count() != 2 {
            break;
        }
        match [phi.value(0), phi.value(1)].map(|value| object_of(ed, value)) {
            [start, own] | [own, start] if own == object => object = start,
            _ => break,
        }
    }
    object
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Made by this function, or for its length promised to it alone.
    Local,
    Global,
    Parameter,
    /// It came through memory or from a callee, so it can point only to what has escaped.
    Outside,
    Unknown,
}

#[derive(Default)]
pub struct Alias {
    escapes: IdVec<InstId, Option<bool>>,
    by_type: FxHashMap<[MdId; 2], bool>,
    /// Any call may lead back to a `setjmp`, and so to the function's own accesses.
    calls_reach_everything: bool,
}

impl Alias {
    /// Forgets what was found of the last function's objects.
    pub fn reset(&mut self, ed: &Editor<'_>) {
        self.escapes.clear();
        self.calls_reach_everything = ed.has_second_returns();
    }

    #[inline]
    pub fn may_overlap(&mut self, ed: &Editor<'_>, a: &Location, b: &Location) -> bool {
        if (a.base == b.base || a.object == b.object)
            && let Some(distance) = distance_between(ed, a.base, b.base)
        {
            let mut distance = distance.wrapping_add(b.offset).wrapping_sub(a.offset);
            if a.is_bounded() && b.is_bounded() {
                distance = super::address::wrapped_offset(ed, a.base, distance);
            }
            return distance.unsigned_abs() < if distance < 0 { b.size } else { a.size };
        }
        let by_type = |own: &mut Self| match (a.tag, b.tag) {
            (Some(a), Some(b)) if a != b => {
                *own.by_type.entry([a, b]).or_insert_with(|| tbaa::may_alias(ed.module, a, b))
            }
            _ => true,
        };
        by_type(self) && self.may_be_one_object(ed, a.object, b.object)
    }

    fn may_be_one_object(&mut self, ed: &Editor<'_>, a: Value, b: Value) -> bool {
        use Origin::*;
        a == b
            || match (origin(ed, a), origin(ed, b)) {
                (Local, Local | Global | Parameter) | (Global | Parameter, Local) | (Global, Global) => false,
                (Local, Outside) => self.escapes(ed, a),
                (Outside, Local) => self.escapes(ed, b),
                _ => true,
            }
    }

    fn escapes(&mut self, ed: &Editor<'_>, object: Value) -> bool {
        object.as_local().is_none_or(|id| *self.escapes.grow_to(id).get_or_insert_with(|| Usage::of(ed, id).is_none()))
    }

    /// Whether a call can reach an object only through its arguments.
    fn is_private(&mut self, ed: &Editor<'_>, object: Value) -> bool {
        !self.calls_reach_everything && origin(ed, object) == Origin::Local && !self.escapes(ed, object)
    }

    pub fn may_write(&mut self, ed: &Editor<'_>, id: InstId, location: &Location) -> bool {
        self.may_access(ed, id, location, Access::WRITE)
    }

    pub fn may_read(&mut self, ed: &Editor<'_>, id: InstId, location: &Location) -> bool {
        self.may_access(ed, id, location, Access::READ)
    }

    /// Whether an instruction may access a location in one of these ways. A lifetime marker counts as a write.
    pub fn may_access(&mut self, ed: &Editor<'_>, id: InstId, location: &Location, ways: Access) -> bool {
        let (reads, writes) = (ways.contains(Access::READ), ways.contains(Access::WRITE));
        match ed[id].op {
            op if op.is_pure() => return false,
            Op::Load(_) if ed.is_unordered(id) => {
                return reads && self.may_overlap(ed, &Location::of(ed, id), location);
            }
            Op::Store(_) if ed.is_unordered(id) => {
                return writes && self.may_overlap(ed, &Location::of(ed, id), location);
            }
            _ => {}
        }
        if let Some(transfer) = Transfer::of(ed, id) {
            let mut meets = |pointer| self.may_overlap(ed, &Location::at(ed, pointer, transfer.len), location);
            return (writes && meets(transfer.target)) || (reads && transfer.is_copy() && meets(transfer.source));
        }
        if is_marker(ed, id) {
            return writes && self.may_be_one_object(ed, ed.marked_object(id), location.object);
        }
        if ed.releases_stack(id) && is_released_with_stack(ed, location.object) {
            return writes;
        }
        if self.calls_reach_everything && reads && !ed.will_return(id) {
            return true;
        }
        let effects = ed.memory_effects(id);
        let is_open = effects.at(MemoryLocation::Other).intersects(ways)
            || (effects.at(MemoryLocation::Errno).intersects(ways) && may_be_errno(ed, location));
        if is_open && !self.is_private(ed, location.object) {
            return true;
        }
        ed.args(id).iter().enumerate().any(|(index, &argument)| {
            let ty = ed.ty(argument);
            let is_used = |usage: Usage| (reads && usage.read) || (writes && usage.written);
            ed.module.types.scalar(ty).is_ptr()
                && (ty.is_vector() || self.may_be_one_object(ed, root_object(ed, argument), location.object))
                && is_used(Usage::through_argument(ed, id, index))
        })
    }
}

/// How far one base is past another, if they are one, or the same element of two arrays in one struct.
#[inline]
fn distance_between(ed: &Editor<'_>, from: Value, to: Value) -> Option<i64> {
    if from == to {
        return Some(0);
    }
    let ((from, op @ Op::Gep(_)), (to, other_op)) = (ed.def(from)?, ed.def(to)?) else { return None };
    if op != other_op || ed[from].ty != Type::PTR || ed.is_erased(from) || ed.is_erased(to) {
        return None;
    }
    if ed.gep_indices(from) != ed.gep_indices(to) {
        return None;
    }
    let [(first, start), (second, end)] = [from, to].map(|gep| split_offset(ed, ed.gep_base(gep)));
    (first == second).then(|| end.wrapping_sub(start))
}

fn may_be_errno(ed: &Editor<'_>, location: &Location) -> bool {
    (location.size <= ERRNO_BYTES || !location.is_bounded()) && origin(ed, location.object) != Origin::Local
}

fn is_released_with_stack(ed: &Editor<'_>, object: Value) -> bool {
    matches!(ed.def(object), Some((id, Op::Alloca(..))) if !ed.is_static_alloca(id))
}

/// Whether nothing changes an object while the function runs.
pub fn is_immutable(ed: &Editor<'_>, object: Value) -> bool {
    match ed.def(object) {
        Some((id, Op::Param)) => {
            let attrs = ed.module.attrs.param(ed.own_attrs(), id.index());
            attrs.has(AttrKind::NoAlias) && attrs.has(AttrKind::ReadOnly)
        }
        Some(_) => false,
        None => object.as_global().and_then(|id| ed.module.global(id).as_variable()).is_some_and(|it| it.constant),
    }
}

#[inline]
fn origin(ed: &Editor<'_>, object: Value) -> Origin {
    match ed.def(object) {
        Some((_, Op::Alloca(..))) => Origin::Local,
        Some((_, Op::Load(_) | Op::IntToPtr)) => Origin::Outside,
        Some((id, Op::Param)) => {
            let attrs = ed.module.attrs.param(ed.own_attrs(), id.index());
            if attrs.has(AttrKind::NoAlias) || attrs.has(AttrKind::ByVal) { Origin::Local } else { Origin::Parameter }
        }
        Some((id, Op::Call(_) | Op::Invoke(_))) if !ed.is_erased(id) => {
            if ed.call_has(id, AttrSlot::Result, AttrKind::NoAlias) { Origin::Local } else { Origin::Outside }
        }
        Some(_) => Origin::Unknown,
        None => match object.as_global().map(|id| &ed.module.global(id).kind) {
            Some(GlobalKind::Variable(_) | GlobalKind::Function(_)) => Origin::Global,
            _ => Origin::Outside,
        },
    }
}
