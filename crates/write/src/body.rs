//! The block of one function: its constants, instructions, debug records, names and attachments.

use ir::metadata::{DebugOperand, DebugRecordKind, Node};
use ir::{DebugLoc, DebugRecord, Function, MdId, Type, Value};
use read::codes::function::*;
use read::codes::{block, symbol};

use crate::Writer;
use crate::instruction::Record;
use crate::metadata::{is_local, operands_of_call, places};
use crate::stream::{Block, characters};

impl<'a> Writer<'a> {
    pub(crate) fn body(&mut self, function: &'a Function) -> Block {
        let (module_values, module_metadata) = (self.values.count(), self.metadata.count());
        let mut out = Block::new(block::FUNCTION);
        out.record(DECLARE_BLOCKS, &[function.block_order.len() as u64]);

        self.values.extend(function.params().map(Value::from));
        let wrapped = self.wrapped_in_metadata(function);
        out.nest(self.constants(self.used_constants(function, &wrapped)));
        let first_result = self.values.count() as u64;
        self.values.extend(function.all_insts().filter(|&id| function[id].ty != Type::VOID).map(Value::from));
        out.nest(self.local_metadata(function, &wrapped));

        self.instructions(function, first_result, &mut out);
        out.nest(self.local_names(function));
        out.nest(self.local_attachments(function));
        self.values.truncate(module_values);
        self.metadata.truncate(module_metadata);
        out
    }

    /// The values, and the lists of values, that calls and debug records name as metadata.
    fn wrapped_in_metadata(&self, function: &Function) -> Vec<MdId> {
        let (module, mut wrapped) = (self.module, Vec::new());
        for id in function.all_insts() {
            wrapped.extend(operands_of_call(module, function, id));
            let records = function.notes.debug_records.get(&id).into_iter().flatten();
            wrapped.extend(records.flat_map(places).map(|place| place.to_metadata(&module.metadata)));
        }
        wrapped.retain(|&id| is_local(module, id));
        wrapped
    }

    fn used_constants(&self, function: &Function, wrapped: &[MdId]) -> Vec<Value> {
        let (module, table) = (self.module, &self.module.metadata);
        let mut used = Vec::from_iter(function.all_insts().flat_map(|id| function.operands(id).iter().copied()));
        let mentioned =
            wrapped.iter().flat_map(|&id| table.node(id).into_iter().flat_map(Node::references).chain([id]));
        for value in mentioned.filter_map(|id| table.value(id)) {
            let is_gone =
                value.as_local().is_some_and(|id| function.block_of(id).is_none()) && self.values.find(value).is_none();
            used.push(if is_gone { module.poison(function.type_of(module, value)) } else { value });
        }
        used
    }

    fn instructions(&mut self, function: &'a Function, first_result: u64, out: &mut Block) {
        let mut record = Record { writer: self, function, next: first_result, fields: Vec::new() };
        let mut last_location = None;
        for id in function.all_insts() {
            record.instruction(id, out);
            record.next += u64::from(function[id].ty != Type::VOID);
            if let Some(location) = function.notes.debug_loc(id) {
                if last_location.replace(location) == Some(location) {
                    out.record(SAME_DEBUG_LOC, &[]);
                } else {
                    out.record(DEBUG_LOC, &record.writer.location(location));
                }
            }
            for debug in function.notes.debug_records.get(&id).into_iter().flatten() {
                record.writer.debug_record(debug, out);
            }
        }
    }

    fn location(&self, location: DebugLoc) -> [u64; 7] {
        let DebugLoc { line, column, is_implicit, atom_rank, atom_group, scope, inlined_at } = location;
        let (scope, inlined_at) = (self.nullable(Some(scope)), self.nullable(inlined_at));
        [line.into(), column.into(), scope, inlined_at, is_implicit.into(), atom_group.into(), atom_rank.into()]
    }

    fn debug_record(&self, record: &DebugRecord, out: &mut Block) {
        let place = |place: &DebugOperand| place.to_metadata(&self.module.metadata);
        let mut nodes = vec![record.location, record.variable];
        if let Some(expression) = record.expression {
            nodes.extend([expression, place(&record.operand)]);
        }
        if let Some(assign) = &record.assign {
            nodes.extend([assign.id, assign.address_expression, place(&assign.address)]);
        }
        let code = match record.kind {
            DebugRecordKind::Value => DEBUG_VALUE,
            DebugRecordKind::Declare => DEBUG_DECLARE,
            DebugRecordKind::DeclareValue => DEBUG_DECLARE_VALUE,
            DebugRecordKind::Assign => DEBUG_ASSIGN,
            DebugRecordKind::Label => DEBUG_LABEL,
        };
        out.record(code, &Vec::from_iter(nodes.into_iter().map(|node| self.node(node))));
    }

    fn local_names(&self, function: &Function) -> Block {
        let (notes, mut out) = (&function.notes, Block::new(block::SYMBOLS));
        let mut name = |code, number, name: &[u8]| {
            if !name.is_empty() {
                out.record(code, &Vec::from_iter([number].into_iter().chain(characters(name))));
            }
        };
        for id in function.params().chain(function.all_insts()).filter(|&id| function[id].ty != Type::VOID) {
            name(symbol::VALUE, self.value(id.into()), notes.name(id));
        }
        for (&block, number) in function.block_order.iter().zip(0..) {
            name(symbol::BLOCK, number, notes.block_name(block));
        }
        out
    }

    fn local_attachments(&mut self, function: &Function) -> Block {
        let (notes, mut out, mut fields) = (&function.notes, Block::new(block::ATTACHMENTS), Vec::new());
        let own = self.module.global(function.id).attachments.iter().chain(&notes.function_attachments);
        self.attachments(own.copied(), &mut fields);
        if !fields.is_empty() {
            out.record(read::codes::metadata::ATTACHMENT, &fields);
        }
        for (id, number) in function.all_insts().zip(0..) {
            let newest_first = Vec::from_iter(notes.attachments(id));
            if !newest_first.is_empty() {
                fields.clear();
                fields.push(number);
                self.attachments(newest_first.into_iter().rev(), &mut fields);
                out.record(read::codes::metadata::ATTACHMENT, &fields);
            }
        }
        out
    }
}
