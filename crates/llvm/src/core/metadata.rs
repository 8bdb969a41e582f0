//! Strings, tuples and wrapped values, and what they are attached to.

use context::Context;
use ir::metadata::{Field, Md, Node, NodeKind};
use ir::{Constant, MdKind};

use super::{not_a, nth, with_length};
use crate::boundary::Boxed;
use crate::prelude::*;

struct Attachments(Vec<(MdKind, Elsewhere<MdId>)>);

impl Boxed for Attachments {
    const WHAT: &str = "list of attachments";
}

pub fn metadata_of(cx: &Context, value: Value) -> Result<MdId> {
    if let Some(&Constant::Metadata(id)) = cx.store.constant(value) {
        Ok(cx.nodes.current(id))
    } else {
        Err(not_a(cx, value, "metadata"))
    }
}

/// A constant stands for the tuple that holds it alone.
pub fn node_of(cx: Cx, value: Value) -> Result<MdId> {
    let id = metadata_of(cx, value)?;
    match cx.nodes.get(id) {
        Md::Node(_) => Ok(id),
        Md::Value(_) => tuple(cx, &[Some(id)]),
        _ => Err(Misuse::new("it needs a node, and was given a string")),
    }
}

pub fn expect_node(cx: &Context, id: MdId) -> Result<MdId> {
    require!(cx.nodes.node(id).is_some(), "it needs a node, and was given other metadata");
    Ok(id)
}

pub fn tuple(cx: Cx, operands: &[Option<MdId>]) -> Result<MdId> {
    cx.expect_shareable(operands)?;
    Ok(cx.nodes.add(Md::Node(Node::tuple(operands.iter().copied()))))
}

/// As LLVM has it, a tuple that holds only a constant is that constant.
pub fn as_value(cx: &Context, id: MdId) -> Value {
    let only = cx
        .nodes
        .node(id)
        .filter(|node| node.kind == NodeKind::Tuple && node.fields.len() == 1)
        .and_then(|node| node.operand(0));
    cx.metadata_as_value(only.filter(|&only| cx.nodes.value(only).is_some()).unwrap_or(id))
}

/// A constant among them is given as itself.
pub fn operands_of_metadata(cx: &Context, id: MdId) -> impl Iterator<Item = Option<Value>> {
    let fields =
        cx.nodes.node(id).into_iter().flat_map(|node| node.fields.iter()).filter(|field| field.int().is_none());
    let operands =
        fields.map(|field| field.id().map(|operand| cx.nodes.value(operand).unwrap_or_else(|| as_value(cx, operand))));
    cx.nodes.value(id).map(Some).into_iter().chain(operands)
}

fn string(cx: Cx, text: &[u8]) -> MdId {
    cx.nodes.add(Md::String(text.into()))
}

/// A value of a function cannot be in a node, and stands for itself.
fn node_of_values(cx: Cx, values: &[Option<Value>]) -> Result<Value> {
    let operands = Vec::from_iter(values.iter().map(|value| value.map(|value| cx.wrap(value))));
    let id = match (values, &operands[..]) {
        ([Some(only)], &[Some(wrapped)]) if !only.is_constant() => wrapped,
        _ => tuple(cx, &operands)?,
    };
    Ok(as_value(cx, id))
}

fn kind(cx: &Context, number: u32) -> Result<MdKind> {
    let kind = cx.store.metadata.kind_numbered(number);
    kind.ok_or_else(|| Misuse::new(format_args!("{number} is no number that LLVMGetMDKindIDInContext has given")))
}

unsafe fn listed(cx: &Session, attachments: &[(MdKind, MdId)], count: &Out<usize>) -> Box<Attachments> {
    count.set(attachments.len());
    Box::new(Attachments(attachments.iter().map(|&(kind, node)| (kind, Elsewhere::new(cx, node))).collect()))
}

/// Takes away a global's attachments of one kind, unless it `keeps` them, and gives it another.
pub fn attach_to_global(cx: Cx, id: GlobalId, kind: MdKind, node: Option<MdId>, keeps: bool) -> Result<()> {
    node.map(|node| expect_node(cx, node)).transpose()?;
    let attachments = &mut cx.store.global_mut(id).attachments;
    attachments.retain(|own| keeps || own.0 != kind);
    attachments.extend(node.map(|node| (kind, node)));
    attachments.sort_by_key(|own| own.0.number());
    Ok(())
}

