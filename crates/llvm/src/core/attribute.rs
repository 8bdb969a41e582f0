//! Attributes, of functions and of calls. The number of a kind is its code in bitcode.

use context::Context;
use ir::attribute::{AttrPayload, AttrSlot};
use ir::{ApInt, AttrKind, AttrSet, AttrSetId, Attribute};

use super::function::place_of_param;
use super::numbers::alignment;
use super::with_length;
use crate::prelude::*;

fn kind(number: u32, payloads: &[AttrPayload]) -> Result<AttrKind> {
    let kind = AttrKind::from_code(number.into());
    let kind = kind
        .ok_or_else(|| Misuse::new(format_args!("{number} is no number that LLVMGetEnumAttributeKindForName gives")))?;
    require!(payloads.contains(&kind.payload()), "`{}` is another sort of attribute", kind.name());
    Ok(kind)
}

fn handle(cx: &Context, attribute: Attribute) -> AttrSetId {
    cx.store.attrs.add_set(AttrSet::from_iter([attribute]))
}

fn attribute(cx: &Context, handle: AttrSetId) -> Result<&Attribute> {
    cx.store
        .attrs
        .set(handle)
        .iter()
        .next()
        .ok_or_else(|| Misuse::new("it needs an attribute, and was given something else"))
}

fn as_string(cx: &Context, handle: AttrSetId) -> Result<[&[u8]; 2]> {
    let Attribute::String(key, value) = attribute(cx, handle)? else {
        return Err(Misuse::new("it needs a string attribute"));
    };
    Ok([key, value])
}

fn slot(index: u32) -> AttrSlot {
    match index {
        u32::MAX => AttrSlot::Function,
        0 => AttrSlot::Result,
        _ => AttrSlot::Param(index as usize - 1),
    }
}

fn set(cx: &Context, owner: Value, index: u32) -> Result<&AttrSet> {
    Ok(cx.store.attrs.set(cx.store.attrs.list(cx.attributes(owner)?).get(slot(index))))
}

fn align(cx: Cx, owner: Value, slot: AttrSlot, bytes: u32) -> Result<()> {
    let attribute = Attribute::Int(AttrKind::Align, alignment(bytes)?.bytes());
    cx.edit_attributes(owner, slot, |set| set.insert(attribute))
}

macro_rules! of_owner {
    ($($add:ident $count:ident $all:ident $get:ident $get_string:ident $remove:ident $remove_string:ident,)*) => {$(
        in_context!(
            fn $add(cx: Cx, owner: Value, index: u32, added: AttrSetId) {
                let added = attribute(cx, added)?.clone();
                cx.edit_attributes(owner, slot(index), |set| set.insert(added))?;
            }

            fn $count(cx: Cx, owner: Value, index: u32) -> u32 {
                set(cx, owner, index)?.iter().len() as u32
            }

            fn $all(cx: Cx, owner: Value, index: u32, all: Out<AttrSetId>) {
                all.fill(set(cx, owner, index)?.iter().map(|attribute| handle(cx, attribute.clone())));
            }

            fn $get(cx: Cx, owner: Value, index: u32, kind: u32) -> Option<AttrSetId> {
                let set = set(cx, owner, index)?;
                AttrKind::from_code(kind.into()).and_then(|kind| set.get(kind)).map(|found| handle(cx, found.clone()))
            }

            fn $get_string(cx: Cx, owner: Value, index: u32, key: Chars, length: u32) -> Option<AttrSetId> {
                let has_key = |attribute: &&Attribute| matches!(attribute, Attribute::String(own, _) if own == key.of(length as usize));
                set(cx, owner, index)?.iter().find(has_key).map(|found| handle(cx, found.clone()))
            }

            fn $remove(cx: Cx, owner: Value, index: u32, kind: u32) {
                if let Some(kind) = AttrKind::from_code(kind.into()) {
                    cx.edit_attributes(owner, slot(index), |set| set.remove(kind))?;
                }
            }

            fn $remove_string(cx: Cx, owner: Value, index: u32, key: Chars, length: u32) {
                cx.edit_attributes(owner, slot(index), |set| set.remove_string(key.of(length as usize)))?;
            }
        );
    )*};
}

of_owner! {
    LLVMAddAttributeAtIndex LLVMGetAttributeCountAtIndex LLVMGetAttributesAtIndex LLVMGetEnumAttributeAtIndex
        LLVMGetStringAttributeAtIndex LLVMRemoveEnumAttributeAtIndex LLVMRemoveStringAttributeAtIndex,
    LLVMAddCallSiteAttribute LLVMGetCallSiteAttributeCount LLVMGetCallSiteAttributes LLVMGetCallSiteEnumAttribute
        LLVMGetCallSiteStringAttribute LLVMRemoveCallSiteEnumAttribute LLVMRemoveCallSiteStringAttribute,
}

