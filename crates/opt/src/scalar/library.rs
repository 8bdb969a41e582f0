//! Expands `memcmp` and `bcmp` of a few bytes.

use ir::{Align, AttrKind, InstId, Op, Type, Value};

use crate::Editor;
use crate::library::Library;

/// The most bytes that are compared in line, with two loads from each side.
const MAX_COMPARED: u64 = 16;

/// What a call gives, if it is to one of these and can be done in line.
pub fn evaluate(ed: &mut Editor<'_>, call: InstId) -> Option<Value> {
    let &[a, b, len] = ed.args(call) else { return None };
    let len = ed.module.as_u64(len)?;
    if ed.library_function(call)? != Library::Memcmp || ed.module.attrs.function(ed.own_attrs()).has(AttrKind::OptNone)
    {
        return None;
    }
    differ(ed, call, [a, b], len)
}

/// Whether two short ranges differ, as 0 or 1, if that is all that is asked.
fn differ(ed: &mut Editor<'_>, call: InstId, pointers: [Value; 2], len: u64) -> Option<Value> {
    let is_test = |user| {
        matches!(ed[user].op, Op::ICmp(predicate) if predicate.is_equality()) && ed.module.is_zero(ed.operand(user, 1))
    };
    ((1..=MAX_COMPARED).contains(&len) && ed.users(call).all(is_test) && ed.spend_fuel()).then_some(())?;
    let size = 1 << len.ilog2().min(3);
    let ty = Type::int(8 * size as u32);
    let difference = |ed: &mut Editor<'_>, offset: u64| {
        let [a, b] = pointers.map(|pointer| {
            let address = ed.new_offset(call, pointer, offset as i64);
            Value::from(ed.new_load(call, ty, address, Align::default()))
        });
        ed.new_binary(call, Op::Xor, a, b)
    };
    let mut bits = difference(ed, 0);
    if len > size {
        let rest = difference(ed, len - size);
        bits = ed.new_binary(call, Op::Or, bits, rest);
    }
    let differs = ed.new_compare(call, ir::IntPredicate::Ne, bits, ed.module.zero(ty));
    Some(ed.new_resize(call, differs, ed[call].ty))
}
