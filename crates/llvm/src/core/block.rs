//! Blocks, and where instructions stand in them.

use context::Context;

use super::function::header;
use super::not_a;
use crate::prelude::*;

pub fn parent(cx: &Context, block: BlockId) -> Result<GlobalId> {
    cx.blocks[block].function().ok_or_else(|| not_a(cx, block, "a block that is in a function"))
}

fn add(cx: Cx, function: GlobalId, next: Option<BlockId>, name: &[u8]) -> Result<BlockId> {
    header(cx, function)?;
    let block = cx.create_block(name);
    cx.place_block(block, function, next);
    Ok(block)
}

pub fn move_after(cx: Cx, block: BlockId, previous: BlockId) -> Result<()> {
    let (function, next) = (parent(cx, previous)?, cx.blocks.next(previous));
    if block != previous {
        cx.place_block(block, function, next);
    }
    Ok(())
}

in_context!(
    fn LLVMBasicBlockAsValue(_cx: Cx, block: BlockId) -> Value {
        block.into()
    }

    fn LLVMValueIsBasicBlock(_cx: Cx, value: Value) -> bool {
        value.as_block().is_some()
    }

    fn LLVMValueAsBasicBlock(cx: Cx, value: Value) -> BlockId {
        value.as_block().ok_or_else(|| not_a(cx, value, "a block"))?
    }

    fn LLVMGetBasicBlockName(cx: Cx, block: BlockId) -> Lent {
        cx.lend(block, |cx| Ok(cx.name(block.into())))?.0
    }

    fn LLVMGetBasicBlockParent(cx: Cx, block: BlockId) -> Option<GlobalId> {
        cx.blocks[block].function()
    }

    fn LLVMGetBasicBlockTerminator(cx: Cx, block: BlockId) -> Option<InstId> {
        cx.terminator(block)
    }

    fn LLVMCountBasicBlocks(cx: Cx, function: GlobalId) -> u32 {
        cx.blocks.iter(cx.blocks_of(function)).count() as u32
    }

    fn LLVMGetBasicBlocks(cx: Cx, function: GlobalId, blocks: Out<BlockId>) {
        blocks.fill(cx.blocks.iter(cx.blocks_of(function)));
    }

    fn LLVMGetFirstBasicBlock(cx: Cx, function: GlobalId) -> Option<BlockId> {
        cx.blocks_of(function).first
    }

    fn LLVMGetEntryBasicBlock(cx: Cx, function: GlobalId) -> BlockId {
        cx.blocks_of(function).first.ok_or_else(|| not_a(cx, function, "a function with a body"))?
    }

    fn LLVMGetLastBasicBlock(cx: Cx, function: GlobalId) -> Option<BlockId> {
        cx.blocks_of(function).last
    }

    fn LLVMGetNextBasicBlock(cx: Cx, block: BlockId) -> Option<BlockId> {
        cx.blocks.next(block)
    }

    fn LLVMGetPreviousBasicBlock(cx: Cx, block: BlockId) -> Option<BlockId> {
        cx.blocks.previous(block)
    }

    fn LLVMCreateBasicBlockInContext(cx: Cx, _context: ContextRef, name: Text) -> BlockId {
        cx.create_block(&name)
    }

    fn LLVMAppendExistingBasicBlock(cx: Cx, function: GlobalId, block: BlockId) {
        header(cx, function)?;
        cx.place_block(block, function, None);
    }

    fn LLVMAppendBasicBlock(cx: Cx, function: GlobalId, name: Text) -> BlockId {
        add(cx, function, None, &name)?
    }

    fn LLVMAppendBasicBlockInContext(cx: Cx, _context: ContextRef, function: GlobalId, name: Text) -> BlockId {
        add(cx, function, None, &name)?
    }

    fn LLVMInsertBasicBlock(cx: Cx, next: BlockId, name: Text) -> BlockId {
        add(cx, parent(cx, next)?, Some(next), &name)?
    }

    fn LLVMInsertBasicBlockInContext(cx: Cx, _context: ContextRef, next: BlockId, name: Text) -> BlockId {
        add(cx, parent(cx, next)?, Some(next), &name)?
    }

    fn LLVMDeleteBasicBlock(cx: Cx, block: BlockId) {
        cx.erase_block(block)?;
    }

    fn LLVMRemoveBasicBlockFromParent(cx: Cx, block: BlockId) {
        cx.remove_block(block);
    }

    fn LLVMMoveBasicBlockBefore(cx: Cx, block: BlockId, next: BlockId) {
        let function = parent(cx, next)?;
        cx.place_block(block, function, Some(next));
    }

    fn LLVMMoveBasicBlockAfter(cx: Cx, block: BlockId, previous: BlockId) {
        move_after(cx, block, previous)?;
    }

    fn LLVMGetFirstInstruction(cx: Cx, block: BlockId) -> Option<InstId> {
        cx.blocks[block].insts().first
    }

    fn LLVMGetLastInstruction(cx: Cx, block: BlockId) -> Option<InstId> {
        cx.blocks[block].insts().last
    }

    fn LLVMGetInstructionParent(cx: Cx, id: InstId) -> Option<BlockId> {
        cx.insts[id].block()
    }

    fn LLVMGetNextInstruction(cx: Cx, id: InstId) -> Option<InstId> {
        cx.insts.next(id)
    }

    fn LLVMGetPreviousInstruction(cx: Cx, id: InstId) -> Option<InstId> {
        cx.insts.previous(id)
    }

    fn LLVMInstructionRemoveFromParent(cx: Cx, id: InstId) {
        cx.remove_inst(id);
    }

    fn LLVMInstructionEraseFromParent(cx: Cx, id: InstId) {
        cx.erase_inst(id)?;
    }

    fn LLVMDeleteInstruction(cx: Cx, id: InstId) {
        cx.erase_inst(id)?;
    }

    fn LLVMInstructionClone(cx: Cx, id: InstId) -> InstId {
        cx.clone_inst(id)
    }
);