in_context!(
    fn LLVMMDStringInContext2(cx: Cx, _context: ContextRef, text: Chars, length: usize) -> MdId {
        string(cx, text.of(length))
    }

    fn LLVMMDStringInContext(cx: Cx, _context: ContextRef, text: Chars, length: u32) -> Value {
        let id = string(cx, text.of(length as usize));
        as_value(cx, id)
    }

    fn LLVMMDString(cx: Cx, text: Chars, length: u32) -> Value {
        let id = string(cx, text.of(length as usize));
        as_value(cx, id)
    }

    fn LLVMMDNodeInContext2(cx: Cx, _context: ContextRef, operands: Array<Option<MdId>>, count: usize) -> MdId {
        tuple(cx, &operands.read(cx, count)?)?
    }

    fn LLVMMDNodeInContext(cx: Cx, _context: ContextRef, values: Array<Option<Value>>, count: u32) -> Value {
        node_of_values(cx, &values.read(cx, count)?)?
    }

    fn LLVMMDNode(cx: Cx, values: Array<Option<Value>>, count: u32) -> Value {
        node_of_values(cx, &values.read(cx, count)?)?
    }

    fn LLVMMetadataAsValue(cx: Cx, _context: ContextRef, id: Option<MdId>) -> Value {
        let id = id.map_or_else(|| tuple(cx, &[]), Ok)?;
        as_value(cx, id)
    }

    fn LLVMValueAsMetadata(cx: Cx, value: Value) -> MdId {
        cx.wrap(value)
    }

    fn LLVMGetMDString(cx: Cx, value: Value, length: Out<u32>) -> Lent {
        let string = |cx: &Context| metadata_of(cx, value).ok().filter(|&id| cx.nodes.string(id).is_some());
        let lent = string(cx).map(|id| cx.lend(id, |cx| Ok(cx.nodes.string(id).unwrap_or_default()))).transpose()?;
        with_length(lent.unwrap_or((std::ptr::null(), 0)), &length)
    }

    fn LLVMGetMDNodeNumOperands(cx: Cx, value: Value) -> u32 {
        operands_of_metadata(cx, metadata_of(cx, value)?).count() as u32
    }

    fn LLVMGetMDNodeOperands(cx: Cx, value: Value, operands: Out<Option<Value>>) {
        operands.fill(operands_of_metadata(cx, metadata_of(cx, value)?));
    }

    fn LLVMReplaceMDNodeOperandWith(cx: Cx, value: Value, index: u32, replacement: Option<MdId>) {
        let id = metadata_of(cx, value)?;
        let tuple = cx
            .nodes
            .node(id)
            .filter(|node| node.kind == NodeKind::Tuple)
            .ok_or_else(|| Misuse::new("it needs a tuple"))?;
        let index = nth(0..tuple.fields.len(), index)?;
        cx.expect_shareable(&[replacement])?;
        cx.nodes.edit(id, |fields| fields[index] = Field::from(replacement));
    }

    fn LLVMTemporaryMDNode(cx: Cx, _context: ContextRef, operands: Array<Option<MdId>>, count: usize) -> MdId {
        let operands = operands.read(cx, count)?;
        cx.expect_shareable(&operands)?;
        cx.nodes.add_temporary(Node::tuple(operands))
    }

    fn LLVMMetadataReplaceAllUsesWith(cx: Cx, temporary: MdId, replacement: MdId) {
        cx.nodes.replace_temporary(temporary, replacement)?;
    }

    fn LLVMDisposeTemporaryMDNode(cx: Cx, temporary: MdId) {
        let nothing = tuple(cx, &[])?;
        cx.nodes.replace_temporary(temporary, nothing)?;
    }

    fn LLVMHasMetadata(cx: Cx, id: InstId) -> bool {
        cx.insts[id].location.is_some() || !cx.insts[id].attachments.is_empty()
    }

    fn LLVMGetMetadata(cx: Cx, id: InstId, number: u32) -> Option<Value> {
        let node = cx.store.metadata.kind_numbered(number).and_then(|kind| cx.insts[id].attachment(kind));
        node.map(|node| as_value(cx, node))
    }

    fn LLVMSetMetadata(cx: Cx, id: InstId, number: u32, value: Option<Value>) {
        let (kind, node) = (kind(cx, number)?, value.map(|value| node_of(cx, value)).transpose()?);
        cx.insts[id].attach(kind, node);
    }

    fn LLVMInstructionGetAllMetadataOtherThanDebugLoc(cx: Cx, id: InstId, count: Out<usize>) -> Box<Attachments> {
        listed(cx, &cx.insts[id].attachments, &count)
    }

    fn LLVMGlobalCopyAllMetadata(cx: Cx, id: GlobalId, count: Out<usize>) -> Box<Attachments> {
        listed(cx, &cx.store.global(id).attachments, &count)
    }

    fn LLVMGlobalSetMetadata(cx: Cx, id: GlobalId, number: u32, node: Option<MdId>) {
        attach_to_global(cx, id, kind(cx, number)?, node, false)?;
    }

    fn LLVMGlobalAddMetadata(cx: Cx, id: GlobalId, number: u32, node: MdId) {
        attach_to_global(cx, id, kind(cx, number)?, Some(node), true)?;
    }

    fn LLVMGlobalAddDebugInfo(cx: Cx, id: GlobalId, expression: MdId) {
        attach_to_global(cx, id, MdKind::DBG, Some(expression), true)?;
    }

    fn LLVMGlobalEraseMetadata(cx: Cx, id: GlobalId, number: u32) {
        cx.store.global_mut(id).attachments.retain(|own| own.0.number() != number);
    }

    fn LLVMGlobalClearMetadata(cx: Cx, id: GlobalId) {
        cx.store.global_mut(id).attachments.clear();
    }
);

standalone!(
    fn LLVMDisposeValueMetadataEntries(attachments: Option<Box<Attachments>>) {
        drop(attachments);
    }

    fn LLVMValueMetadataEntriesGetKind(attachments: &'static Attachments, index: u32) -> u32 {
        nth(attachments.0.iter(), index)?.0.number()
    }

    fn LLVMValueMetadataEntriesGetMetadata(attachments: &'static Attachments, index: u32) -> Elsewhere<MdId> {
        nth(attachments.0.iter(), index)?.1
    }
);
