//! Modules: their names, their target, their assembly, their flags and their named metadata.

use context::NamedListId;
use ir::DataLayout;
use ir::metadata::FlagBehaviour;

use super::metadata::{as_value, node_of};
use super::{nth, with_length};
use crate::boundary::{Boxed, Coded};
use crate::prelude::*;

/// Each flag's key has a zero after it.
struct Flags(Vec<(FlagBehaviour, Vec<u8>, Elsewhere<MdId>)>);

impl Boxed for Flags {
    const WHAT: &str = "list of flags";
}

in_context!(
    fn LLVMModuleCreateWithName(cx: Cx, name: Text) -> ModuleId {
        cx.add_module(&name)
    }

    fn LLVMModuleCreateWithNameInContext(cx: Cx, name: Text, _context: ContextRef) -> ModuleId {
        cx.add_module(&name)
    }

    fn LLVMDisposeModule(cx: Cx, module: Option<ModuleId>) {
        if let Some(module) = module {
            cx.erase_module(module);
        }
    }

    fn LLVMGetModuleContext(cx: Cx, _module: ModuleId) -> ContextRef {
        cx.number
    }

    fn LLVMGetModuleIdentifier(cx: Cx, module: ModuleId, length: Out<usize>) -> Lent {
        with_length(cx.lend(module, |cx| Ok(&cx.modules[module].name))?, &length)
    }

    fn LLVMSetModuleIdentifier(cx: Cx, module: ModuleId, name: Chars, length: usize) {
        cx.modules[module].name = name.of(length).into();
    }

    fn LLVMGetSourceFileName(cx: Cx, module: ModuleId, length: Out<usize>) -> Lent {
        with_length(cx.lend(module, |cx| Ok(&cx.modules[module].source_filename))?, &length)
    }

    fn LLVMSetSourceFileName(cx: Cx, module: ModuleId, name: Chars, length: usize) {
        cx.modules[module].source_filename = name.of(length).into();
    }

    fn LLVMGetDataLayoutStr(cx: Cx, module: ModuleId) -> Lent {
        cx.lend(module, |cx| Ok(&cx.modules[module].layout.text))?.0
    }

    fn LLVMGetDataLayout(cx: Cx, module: ModuleId) -> Lent {
        cx.lend(module, |cx| Ok(&cx.modules[module].layout.text))?.0
    }

    fn LLVMSetDataLayout(cx: Cx, module: ModuleId, text: Text) {
        *cx.modules[module].layout = DataLayout::parse(&text).map_err(Misuse)?;
    }

    fn LLVMGetTarget(cx: Cx, module: ModuleId) -> Lent {
        cx.lend(module, |cx| Ok(&cx.modules[module].triple))?.0
    }

    fn LLVMSetTarget(cx: Cx, module: ModuleId, triple: Text) {
        cx.modules[module].triple = triple.to_vec().into();
    }

    fn LLVMGetModuleInlineAsm(cx: Cx, module: ModuleId, length: Out<usize>) -> Lent {
        with_length(cx.lend(module, |cx| Ok(&cx.modules[module].assembly))?, &length)
    }

    fn LLVMSetModuleInlineAsm(cx: Cx, module: ModuleId, text: Text) {
        cx.modules[module].assembly.clear();
        cx.modules[module].append_assembly(&text);
    }

    fn LLVMSetModuleInlineAsm2(cx: Cx, module: ModuleId, text: Chars, length: usize) {
        cx.modules[module].assembly.clear();
        cx.modules[module].append_assembly(text.of(length));
    }

    fn LLVMAppendModuleInlineAsm(cx: Cx, module: ModuleId, text: Chars, length: usize) {
        cx.modules[module].append_assembly(text.of(length));
    }

    fn LLVMAddModuleFlag(
        cx: Cx,
        module: ModuleId,
        behaviour: Coded<FlagBehaviour>,
        key: Chars,
        length: usize,
        value: MdId,
    ) {
        cx.add_flag(module, behaviour.0, key.of(length), value);
    }

    fn LLVMGetModuleFlag(cx: Cx, module: ModuleId, key: Chars, length: usize) -> Option<MdId> {
        cx.flag(module, key.of(length))
    }

    fn LLVMCopyModuleFlagsMetadata(cx: Cx, module: ModuleId, count: Out<usize>) -> Box<Flags> {
        let flags = Vec::from_iter(
            cx.flags(module)
                .map(|(behaviour, key, value)| (behaviour, [key, &b"\0"[..]].concat(), Elsewhere::new(cx, value))),
        );
        count.set(flags.len());
        Box::new(Flags(flags))
    }

    fn LLVMGetFirstNamedMetadata(cx: Cx, module: ModuleId) -> Option<NamedListId> {
        cx.modules[module].named_lists().first
    }

    fn LLVMGetLastNamedMetadata(cx: Cx, module: ModuleId) -> Option<NamedListId> {
        cx.modules[module].named_lists().last
    }

    fn LLVMGetNextNamedMetadata(cx: Cx, list: NamedListId) -> Option<NamedListId> {
        cx.named_lists.next(list)
    }

    fn LLVMGetPreviousNamedMetadata(cx: Cx, list: NamedListId) -> Option<NamedListId> {
        cx.named_lists.previous(list)
    }

    fn LLVMGetNamedMetadata(cx: Cx, module: ModuleId, name: Chars, length: usize) -> Option<NamedListId> {
        cx.find_named_list(module, name.of(length))
    }

    fn LLVMGetOrInsertNamedMetadata(cx: Cx, module: ModuleId, name: Chars, length: usize) -> NamedListId {
        cx.named_list(module, name.of(length))
    }

    fn LLVMGetNamedMetadataName(cx: Cx, list: NamedListId, length: Out<usize>) -> Lent {
        with_length(cx.lend(list, |cx| Ok(&cx.named_lists[list].name))?, &length)
    }

    fn LLVMGetNamedMetadataNumOperands(cx: Cx, module: ModuleId, name: Text) -> u32 {
        cx.named_operands(module, &name).len() as u32
    }

    fn LLVMGetNamedMetadataOperands(cx: Cx, module: ModuleId, name: Text, operands: Out<Value>) {
        operands.fill(cx.named_operands(module, &name).iter().map(|&node| as_value(cx, node)));
    }

    fn LLVMAddNamedMetadataOperand(cx: Cx, module: ModuleId, name: Text, operand: Option<Value>) {
        let (list, node) = (cx.named_list(module, &name), operand.map(|operand| node_of(cx, operand)).transpose()?);
        cx.named_lists[list].operands.extend(node);
    }
);

standalone!(
    fn LLVMDisposeModuleFlagsMetadata(flags: Option<Box<Flags>>) {
        drop(flags);
    }

    fn LLVMModuleFlagEntriesGetFlagBehavior(flags: &'static Flags, index: u32) -> Coded<FlagBehaviour> {
        Coded(nth(flags.0.iter(), index)?.0)
    }

    fn LLVMModuleFlagEntriesGetKey(flags: &'static Flags, index: u32, length: Out<usize>) -> Lent {
        let (_, key, _) = nth(flags.0.iter(), index)?;
        with_length((key.as_ptr().cast(), key.len() - 1), &length)
    }

    fn LLVMModuleFlagEntriesGetMetadata(flags: &'static Flags, index: u32) -> Elsewhere<MdId> {
        nth(flags.0.iter(), index)?.2
    }
);
