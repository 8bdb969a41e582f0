//! Data layouts, and what they say of types.

use ir::{Align, DataLayout, Layout};

use crate::boundary::Boxed;
use crate::core::nth;
use crate::prelude::*;

impl Boxed for DataLayout {
    const WHAT: &str = "data layout";
}

type Rules = &'static DataLayout;

fn layout(cx: Cx, rules: Rules, ty: Type) -> Result<Layout> {
    let (types, copy) = cx.measured(rules, ty)?;
    let layout = types
        .layout(copy)
        .ok_or_else(|| Misuse::new(format_args!("a type nests past the limit of {}", ir::MAX_NESTING)))?;
    Ok(layout)
}

fn bits(cx: Cx, rules: Rules, ty: Type) -> Result<u64> {
    let (types, copy) = cx.measured(rules, ty)?;
    Ok(types.bits(copy).unwrap_or_else(|| types.size_of(copy).saturating_mul(8)))
}

fn offsets<'c>(cx: Cx<'c>, rules: Rules, ty: Type) -> Result<&'c [u64]> {
    require!(ty.is_struct(), "it needs a struct, and was given {}", cx.spell(ty));
    let (types, copy) = cx.measured(rules, ty)?;
    Ok(types.field_offsets(copy))
}

fn word(rules: Rules, address_space: u32) -> Type {
    Type::int(rules.pointer(address_space).bits)
}

standalone!(
    fn LLVMCreateTargetData(text: Text) -> Box<DataLayout> {
        Box::new(DataLayout::parse(&text).map_err(Misuse)?)
    }

    fn LLVMDisposeTargetData(rules: Option<Box<DataLayout>>) {
        drop(rules);
    }

    fn LLVMCopyStringRepOfTargetData(rules: Rules) -> Message {
        Message(rules.text.to_vec())
    }

    fn LLVMByteOrder(rules: Rules) -> u32 {
        (!rules.big_endian).into()
    }

    fn LLVMPointerSize(rules: Rules) -> u32 {
        rules.pointer(0).bits.div_ceil(8)
    }

    fn LLVMPointerSizeForAS(rules: Rules, address_space: u32) -> u32 {
        rules.pointer(address_space).bits.div_ceil(8)
    }
);

in_context!(
    fn LLVMGetModuleDataLayout(cx: Cx, module: ModuleId) -> *const DataLayout {
        &raw const *cx.modules[module].layout
    }

    fn LLVMSetModuleDataLayout(cx: Cx, module: ModuleId, rules: Rules) {
        let copy = rules.clone();
        *cx.modules[module].layout = copy;
    }

    fn LLVMIntPtrType(_cx: Cx, rules: Rules) -> Type {
        word(rules, 0)
    }

    fn LLVMIntPtrTypeForAS(_cx: Cx, rules: Rules, address_space: u32) -> Type {
        word(rules, address_space)
    }

    fn LLVMIntPtrTypeInContext(_cx: Cx, _context: ContextRef, rules: Rules) -> Type {
        word(rules, 0)
    }

    fn LLVMIntPtrTypeForASInContext(_cx: Cx, _context: ContextRef, rules: Rules, address_space: u32) -> Type {
        word(rules, address_space)
    }

    fn LLVMSizeOfTypeInBits(cx: Cx, rules: Rules, ty: Type) -> u64 {
        bits(cx, rules, ty)?
    }

    fn LLVMStoreSizeOfType(cx: Cx, rules: Rules, ty: Type) -> u64 {
        bits(cx, rules, ty)?.div_ceil(8)
    }

    fn LLVMABISizeOfType(cx: Cx, rules: Rules, ty: Type) -> u64 {
        layout(cx, rules, ty)?.size
    }

    fn LLVMABIAlignmentOfType(cx: Cx, rules: Rules, ty: Type) -> u32 {
        layout(cx, rules, ty)?.align.bytes() as u32
    }

    fn LLVMCallFrameAlignmentOfType(cx: Cx, rules: Rules, ty: Type) -> u32 {
        layout(cx, rules, ty)?.align.bytes() as u32
    }

    fn LLVMPreferredAlignmentOfType(cx: Cx, rules: Rules, ty: Type) -> u32 {
        layout(cx, rules, ty)?.preferred.bytes() as u32
    }

    fn LLVMPreferredAlignmentOfGlobal(cx: Cx, rules: Rules, id: GlobalId) -> u32 {
        const VECTOR_BYTES: u64 = 16;
        let own = layout(cx, rules, cx.store.global(id).value_type)?;
        let global = cx.store.global(id);
        let align = match global.align {
            Some(stated) if global.section.is_some() => stated,
            Some(stated) => stated.max(own.align),
            None if own.size > VECTOR_BYTES && !global.is_declaration() => {
                own.preferred.max(Align::covering(VECTOR_BYTES))
            }
            None => own.preferred,
        };
        align.bytes() as u32
    }

    fn LLVMElementAtOffset(cx: Cx, rules: Rules, ty: Type, offset: u64) -> u32 {
        let after = offsets(cx, rules, ty)?.partition_point(|&start| start <= offset);
        after.checked_sub(1).ok_or_else(|| Misuse::new("the struct has no field"))? as u32
    }

    fn LLVMOffsetOfElement(cx: Cx, rules: Rules, ty: Type, index: u32) -> u64 {
        *nth(offsets(cx, rules, ty)?.iter(), index)?
    }
);
