//! The fields of nodes of debug info.

use context::Context;
use ir::MdKind;
use ir::metadata::dwarf::tag;
use ir::metadata::{Field, Key, Md, NodeKind};

use super::Maybe;
use crate::core::with_length;
use crate::prelude::*;

/// A field that a node does not have is absent.
fn field(cx: &Context, id: Maybe, key: Key) -> Field {
    id.and_then(|id| cx.nodes.node(id)).map_or(Field::Absent, |node| node.field(key))
}

fn reference(cx: &Context, id: Maybe, key: Key) -> Maybe {
    field(cx, id, key).id().map(|id| cx.nodes.current(id))
}

fn number(cx: &Context, id: Maybe, key: Key) -> u64 {
    field(cx, id, key).int().unwrap_or(0)
}

fn text(cx: Cx, id: Maybe, key: Key) -> Result<(Lent, usize)> {
    match reference(cx, id, key) {
        Some(string) => cx.lend(string, |cx| Ok(cx.nodes.string(string).unwrap_or_default())),
        None => Ok((c"".as_ptr(), 0)),
    }
}

fn file_of(cx: &Context, id: Maybe) -> Maybe {
    match cx.nodes.node(id?)?.kind {
        NodeKind::File => id,
        NodeKind::Location => file_of(cx, reference(cx, id, Key::scope)),
        _ => reference(cx, id, Key::file),
    }
}

/// An instruction's location, a function's subprogram, or a global's variable.
pub fn described_by(cx: &Context, value: Value) -> Maybe {
    let Some(global) = value.as_global() else { return cx.insts[value.as_local()?].location };
    let attached =
        cx.store.global(global).attachments.iter().find(|own| own.0 == MdKind::DBG).map(|own| cx.nodes.current(own.1));
    reference(cx, attached, Key::var).or(attached)
}

/// In the order of their numbers, which follow those of strings and of values.
#[rustfmt::skip]
const KINDS: [NodeKind; 34] = {
    use NodeKind::*;
    [
        Tuple, Location, Expression, GlobalVariableExpression, Generic, Subrange, Enumerator, BasicType, DerivedType,
        CompositeType, SubroutineType, File, CompileUnit, Subprogram, LexicalBlock, LexicalBlockFile, Namespace, Module,
        TemplateTypeParameter, TemplateValueParameter, GlobalVariable, LocalVariable, Label, ObjCProperty, ImportedEntity, Macro,
        MacroFile, CommonBlock, StringType, GenericSubrange, ArgList, AssignId, SubrangeType, FixedPointType,
    ]
};
const FIRST_NODE_KIND: u32 = 4;

macro_rules! getters {
    ($($get:ident -> $ty:ty { $($name:ident: $key:ident,)* })*) => {$($(
        in_context!(
            fn $name(cx: Cx, id: MdId) -> $ty {
                $get(cx, Some(id), Key::$key) as $ty
            }
        );
    )*)*};
}

getters! {
    number -> u32 {
        LLVMDILocationGetLine: line,
        LLVMDILocationGetColumn: column,
        LLVMDITypeGetAlignInBits: align,
        LLVMDITypeGetLine: line,
        LLVMDITypeGetFlags: flags,
        LLVMDIVariableGetLine: line,
        LLVMDISubprogramGetLine: line,
    }
    number -> u64 {
        LLVMDITypeGetSizeInBits: size,
        LLVMDITypeGetOffsetInBits: offset,
    }
    reference -> Maybe {
        LLVMDILocationGetScope: scope,
        LLVMDILocationGetInlinedAt: inlinedAt,
        LLVMDIGlobalVariableExpressionGetVariable: var,
        LLVMDIGlobalVariableExpressionGetExpression: expr,
        LLVMDIVariableGetFile: file,
        LLVMDIVariableGetScope: scope,
    }
}

in_context!(
    fn LLVMDIScopeGetFile(cx: Cx, scope: MdId) -> Maybe {
        file_of(cx, Some(scope))
    }

    fn LLVMDIFileGetDirectory(cx: Cx, file: MdId, length: Out<u32>) -> Lent {
        with_length(text(cx, Some(file), Key::directory)?, &length)
    }

    fn LLVMDIFileGetFilename(cx: Cx, file: MdId, length: Out<u32>) -> Lent {
        with_length(text(cx, Some(file), Key::filename)?, &length)
    }

    fn LLVMDIFileGetSource(cx: Cx, file: MdId, length: Out<u32>) -> Lent {
        with_length(text(cx, Some(file), Key::source)?, &length)
    }

    fn LLVMDITypeGetName(cx: Cx, ty: MdId, length: Out<usize>) -> Lent {
        with_length(text(cx, Some(ty), Key::name)?, &length)
    }

    fn LLVMGetDebugLocDirectory(cx: Cx, value: Value, length: Out<u32>) -> Lent {
        with_length(text(cx, file_of(cx, described_by(cx, value)), Key::directory)?, &length)
    }

    fn LLVMGetDebugLocFilename(cx: Cx, value: Value, length: Out<u32>) -> Lent {
        with_length(text(cx, file_of(cx, described_by(cx, value)), Key::filename)?, &length)
    }

    fn LLVMGetDebugLocLine(cx: Cx, value: Value) -> u32 {
        number(cx, described_by(cx, value), Key::line) as u32
    }

    fn LLVMGetDebugLocColumn(cx: Cx, value: Value) -> u32 {
        number(cx, described_by(cx, value), Key::column) as u32
    }

    fn LLVMGetMetadataKind(cx: Cx, id: MdId) -> u32 {
        match cx.nodes.get(id) {
            Md::String(_) => 0,
            Md::Value(value) if !value.is_constant() => 2,
            Md::Value(_) | Md::Integer(_) => 1,
            Md::Node(node) => FIRST_NODE_KIND + KINDS.iter().take_while(|&&kind| kind != node.kind).count() as u32,
        }
    }

    fn LLVMGetDINodeTag(cx: Cx, id: MdId) -> u16 {
        let node = cx.nodes.node(id).ok_or_else(|| Misuse::new("it needs a node of debug info"))?;
        node.field(Key::tag).int().map_or_else(|| tag::implied_by(node.kind), |tag| tag as u32) as u16
    }
);
