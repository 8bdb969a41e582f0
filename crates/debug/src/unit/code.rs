//! The entries of a function that has code.

use std::ops::Range;

use gimli::{DwAt, constants as dw};
use ir::metadata::Key;

use super::Unit;
use crate::function::{Description, Scope};
use crate::node::Info;
use crate::sections::Address;
use crate::tree::{EntryId, Value};
use crate::variable::Variable;

impl<'m> Unit<'_, 'm, '_, '_> {
    pub(super) fn function(&mut self, address: Address, function: &Description) {
        self.lines.add_function(address, function, self.sections.word);
        let mut entries = Vec::with_capacity(function.scopes.len());
        let mut variables = &function.variables[..];
        for (index, scope) in function.scopes.iter().enumerate() {
            let own = variables
                .split_off(..variables.partition_point(|variable| variable.scope == index))
                .unwrap_or_default();
            let parent = entries.get(scope.parent).copied().unwrap_or(self.tree.root);
            // A block that declares nothing is of no use to a debugger.
            let is_needed = !scope.code.is_empty() && (index == 0 || scope.call.is_some() || !own.is_empty());
            let node = if is_needed { Info::new(self.info.module, scope.node) } else { None };
            let entry = node.and_then(|node| self.scope(parent, node, scope, index == 0));
            entries.push(entry.unwrap_or(parent));
            if let Some(entry) = entry {
                self.set_code(entry, address, &scope.code);
                for variable in own.iter() {
                    self.variable(entry, address, scope, variable);
                }
            }
        }
    }

    fn scope(&mut self, parent: EntryId, node: Info<'m>, scope: &Scope, is_function: bool) -> Option<EntryId> {
        if !is_function && scope.call.is_none() {
            return Some(self.tree.add(parent, dw::DW_TAG_lexical_block));
        }
        let declared = self.entry(node)?;
        for retained in node.list(Key::retainedNodes) {
            self.entry(retained);
        }
        if is_function && !self.inlined.contains(&node.id) && !self.tree.has(declared, dw::DW_AT_low_pc) {
            return Some(declared);
        }
        let entry =
            self.tree.add(parent, if is_function { dw::DW_TAG_subprogram } else { dw::DW_TAG_inlined_subroutine });
        self.tree.set(entry, dw::DW_AT_abstract_origin, Value::Entry(declared));
        if let Some(call) = scope.call.and_then(|call| Info::new(node.module, call)) {
            let file = call.get(Key::scope).and_then(|scope| scope.node.field(Key::file).id());
            self.set_file(entry, dw::DW_AT_call_file, file);
            self.set_number(entry, dw::DW_AT_call_line, call.number(Key::line));
            self.set_number(entry, dw::DW_AT_call_column, call.number(Key::column));
        }
        Some(entry)
    }

    fn set_code(&mut self, entry: EntryId, address: Address, code: &[Range<u32>]) {
        if let [only] = code {
            self.set_address(entry, dw::DW_AT_low_pc, address.plus(only.start));
            if self.sections.version < 4 {
                return self.set_address(entry, dw::DW_AT_high_pc, address.plus(only.end));
            }
            return self.set_number(entry, dw::DW_AT_high_pc, only.len() as u64);
        }
        let ranges = match &mut self.split {
            Some(split) => split.ranges(address, code, self.sections),
            None => Value::Table(self.sections.ranges(address, code)),
        };
        self.tree.set(entry, dw::DW_AT_ranges, ranges);
    }

    fn set_address(&mut self, entry: EntryId, name: DwAt, address: Address) {
        match &mut self.split {
            Some(split) => self.tree.set(entry, name, split.address(address)),
            None => self.tree.set_address(entry, name, address),
        }
    }

    fn variable(&mut self, parent: EntryId, address: Address, scope: &Scope, variable: &Variable) {
        let Some(node) = Info::new(self.info.module, variable.node) else { return };
        let tag = if variable.position.is_some() { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable };
        let entry = self.tree.add(parent, tag);
        self.fill(node, entry);
        // The length of an array may refer to it.
        self.entries.entry(node.id).or_insert((entry, 0));
        match &variable.places[..] {
            [] => {}
            [(code, only)] if scope.code.iter().all(|part| code.start <= part.start && part.end <= code.end) => {
                self.tree.set_expression(entry, dw::DW_AT_location, only, &[]);
            }
            places if let Some(split) = &mut self.split => {
                self.tree.set(entry, dw::DW_AT_location, split.locations(address, places))
            }
            places => self.tree.set(entry, dw::DW_AT_location, Value::Table(self.sections.locations(address, places))),
        }
    }
}
