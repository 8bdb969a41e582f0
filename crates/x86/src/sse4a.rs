//! SSE4a's bit fields, as shifts and masks. They then run on any processor.

use ir::{Builder, Op, Type, Value};
use legalize::{Expander, TargetCall};

pub const FAMILY: &str = "llvm.x86.sse4a.";
/// A field's length and its position each take so many bits. A length of 0 stands for 64.
const LAST_BIT: i64 = 63;

/// `None` if the call is not known. The upper half of a result is undefined, and is zero here as it is on the processors.
pub fn expand(b: Expander, call: &TargetCall) -> Option<Value> {
    let quads = b.module().types.vector(2, Type::I64);
    let quad = |vector, lane| {
        let is_register = b.ty(vector).is_vector() && b.module().types.bits(b.ty(vector)) == Some(128);
        is_register.then(|| b.extract_element(b.bitcast(vector, quads), b.i32(lane)))
    };
    let byte = |value| (b.ty(value) == Type::I8).then(|| b.zext(value, Type::I64));
    let packed = |control| (control, b.lshr_by(control, 8));
    let (into, from, (length, position)) = match (call.name.strip_prefix(FAMILY)?, call.args) {
        ("extrq", &[from, control]) => (None, from, packed(quad(control, 0)?)),
        ("extrqi", &[from, length, position]) => (None, from, (byte(length)?, byte(position)?)),
        ("insertq", &[into, from]) => (Some(into), from, packed(quad(from, 1)?)),
        ("insertqi", &[into, from, length, position]) => (Some(into), from, (byte(length)?, byte(position)?)),
        _ => return None,
    };
    let (from, last_bit) = (quad(from, 0)?, b.like(length, LAST_BIT));
    let (mask, position) = (b.lshr(b.like(length, -1), b.and(b.neg(length), last_bit)), b.and(position, last_bit));
    let field = match into {
        None => b.and(b.lshr(from, position), mask),
        Some(into) => b.or(b.and(quad(into, 0)?, b.not(b.shl(mask, position))), b.shl(b.and(from, mask), position)),
    };
    (call.result == quads).then(|| b.op(Op::InsertElement, quads, &[b.module().zero(quads), field, b.i32(0)]))
}
