//! Builders: where one stands, and what it attaches.

mod arithmetic;
mod control;
mod memory;

use context::{Builder, Cursor, Position};
use ir::MdKind;

pub use self::arithmetic::pointer_cast;
use crate::boundary::Boxed;
use crate::core::metadata::{as_value, expect_node, metadata_of};
use crate::core::not_a;
use crate::prelude::*;

pub struct BuilderState {
    /// That of the block that it was last put in.
    context: ContextRef,
    cursor: Cursor,
}

impl Boxed for BuilderState {
    const WHAT: &str = "builder";

    fn context(&self) -> Option<ContextRef> {
        Some(self.context)
    }
}

/// A builder that is only asked where it stands.
type At = &'static BuilderState;

/// Has `build` add instructions. If its result is the last of them, that gets the name.
fn build<V: Into<Value>>(cx: Cx, at: At, name: &[u8], build: impl FnOnce(&mut Builder) -> Result<V>) -> Result<Value> {
    let mut builder = Builder::new(cx, at.cursor);
    let result = build(&mut builder)?.into();
    if !name.is_empty() && builder.last_added().is_some_and(|last| result == last.into()) {
        cx.set_name(result, name)?;
    }
    Ok(result)
}

/// Standing before an instruction, a builder takes its location, as LLVM's does.
fn place(builder: &mut BuilderState, cx: &Session, position: Position) -> Result<()> {
    let is_there = position.next.is_none_or(|next| cx.insts[next].block() == Some(position.block));
    require!(is_there, "the instruction is not in that block");
    if builder.context != cx.number {
        *builder = BuilderState { context: cx.number, cursor: Cursor::default() };
    }
    builder.cursor.position = Some(position);
    if let Some(next) = position.next {
        builder.cursor.location = cx.insts[next].location;
    }
    Ok(())
}

fn place_before(builder: &mut BuilderState, next: Elsewhere<InstId>, is_before_records: bool) -> Result<()> {
    next.with(|cx, next| {
        let block = cx.insts[next].block().ok_or_else(|| not_a(cx, next, "an instruction that is in a block"))?;
        place(builder, cx, Position { block, next: Some(next), is_before_records })
    })
}

fn place_in(
    builder: &mut BuilderState,
    block: Elsewhere<BlockId>,
    next: Option<Elsewhere<InstId>>,
    is_before_records: bool,
) -> Result<()> {
    block.with(|cx, block| {
        let next = next.map(|next| next.within(cx)).transpose()?;
        place(builder, cx, Position { block, next, is_before_records })
    })
}

fn insert(cx: Cx, at: At, id: InstId, name: &[u8]) -> Result<()> {
    if let Some(position) = at.cursor.position {
        cx.insert_inst(id, position)?;
    }
    attach(cx, at, id);
    cx.set_name(id.into(), name)
}

fn attach(cx: Cx, at: At, id: InstId) {
    if at.cursor.location.is_some() {
        cx.insts[id].attach(MdKind::DBG, at.cursor.location);
    }
}

standalone!(
    fn LLVMCreateBuilderInContext(context: ContextRef) -> Box<BuilderState> {
        Box::new(BuilderState { context, cursor: Cursor::default() })
    }

    fn LLVMDisposeBuilder(builder: Option<Box<BuilderState>>) {
        drop(builder);
    }

    fn LLVMGetBuilderContext(builder: At) -> ContextRef {
        builder.context
    }

    fn LLVMPositionBuilderAtEnd(builder: &'static mut BuilderState, block: Elsewhere<BlockId>) {
        place_in(builder, block, None, false)?;
    }

    fn LLVMPositionBuilder(
        builder: &'static mut BuilderState,
        block: Elsewhere<BlockId>,
        next: Option<Elsewhere<InstId>>,
    ) {
        place_in(builder, block, next, false)?;
    }

    fn LLVMPositionBuilderBeforeDbgRecords(
        builder: &'static mut BuilderState,
        block: Elsewhere<BlockId>,
        next: Option<Elsewhere<InstId>>,
    ) {
        place_in(builder, block, next, true)?;
    }

    fn LLVMPositionBuilderBefore(builder: &'static mut BuilderState, next: Elsewhere<InstId>) {
        place_before(builder, next, false)?;
    }

    fn LLVMPositionBuilderBeforeInstrAndDbgRecords(builder: &'static mut BuilderState, next: Elsewhere<InstId>) {
        place_before(builder, next, true)?;
    }

    fn LLVMClearInsertionPosition(builder: &'static mut BuilderState) {
        builder.cursor.position = None;
    }
);

in_context!(
    fn LLVMCreateBuilder(cx: Cx) -> Box<BuilderState> {
        Box::new(BuilderState { context: cx.number, cursor: Cursor::default() })
    }

    fn LLVMGetInsertBlock(_cx: Cx, at: At) -> Option<BlockId> {
        at.cursor.position.map(|position| position.block)
    }

    fn LLVMInsertExistingBasicBlockAfterInsertBlock(cx: Cx, at: At, block: BlockId) {
        let previous = Builder::new(cx, at.cursor).position()?.block;
        crate::core::block::move_after(cx, block, previous)?;
    }

    fn LLVMInsertIntoBuilder(cx: Cx, at: At, id: InstId) {
        insert(cx, at, id, b"")?;
    }

    fn LLVMInsertIntoBuilderWithName(cx: Cx, at: At, id: InstId, name: Text) {
        insert(cx, at, id, &name)?;
    }

    fn LLVMGetCurrentDebugLocation2(_cx: Cx, at: At) -> Option<MdId> {
        at.cursor.location
    }

    fn LLVMSetCurrentDebugLocation2(cx: Cx, builder: &'static mut BuilderState, location: Option<MdId>) {
        builder.cursor.location = location.map(|location| expect_node(cx, location)).transpose()?;
    }

    fn LLVMGetCurrentDebugLocation(cx: Cx, at: At) -> Option<Value> {
        at.cursor.location.map(|location| as_value(cx, location))
    }

    fn LLVMSetCurrentDebugLocation(cx: Cx, builder: &'static mut BuilderState, location: Option<Value>) {
        builder.cursor.location = location.map(|location| expect_node(cx, metadata_of(cx, location)?)).transpose()?;
    }

    fn LLVMSetInstDebugLocation(cx: Cx, at: At, id: InstId) {
        attach(cx, at, id);
    }

    fn LLVMAddMetadataToInst(cx: Cx, at: At, id: InstId) {
        attach(cx, at, id);
    }

    fn LLVMBuilderGetDefaultFPMathTag(_cx: Cx, at: At) -> Option<MdId> {
        at.cursor.accuracy
    }

    fn LLVMBuilderSetDefaultFPMathTag(cx: Cx, builder: &'static mut BuilderState, accuracy: Option<MdId>) {
        builder.cursor.accuracy = accuracy.map(|accuracy| expect_node(cx, accuracy)).transpose()?;
    }
);
