//! What is done with a pointer and with those derived from it. Linear in their uses.

use ir::attribute::{AttrSlot, MemoryLocation};
use ir::view::Store;
use ir::{AttrKind, InstId, Intrinsic, Op};
use smallvec::{SmallVec, smallvec};

use super::Transfer;
use crate::Editor;

/// How many phis and selects a pointer is followed through.
const MAX_CHOICES: usize = 12;
/// The bits of `captures` that let a callee use the pointer later, directly or through its result.
const CAPTURES_PROVENANCE: u64 = 0xcc;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub read: bool,
    pub written: bool,
    /// Its address may be looked at.
    pub compared: bool,
}

impl Usage {
    /// How a pointer is used, unless it escapes: that is, unless something else may come to reach its memory.
    pub fn of(ed: &Editor<'_>, pointer: InstId) -> Option<Self> {
        let mut usage = Self::default();
        let mut pending: SmallVec<[InstId; 16]> = smallvec![pointer];
        let mut choices: SmallVec<[InstId; MAX_CHOICES]> = SmallVec::new();
        while let Some(pointer) = pending.pop() {
            for crate::Use { user, index } in ed.uses(pointer) {
                match ed[user].op {
                    Op::Gep(_) if ed[user].ty.is_ptr() => pending.push(user),
                    Op::Phi | Op::Select if choices.contains(&user) => {}
                    Op::Phi | Op::Select if choices.len() < MAX_CHOICES => {
                        choices.push(user);
                        pending.push(user);
                    }
                    Op::Load(access) if ed.is_unordered(user) => {
                        usage.read = true;
                        // A processor may have to swap a wide value with itself, so its memory cannot be read-only.
                        usage.written |= access.is_atomic() && is_wider_than_pointer(ed, ed[user].ty);
                    }
                    Op::Store(_) if index == Store::POINTER && ed.is_unordered(user) => usage.written = true,
                    Op::ICmp(_) => usage.compared = true,
                    Op::Call(_) | Op::Invoke(_) => {
                        let arg = ed.as_call(user)?.arg_at(index)?;
                        usage.join(Self::of_argument(ed, user, arg)?);
                    }
                    _ => return None,
                }
            }
        }
        Some(usage)
    }

    /// What a call does with one argument, unless it lets it escape.
    pub fn of_argument(ed: &Editor<'_>, call: InstId, index: usize) -> Option<Self> {
        match ed.intrinsic(call) {
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Objectsize) => {
                return Some(Self::default());
            }
            Some(_) if Transfer::of(ed, call).is_some() => {
                return Some(Self {
                    read: index == Transfer::SOURCE,
                    written: index == Transfer::TARGET,
                    compared: false,
                });
            }
            _ => {}
        }
        let sets = ed.call_attrs(call, AttrSlot::Param(index));
        if sets.iter().any(|set| set.has(AttrKind::ByVal)) {
            return Some(Self { read: true, ..Self::default() });
        }
        let captures = sets.iter().fold(u64::MAX, |all, set| all & set.int(AttrKind::Captures).unwrap_or(u64::MAX));
        if captures & CAPTURES_PROVENANCE != 0 {
            return None;
        }
        Some(Self { compared: captures != 0, ..Self::through_argument(ed, call, index) })
    }

    /// Whether a call may read or write through one argument while it runs.
    pub fn through_argument(ed: &Editor<'_>, call: InstId, index: usize) -> Self {
        let sets = ed.call_attrs(call, AttrSlot::Param(index));
        let has = |kind| sets.iter().any(|set| set.has(kind));
        let access = ed.memory_effects(call).at(MemoryLocation::Argument);
        let may = |wanted, denial| access.contains(wanted) && !has(AttrKind::ReadNone) && !has(denial);
        Self {
            read: has(AttrKind::ByVal) || may(ir::attribute::Access::READ, AttrKind::WriteOnly),
            written: !has(AttrKind::ByVal) && may(ir::attribute::Access::WRITE, AttrKind::ReadOnly),
            compared: false,
        }
    }

    pub fn join(&mut self, other: Self) {
        self.read |= other.read;
        self.written |= other.written;
        self.compared |= other.compared;
    }
}

fn is_wider_than_pointer(ed: &Editor<'_>, ty: ir::Type) -> bool {
    ed.module.types.size_of(ty) > ed.module.types.size_of(ir::Type::PTR)
}
