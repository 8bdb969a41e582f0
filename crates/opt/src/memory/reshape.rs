//! Reads and writes part of a value as if it lay in memory.
//!
//! In memory, each byte is poison or not by itself. In a value, a whole lane is. A load spreads poison over each lane
//! that it reads, but a store or a copy must not, so they freeze whatever comes to share a lane with other bytes.

use std::ops::Range;

use ir::{ApInt, Builder, Flags, InstId, Op, Type, Value};
use rustc_hash::FxHashSet;

use crate::Editor;

/// Wider integers cost more than the memory that they would replace.
const MAX_BITS: u64 = 512;

/// Whether a value of this type can be taken to and from an integer.
pub fn has_bits(ed: &Editor<'_>, ty: Type) -> bool {
    let types = &ed.module.types;
    let plain = match ty.address_space() {
        Some(space) => !types.data_layout().non_integral_spaces.contains(&space),
        None if ty.is_vector() => !types.scalar(ty).is_ptr() && types.as_vector(ty).is_some_and(|ty| !ty.scalable),
        None => ty.is_scalar() && ty != Type::PPC_FP128,
    };
    plain && types.store_size(ty) <= MAX_BITS / 8
}

/// Whether a value of this type has a non-integral pointer in it. A collector may have to find that, so it must keep its type.
#[inline]
pub fn holds_opaque_pointer(ed: &Editor<'_>, ty: Type) -> bool {
    let (types, spaces) = (&ed.module.types, &ed.module.types.data_layout().non_integral_spaces);
    if spaces.is_empty() {
        return false;
    }
    let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
    while let Some(ty) = pending.pop() {
        if ty.address_space().is_some_and(|space| spaces.contains(&space)) {
            return true;
        }
        match types.as_struct(ty) {
            _ if !seen.insert(ty) => {}
            Some(body) => pending.extend(&body.fields),
            None => pending.extend(types.element(ty, 0)),
        }
    }
    false
}

/// Whether a store of this type gives each bit of its bytes a value.
pub fn fills_its_bytes(ed: &Editor<'_>, ty: Type) -> bool {
    ed.module.types.bits(ty) == Some(8 * ed.module.types.store_size(ty))
}

pub fn int_of_bytes(bytes: u64) -> Type {
    Type::int(8 * bytes as u32)
}

fn exact_int(ed: &Editor<'_>, ty: Type) -> Type {
    Type::int(ed.module.types.bits(ty).expect("the type has bits") as u32)
}

pub fn frozen(ed: &mut Editor<'_>, next: InstId, value: Value) -> Value {
    if ed.is_never_poison(value) { value } else { ed.before(next).freeze(value) }
}

/// A value that spreads no poison when its bytes are taken as lanes of `ty`, from `offset` on.
pub fn kept_apart(ed: &mut Editor<'_>, next: InstId, value: Value, offset: u64, ty: Type) -> Value {
    let [old_lane, new_lane] = [ed.ty(value), ty].map(|ty| ed.module.types.scalar_bits(ty).unwrap_or(1));
    let stays_in_lane = old_lane.is_multiple_of(new_lane) && (8 * offset).is_multiple_of(new_lane.into());
    if stays_in_lane || !ed.ty(value).is_vector() { value } else { frozen(ed, next, value) }
}

/// The integer that a store of `value` writes.
fn to_bits(ed: &mut Editor<'_>, next: InstId, value: Value) -> Value {
    let ty = ed.ty(value);
    let (exact, stored) = (exact_int(ed, ty), int_of_bytes(ed.module.types.store_size(ty)));
    let b = ed.before(next);
    let bits = if ty.is_ptr() { b.emit(Op::PtrToInt, Flags::PUNNED, exact, &[value]) } else { b.bitcast(value, exact) };
    b.zext(bits, stored)
}

