//! Expands `memcmp` and `bcmp` of a few bytes.

use ir::{Align, AttrKind, Builder, InstId, IntPredicate, Type, Value};

use crate::Editor;
use crate::library::Library;

/// What a call gives, if it compares two short ranges and is only asked whether they differ. That takes one load from
/// each side, or two that may overlap.
pub fn evaluate(ed: &mut Editor<'_>, call: InstId) -> Option<Value> {
    let &[left, right, len] = ed.args(call) else { return None };
    let len = ed.module.as_u64(len)?;
    if ed.library_function(call)? != Library::Memcmp || ed.module.attrs.function(ed.own_attrs()).has(AttrKind::OptNone)
    {
        return None;
    }
    let widest = ed.module.triple.costs().unaligned_load_bytes;
    if len == 0 || len > 2 * widest || !ed.is_only_tested_for_zero(call) || !ed.spend_fuel() {
        return None;
    }

    let size = widest.min(1 << len.ilog2());
    let (word, result) = (Type::int(8 * size as u32), ed[call].ty);
    let b = ed.before(call);
    let load = |pointer, offset: u64| b.load(word, b.offset_in_bounds(pointer, offset as i64), Align::ONE);
    let difference = |offset| b.xor(load(left, offset), load(right, offset));
    let mut bits = difference(0);
    if len > size {
        bits = b.or(bits, difference(len - size));
    }
    Some(b.zext(b.icmp_to(IntPredicate::Ne, bits, 0), result))
}
