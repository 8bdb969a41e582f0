//! What a `getelementptr` adds to its base.

use ir::{Function, InstId, Module, Op, Type, Value};
use smallvec::SmallVec;

use super::Builder;
use crate::mir::SlotId;

/// How many `getelementptr`s one address may absorb.
pub const CHAIN: usize = 6;
/// Displacements stay below this, so that a frame offset or a symbol's can be added.
const REACH: i64 = 1 << 29;

/// An integer, extended by its sign to the size of a pointer, times a number.
pub type Term = (Value, i64);

#[inline]
pub fn displacement(offset: i64) -> Option<i32> {
    (-REACH..REACH).contains(&offset).then_some(offset as i32)
}

/// Splits what a `getelementptr` adds into a constant and terms.
#[inline(always)]
pub fn offsets(module: &Module, f: &Function, gep: InstId, mut term: impl FnMut(Term)) -> i64 {
    let (types, mut offset) = (&module.types, 0i64);
    let (Op::Gep(mut ty), [_, indices @ ..]) = (f[gep].op, f.operands(gep)) else { return 0 };
    for (position, &index) in indices.iter().enumerate() {
        let constant = module.as_i64(index);
        if position > 0 && ty.is_struct() {
            let field_offset;
            (ty, field_offset) = types.field(ty, constant.unwrap_or(0) as u64).unwrap_or((Type::I8, 0));
            offset = offset.wrapping_add(field_offset as i64);
            continue;
        }
        if position > 0 {
            ty = types.element(ty, 0).unwrap_or(Type::I8);
        }
        if constant != Some(0) {
            let stride = if ty == Type::I8 { 1 } else { types.size_of(ty) as i64 };
            match constant {
                Some(index) => offset = offset.wrapping_add(index.wrapping_mul(stride)),
                None => term((index, stride)),
            }
        }
    }
    offset
}

/// The slot that a pointer points into and its offset there, if both are fixed.
#[inline]
pub fn frame_place<O>(module: &Module, f: &Function, b: &Builder<O>, mut pointer: Value) -> Option<(SlotId, i32)> {
    let mut geps = SmallVec::<[InstId; CHAIN]>::new();
    let slot = loop {
        let id = pointer.as_local()?;
        match f[id].op {
            Op::Gep(_) if geps.len() < CHAIN => geps.push(id),
            _ => break b.slot(id)?,
        }
        pointer = f.operand(id, 0);
    };
    let mut is_fixed = true;
    let offset = geps.iter().fold(0i64, |sum, &gep| sum.wrapping_add(offsets(module, f, gep, |_| is_fixed = false)));
    if is_fixed { Some((slot, displacement(offset)?)) } else { None }
}