fn from_bits(ed: &mut Editor<'_>, next: InstId, bits: Value, ty: Type) -> Value {
    let exact = exact_int(ed, ty);
    let b = ed.before(next);
    let bits = b.zext(bits, exact);
    if ty.is_ptr() { b.emit(Op::IntToPtr, Flags::PUNNED, ty, &[bits]) } else { b.bitcast(bits, ty) }
}

/// The same bytes as another type.
fn convert(ed: &mut Editor<'_>, next: InstId, value: Value, to: Type) -> Value {
    let (from, types) = (ed.ty(value), &ed.module.types);
    if from == to || (!from.is_ptr() && !to.is_ptr() && types.bits(from) == types.bits(to)) {
        return ed.before(next).bitcast(value, to);
    }
    let bits = to_bits(ed, next, value);
    from_bits(ed, next, bits, to)
}

/// The vector type and the index that make `part` a lane of `whole`.
fn as_lane(ed: &Editor<'_>, whole: Type, offset: u64, part: Type) -> Option<(Type, Value)> {
    let types = &ed.module.types;
    let (size, total) = (types.store_size(part), types.store_size(whole));
    let fits = whole.is_vector() && (part.is_int() || part.is_float()) && types.bits(part) == Some(8 * size);
    if !fits || !size.is_power_of_two() || !offset.is_multiple_of(size) || !total.is_multiple_of(size) {
        return None;
    }
    Some((types.vector((total / size) as u32, part), ed.module.int(Type::I64, (offset / size) as i64)))
}

/// The indices that make `part` a run of the lanes of `whole`.
fn as_lanes(ed: &Editor<'_>, whole: Type, offset: u64, part: Type) -> Option<Range<u32>> {
    let types = &ed.module.types;
    let (outer, inner) = (types.as_vector(whole)?, types.as_vector(part)?);
    let size = types.store_size(inner.element);
    if outer.element != inner.element || !fills_its_bytes(ed, inner.element) || !offset.is_multiple_of(size) {
        return None;
    }
    let first = (offset / size) as u32;
    Some(first..first + inner.lanes)
}

/// The type to move `size` bytes of `whole` as: whole lanes if they are that, and otherwise an integer.
pub fn part_type(ed: &Editor<'_>, whole: Type, offset: u64, size: u64) -> Type {
    let types = &ed.module.types;
    let Some(vector) = types.as_vector(whole) else { return int_of_bytes(size) };
    let lane = types.store_size(vector.element);
    if !fills_its_bytes(ed, vector.element) || !offset.is_multiple_of(lane) || !size.is_multiple_of(lane) {
        return int_of_bytes(size);
    }
    if size == lane { vector.element } else { types.vector((size / lane) as u32, vector.element) }
}

fn shuffle(ed: &mut Editor<'_>, next: InstId, [left, right]: [Value; 2], lanes: impl Iterator<Item = u32>) -> Value {
    let module = ed.module;
    let lanes: Vec<_> = lanes.map(|lane| module.int(Type::I32, lane.into())).collect();
    let vector_of = |element| module.types.vector(lanes.len() as u32, element);
    let (ty, mask) = (vector_of(module.types.scalar(ed.ty(left))), module.aggregate(vector_of(Type::I32), &lanes));
    ed.before(next).op(Op::ShuffleVector, ty, &[left, right, mask])
}

/// How many bits above the lowest a part stands.
fn shift(ed: &Editor<'_>, whole: Type, offset: u64, part: Type) -> u32 {
    let types = &ed.module.types;
    let above = types.store_size(whole) - types.store_size(part) - offset;
    8 * (if types.data_layout().big_endian { above } else { offset }) as u32
}

