//! Imports the body of a function.

use super::Import;
use crate::{DebugLoc, DebugRecord, Function, Id, InstId, Op, Type};

pub(super) fn body<'m, I: Import<'m>>(import: &mut I, function: &mut Function) -> Result<(), I::Refusal> {
    for id in (0..function.inst_capacity()).map(InstId::new) {
        if function.block_of(id).is_none() && function[id].op != Op::Param {
            // An upgrade has taken it out, and what it names may have left the module too.
            (function[id].op, function[id].ty) = (Op::Unreachable, Type::VOID);
            function.set_operands(id, &[]);
        }
        (function[id].op, function[id].ty) = (import.op(function[id].op)?, import.ty(function[id].ty));
        for operand in function.operands_mut(id) {
            *operand = import.value(*operand)?;
        }
    }
    for site in function.call_sites_mut() {
        (site.signature, site.attrs) = (import.ty(site.signature), import.attribute_list(site.attrs));
    }
    annotations(import, function);
    Ok(())
}

/// Renumbers all that a body keeps beside its instructions.
fn annotations<'m>(import: &mut impl Import<'m>, function: &mut Function) {
    let (inst_count, notes) = (function.inst_capacity(), &mut function.notes);
    for (kind, node) in &mut notes.function_attachments {
        (*kind, *node) = import.attachment(*kind, *node);
    }
    notes.map_attachments(|kind, node| import.attachment(kind, node));
    for id in (0..inst_count).map(InstId::new) {
        let Some(location) = notes.debug_loc(id) else { continue };
        let (scope, inlined_at) = (import.metadata(location.scope), location.inlined_at.map(|at| import.metadata(at)));
        notes.set_debug_loc(id, Some(DebugLoc { scope, inlined_at, ..location }));
    }
    for record in notes.debug_records.values_mut().flatten() {
        debug_record(import, record);
    }
}

fn debug_record<'m>(import: &mut impl Import<'m>, record: &mut DebugRecord) {
    for value in record.values_mut() {
        *value = import.mentioned_value(*value);
    }
    record.variable = import.metadata(record.variable);
    record.expression = record.expression.map(|expression| import.metadata(expression));
    record.location = import.metadata(record.location);
    if let Some(assign) = &mut record.assign {
        assign.id = import.metadata(assign.id);
        assign.address_expression = import.metadata(assign.address_expression);
    }
}
