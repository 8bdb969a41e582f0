//! Debug records, and the debug info of instructions and functions.

use context::{Context, Position, Record, RecordId};
use ir::MdKind;
use ir::metadata::DebugRecordKind;

use super::{Di, Maybe};
use crate::core::metadata::{attach_to_global, expect_node};
use crate::core::{not_a, nth};
use crate::prelude::*;

fn before(cx: &Context, next: InstId) -> Result<Position> {
    let block = cx.insts[next].block().ok_or_else(|| not_a(cx, next, "an instruction that is in a block"))?;
    Ok(Position { next: Some(next), ..Position::at_end(block) })
}

/// `nodes` are the variable, its expression and the location.
fn insert(cx: Cx, kind: DebugRecordKind, value: Value, nodes: [MdId; 3], position: Position) -> Result<RecordId> {
    let [variable, expression, location] = nodes;
    let place = Some([cx.wrap(value), expression]);
    cx.insert_record(Record { kind, variable, location, place, assign: None, block: position.block }, position)
}

fn insert_label(cx: Cx, label: MdId, location: MdId, position: Position) -> Result<RecordId> {
    let kind = DebugRecordKind::Label;
    cx.insert_record(
        Record { kind, variable: label, location, place: None, assign: None, block: position.block },
        position,
    )
}

fn place(cx: &Context, record: RecordId) -> Result<[MdId; 2]> {
    cx.records[record]
        .place
        .ok_or_else(|| Misuse::new("it needs the record of a variable, and was given that of a label"))
}

in_context!(
    fn LLVMDIBuilderInsertDeclareRecordBefore(
        cx: Cx,
        _di: Di,
        address: Value,
        variable: MdId,
        expression: MdId,
        location: MdId,
        next: InstId,
    ) -> RecordId {
        insert(cx, DebugRecordKind::Declare, address, [variable, expression, location], before(cx, next)?)?
    }

    fn LLVMDIBuilderInsertDeclareRecordAtEnd(
        cx: Cx,
        _di: Di,
        address: Value,
        variable: MdId,
        expression: MdId,
        location: MdId,
        block: BlockId,
    ) -> RecordId {
        let position = Position { next: cx.terminator(block), ..Position::at_end(block) };
        insert(cx, DebugRecordKind::Declare, address, [variable, expression, location], position)?
    }

    fn LLVMDIBuilderInsertDbgValueRecordBefore(
        cx: Cx,
        _di: Di,
        value: Value,
        variable: MdId,
        expression: MdId,
        location: MdId,
        next: InstId,
    ) -> RecordId {
        insert(cx, DebugRecordKind::Value, value, [variable, expression, location], before(cx, next)?)?
    }

    fn LLVMDIBuilderInsertDbgValueRecordAtEnd(
        cx: Cx,
        _di: Di,
        value: Value,
        variable: MdId,
        expression: MdId,
        location: MdId,
        block: BlockId,
    ) -> RecordId {
        let position = Position { next: cx.terminator(block), ..Position::at_end(block) };
        insert(cx, DebugRecordKind::Value, value, [variable, expression, location], position)?
    }

    fn LLVMDIBuilderInsertLabelBefore(cx: Cx, _di: Di, label: MdId, location: MdId, next: InstId) -> RecordId {
        insert_label(cx, label, location, before(cx, next)?)?
    }

    fn LLVMDIBuilderInsertLabelAtEnd(cx: Cx, _di: Di, label: MdId, location: MdId, block: BlockId) -> RecordId {
        insert_label(cx, label, location, Position { next: cx.terminator(block), ..Position::at_end(block) })?
    }

    fn LLVMGetFirstDbgRecord(cx: Cx, id: InstId) -> Option<RecordId> {
        cx.insts[id].records().first
    }

    fn LLVMGetLastDbgRecord(cx: Cx, id: InstId) -> Option<RecordId> {
        cx.insts[id].records().last
    }

    fn LLVMGetNextDbgRecord(cx: Cx, record: RecordId) -> Option<RecordId> {
        cx.records.next(record)
    }

    fn LLVMGetPreviousDbgRecord(cx: Cx, record: RecordId) -> Option<RecordId> {
        cx.records.previous(record)
    }

    fn LLVMDbgRecordGetKind(cx: Cx, record: RecordId) -> u32 {
        match cx.records[record].kind {
            DebugRecordKind::Label => 0,
            DebugRecordKind::Declare | DebugRecordKind::DeclareValue => 1,
            DebugRecordKind::Value => 2,
            DebugRecordKind::Assign => 3,
        }
    }

    fn LLVMDbgRecordGetDebugLoc(cx: Cx, record: RecordId) -> MdId {
        cx.records[record].location
    }

    fn LLVMDbgVariableRecordGetVariable(cx: Cx, record: RecordId) -> MdId {
        cx.records[record].variable
    }

    fn LLVMDbgVariableRecordGetExpression(cx: Cx, record: RecordId) -> MdId {
        place(cx, record)?[1]
    }

    fn LLVMDbgVariableRecordGetValue(cx: Cx, record: RecordId, index: u32) -> Value {
        let [place, _] = place(cx, record)?;
        let listed = cx.nodes.node(place).into_iter().flat_map(|list| list.references());
        nth(listed.chain([place]).filter_map(|wrapped| cx.nodes.value(wrapped)), index)?
    }

    fn LLVMPrintDbgRecordToString(cx: Cx, record: RecordId) -> Message {
        Message(cx.print_record(record))
    }

    fn LLVMInstructionGetDebugLoc(cx: Cx, id: InstId) -> Maybe {
        cx.insts[id].location
    }

    fn LLVMInstructionSetDebugLoc(cx: Cx, id: InstId, location: Maybe) {
        cx.insts[id].location = location.map(|location| expect_node(cx, location)).transpose()?;
    }

    fn LLVMGetSubprogram(cx: Cx, function: GlobalId) -> Maybe {
        super::query::described_by(cx, function.into())
    }

    fn LLVMSetSubprogram(cx: Cx, function: GlobalId, subprogram: Maybe) {
        attach_to_global(cx, function, MdKind::DBG, subprogram, false)?;
    }
);