/// What a load of type `part` gives, `offset` bytes into `whole`.
pub fn extract(ed: &mut Editor<'_>, next: InstId, whole: Value, offset: u64, part: Type) -> Value {
    let (ty, types) = (ed.ty(whole), &ed.module.types);
    if types.store_size(ty) == types.store_size(part) {
        return convert(ed, next, whole, part);
    }
    if let Some((vector, index)) = as_lane(ed, ty, offset, part) {
        let lanes = convert(ed, next, whole, vector);
        return ed.before(next).op(Op::ExtractElement, part, &[lanes, index]);
    }
    if let Some(lanes) = as_lanes(ed, ty, offset, part) {
        return shuffle(ed, next, [whole, ed.module.poison(ty)], lanes);
    }
    let whole = if ty.is_vector() { frozen(ed, next, whole) } else { whole };
    let mut bits = to_bits(ed, next, whole);
    if let shift @ 1.. = shift(ed, ty, offset, part) {
        bits = ed.before(next).lshr_by(bits, shift);
    }
    from_bits(ed, next, bits, part)
}

/// `whole`, with `part`, which is smaller, stored `offset` bytes into it.
pub fn overwrite(ed: &mut Editor<'_>, next: InstId, whole: Value, offset: u64, part: Value) -> Value {
    let (ty, part_ty) = (ed.ty(whole), ed.ty(part));
    if let (Some(vector), Some(run)) = (ed.module.types.as_vector(ty), as_lanes(ed, ty, offset, part_ty)) {
        let lanes = 0..vector.lanes;
        let repeated = lanes.clone().map(|lane| lane % run.len() as u32);
        let widened = shuffle(ed, next, [part, ed.module.poison(part_ty)], repeated);
        let blended = lanes.map(|lane| if run.contains(&lane) { vector.lanes + lane - run.start } else { lane });
        return shuffle(ed, next, [whole, widened], blended);
    }
    let Some((vector, index)) = as_lane(ed, ty, offset, part_ty) else {
        let [whole, part] = [whole, part].map(|value| frozen(ed, next, value));
        return insert(ed, next, whole, offset, part);
    };
    let whole = kept_apart(ed, next, whole, 0, vector);
    let lanes = convert(ed, next, whole, vector);
    let lanes = ed.before(next).op(Op::InsertElement, vector, &[lanes, part, index]);
    let lanes = kept_apart(ed, next, lanes, 0, ty);
    convert(ed, next, lanes, ty)
}

/// `whole`, with `part` in place of the bytes from `offset` on. It is all poison if either has any.
pub fn insert(ed: &mut Editor<'_>, next: InstId, whole: Value, offset: u64, part: Value) -> Value {
    let (ty, part_ty, module) = (ed.ty(whole), ed.ty(part), ed.module);
    let [width, part_width] = [ty, part_ty].map(|ty| 8 * module.types.store_size(ty) as u32);
    if width == part_width {
        return convert(ed, next, part, ty);
    }
    let (wide, shift) = (Type::int(width), shift(ed, ty, offset, part_ty));
    let bits = to_bits(ed, next, part);
    let mut bits = ed.before(next).zext(bits, wide);
    if shift > 0 {
        bits = ed.before(next).emit(Op::Shl, Flags::NUW, wide, &[bits, module.int(wide, shift.into())]);
    }
    if !module.is_zero(whole) {
        let old = to_bits(ed, next, whole);
        let kept = ed.before(next).and(old, module.ap_int(ApInt::low_bits(width, part_width).shl(shift).not()));
        bits = ed.before(next).emit(Op::Or, Flags::DISJOINT, wide, &[kept, bits]);
    }
    from_bits(ed, next, bits, ty)
}

/// The value of type `ty` whose every byte is `byte`.
pub fn repeat(ed: &mut Editor<'_>, next: InstId, byte: Value, ty: Type) -> Value {
    let size = ed.module.types.store_size(ty);
    if ed.module.is_zero(byte) {
        return ed.module.zero(ty);
    }
    let b = ed.before(next);
    let mut bits = b.zext(byte, int_of_bytes(size));
    if size > 1 {
        bits = b.mul(bits, b.pattern(bits, |width| ApInt::from_le_bytes(width, &vec![1; size as usize])));
    }
    from_bits(ed, next, bits, ty)
}
