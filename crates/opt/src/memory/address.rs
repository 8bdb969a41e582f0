//! What a pointer points into. Every walk is capped.

use ir::fold::gep_offset;
use ir::{Align, AttrKind, Constant, Id, InstId, MdKind, Op, Type, Value};

use super::slot_type;
use crate::Editor;

const MAX_STEPS: usize = 12;

/// The constant that a scalar `getelementptr` adds to its base.
#[inline]
pub fn constant_step(ed: &Editor<'_>, id: InstId) -> Option<i64> {
    match (ed[id].op, ed.operands(id)) {
        (Op::Gep(Type::I8), &[_, index]) if ed[id].ty == Type::PTR => ed.module.as_i64(index),
        (Op::Gep(source), [_, indices @ ..]) if indices.iter().all(|index| index.is_constant()) => {
            gep_offset(ed.module, source, indices, ed[id].ty.address_space()?)
        }
        _ => None,
    }
}

/// A pointer as a base plus a constant.
#[inline]
pub fn split_offset(ed: &Editor<'_>, mut pointer: Value) -> (Value, i64) {
    let mut offset = 0i64;
    for _ in 0..MAX_STEPS {
        let Some(id) = pointer.as_local() else {
            let (base, step) = ed.folder().object_address(pointer);
            (pointer, offset) = (base, offset.wrapping_add(step));
            break;
        };
        let Some(step) = constant_step(ed, id) else { break };
        (pointer, offset) = (ed.gep_base(id), offset.wrapping_add(step));
    }
    (pointer, wrapped_offset(ed, pointer, offset))
}

/// An offset as a pointer's index width has it, so that one address has one offset.
#[inline]
pub fn wrapped_offset(ed: &Editor<'_>, pointer: Value, offset: i64) -> i64 {
    if i16::try_from(offset).is_ok() {
        return offset;
    }
    let spare = 64u32.saturating_sub(ed.offset_type(pointer).int_width().unwrap_or(64));
    offset << spare >> spare
}

/// The pointer that another is based on, through any indexing.
#[inline]
pub fn object_of(ed: &Editor<'_>, mut pointer: Value) -> Value {
    for _ in 0..MAX_STEPS {
        match ed.def(pointer) {
            Some((id, Op::Gep(_))) => pointer = ed.gep_base(id),
            None if matches!(ed.module.constant(pointer), Some(Constant::Expr(_))) => {
                return ed.folder().object_address(pointer).0;
            }
            _ => break,
        }
    }
    pointer
}

/// Whether these bytes may be read anywhere that the pointer is defined.
pub fn is_dereferenceable(ed: &Editor<'_>, pointer: Value, size: u64, align: Align) -> bool {
    let (base, offset) = split_offset(ed, pointer);
    let (Ok(offset), Some((extent, base_align))) = (u64::try_from(offset), extent(ed, base)) else { return false };
    offset.saturating_add(size) <= extent && base_align.at_offset(offset) >= align
}

/// How many bytes are sure to exist from `base` on, and how it is aligned.
pub fn extent(ed: &Editor<'_>, base: Value) -> Option<(u64, Align)> {
    let (module, types) = (ed.module, &ed.module.types);
    match ed.def(base) {
        Some((id, Op::Alloca(_, align, _))) => Some((types.size_of(slot_type(ed, id)?), align)),
        Some((id, Op::Param)) => {
            let attrs = module.attrs.param(ed.own_attrs(), id.index());
            let copied = || attrs.ty(AttrKind::ByVal).or(attrs.ty(AttrKind::StructRet)).map(|ty| types.store_size(ty));
            let align = attrs.int(AttrKind::Align).and_then(Align::from_bytes).unwrap_or_default();
            Some((attrs.int(AttrKind::Dereferenceable).or_else(copied)?, align))
        }
        Some((id, Op::Load(_))) => {
            let metadata = &module.metadata;
            let number =
                |kind| module.as_u64(metadata.value(metadata.node(ed.notes.attachment(id, kind)?)?.operand(0)?)?);
            Some((
                number(MdKind::DEREFERENCEABLE)?,
                number(MdKind::ALIGN).and_then(Align::from_bytes).unwrap_or_default(),
            ))
        }
        Some(_) => None,
        None => {
            let global = module.global(base.as_global()?);
            Some((ed.folder().size_of_global(base)?, global.align.unwrap_or_default()))
        }
    }
}
