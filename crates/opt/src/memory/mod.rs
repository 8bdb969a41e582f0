//! Passes over memory, and the alias analysis that they share.

mod address;
mod aggregates;
mod alias;
mod copies;
mod dse;
mod edge;
mod escape;
mod forward;
mod promote;
mod reshape;
mod scopes;
mod size;
mod sroa;
mod tbaa;

use ir::{AllocaKind, InstId, Intrinsic, Op, Type, Value};

pub use self::address::{constant_step, extent, is_dereferenceable, object_of, split_offset, wrapped_offset};
pub use self::aggregates::SplitAggregates;
pub use self::alias::{Alias, Location, is_immutable};
pub use self::copies::MemCpyOpt;
pub use self::dse::Dse;
pub use self::escape::Usage;
pub use self::forward::Forwarder;
pub use self::promote::{Promote, may_promote, promotable_type};
pub use self::reshape::holds_opaque_pointer;
pub use self::scopes::{PruneScopes, Tally, import_scopes};
pub use self::size::{bytes_left, exact_bytes_left, object_size};
pub use self::sroa::Sroa;
pub use self::tbaa::keeps_type;
use crate::Editor;

/// What a stack slot holds: an ordinary `alloca` of one element, in the entry block.
#[inline]
pub fn slot_type(ed: &Editor<'_>, id: InstId) -> Option<Type> {
    let Op::Alloca(ty, _, kind) = ed[id].op else { return None };
    let is_fixed = ed.block_of(id) == Some(ed.entry()) && ed.operand(id, 0).as_small_int() == Some(1);
    (is_fixed && kind == AllocaKind::default()).then_some(ty)
}

/// The bytes that a load or a store of this type touches, unless that depends on `vscale`.
#[inline]
pub fn access_size(ed: &Editor<'_>, ty: Type) -> Option<u64> {
    let types = &ed.module.types;
    if !ty.is_scalar() && types.layout(ty)?.scalable {
        return None;
    }
    Some(types.store_size(ty))
}

#[inline]
pub fn is_marker(ed: &Editor<'_>, id: InstId) -> bool {
    matches!(ed.intrinsic(id), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}

/// A `memcpy`, a `memmove` or a `memset` that is not volatile.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub kind: Intrinsic,
    pub target: Value,
    /// A pointer or, for `memset`, a byte.
    pub source: Value,
    pub len: Option<u64>,
}

impl Transfer {
    // Its arguments.
    pub const TARGET: usize = 0;
    pub const SOURCE: usize = 1;
    pub const LEN: usize = 2;

    /// A longer one counts as having no known length, so that sums of offsets cannot overflow.
    const MAX_LEN: u64 = (1 << 48) - 1;

    #[inline]
    pub fn of(ed: &Editor<'_>, id: InstId) -> Option<Self> {
        let (Op::Call(_), &[_, target, source, len, Value::FALSE]) = (ed[id].op, ed.operands(id)) else { return None };
        let kind = ed.intrinsic(id)?;
        if !matches!(kind, Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) {
            return None;
        }
        Some(Self { kind, target, source, len: ed.module.as_u64(len).filter(|&len| len <= Self::MAX_LEN) })
    }

    pub fn is_copy(self) -> bool {
        self.kind != Intrinsic::Memset
    }
}

/// The alignment that a call promises for an argument.
pub fn argument_align(ed: &Editor<'_>, call: InstId, index: usize) -> ir::Align {
    let [site, _] = ed.call_attrs(call, ir::attribute::AttrSlot::Param(index));
    site.int(ir::AttrKind::Align).and_then(ir::Align::from_bytes).unwrap_or_default()
}

/// Whether a load of `ty` may have a defined lane where a load of `other` has none. One poison byte spoils its whole lane.
pub fn has_finer_lanes(module: &ir::Module, ty: ir::Type, other: ir::Type) -> bool {
    let lane_bits = |ty| module.types.scalar_bits(ty).unwrap_or(1);
    !lane_bits(ty).is_multiple_of(lane_bits(other))
}