standalone!(
    fn LLVMGetEnumAttributeKindForName(name: Chars, length: usize) -> u32 {
        AttrKind::from_name(name.of(length)).map_or(0, |kind| kind as u32)
    }

    fn LLVMGetLastEnumAttributeKind() -> u32 {
        (0..u128::BITS).rfind(|&number| AttrKind::from_code(number.into()).is_some()).unwrap_or(0)
    }
);

in_context!(
    fn LLVMCreateEnumAttribute(cx: Cx, _context: ContextRef, number: u32, value: u64) -> AttrSetId {
        let kind = kind(number, &[AttrPayload::None, AttrPayload::Int])?;
        let is_alignment = matches!(kind, AttrKind::Align | AttrKind::AlignStack);
        require!(
            !is_alignment || ir::Align::from_bytes(value).is_some(),
            "an alignment of {value} is not a power of two"
        );
        handle(cx, if kind.payload() == AttrPayload::Int { Attribute::Int(kind, value) } else { Attribute::Enum(kind) })
    }

    fn LLVMCreateTypeAttribute(cx: Cx, _context: ContextRef, number: u32, ty: Type) -> AttrSetId {
        handle(cx, Attribute::Type(kind(number, &[AttrPayload::Type])?, ty))
    }

    fn LLVMCreateConstantRangeAttribute(
        cx: Cx,
        _context: ContextRef,
        number: u32,
        width: u32,
        lower: Array<u64>,
        upper: Array<u64>,
    ) -> AttrSetId {
        kind(number, &[AttrPayload::Range])?;
        Context::int_type(width)?;
        let bound = |words: &Array<u64>| Ok(ApInt::from_words(width, &words.to_vec(width.div_ceil(64))?));
        handle(cx, Attribute::Range(bound(&lower)?, bound(&upper)?))
    }

    fn LLVMCreateStringAttribute(
        cx: Cx,
        _context: ContextRef,
        key: Chars,
        key_length: u32,
        value: Chars,
        value_length: u32,
    ) -> AttrSetId {
        handle(cx, Attribute::String(key.of(key_length as usize).into(), value.of(value_length as usize).into()))
    }

    fn LLVMGetEnumAttributeKind(cx: Cx, handle: AttrSetId) -> u32 {
        attribute(cx, handle)?.kind().ok_or_else(|| Misuse::new("a string attribute has no number"))? as u32
    }

    fn LLVMGetEnumAttributeValue(cx: Cx, handle: AttrSetId) -> u64 {
        match *attribute(cx, handle)? {
            Attribute::Enum(_) => 0,
            Attribute::Int(_, value) => value,
            _ => return Err(Misuse::new("the attribute holds no number")),
        }
    }

    fn LLVMGetTypeAttributeValue(cx: Cx, handle: AttrSetId) -> Type {
        let &Attribute::Type(_, ty) = attribute(cx, handle)? else {
            return Err(Misuse::new("the attribute holds no type"));
        };
        ty
    }

    fn LLVMGetStringAttributeKind(cx: Cx, handle: AttrSetId, length: Out<u32>) -> Lent {
        with_length(cx.lend(handle, |cx| Ok(as_string(cx, handle)?[0]))?, &length)
    }

    fn LLVMGetStringAttributeValue(cx: Cx, handle: AttrSetId, length: Out<u32>) -> Lent {
        with_length(cx.lend(handle, |cx| Ok(as_string(cx, handle)?[1]))?, &length)
    }

    fn LLVMIsEnumAttribute(cx: Cx, handle: AttrSetId) -> bool {
        matches!(attribute(cx, handle)?, Attribute::Enum(_) | Attribute::Int(..))
    }

    fn LLVMIsStringAttribute(cx: Cx, handle: AttrSetId) -> bool {
        matches!(attribute(cx, handle)?, Attribute::String(..))
    }

    fn LLVMIsTypeAttribute(cx: Cx, handle: AttrSetId) -> bool {
        matches!(attribute(cx, handle)?, Attribute::Type(..))
    }

    fn LLVMAddTargetDependentFunctionAttr(cx: Cx, function: Value, key: Text, value: Text) {
        cx.edit_attributes(function, AttrSlot::Function, |set| {
            set.insert(Attribute::String(key[..].into(), value[..].into()))
        })?;
    }

    fn LLVMSetParamAlignment(cx: Cx, param: Value, bytes: u32) {
        let (function, position) = place_of_param(cx, param)?;
        align(cx, function.into(), AttrSlot::Param(position), bytes)?;
    }

    fn LLVMSetInstrParamAlignment(cx: Cx, call: Value, index: u32, bytes: u32) {
        align(cx, call, slot(index), bytes)?;
    }
);
