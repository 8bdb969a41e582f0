//! The entries and the lines of a function that has code.

use std::ops::Range;

use gimli::constants as dw;
use gimli::write::{self, Address, AttributeValue, Location, LocationList, RangeList, UnitEntryId};

use super::Unit;
use crate::function::{Description, Scope};
use crate::node::Info;
use crate::variable::Variable;

impl<'m> Unit<'_, 'm> {
    pub(super) fn function(&mut self, symbol: usize, function: &Description) {
        self.lines(symbol, function);
        let mut entries = Vec::with_capacity(function.scopes.len());
        let mut variables = &function.variables[..];
        for (index, scope) in function.scopes.iter().enumerate() {
            let own = variables
                .split_off(..variables.partition_point(|variable| variable.scope == index))
                .unwrap_or_default();
            let parent = entries.get(scope.parent).copied().unwrap_or(self.tree.root());
            // A block that declares nothing is of no use to a debugger.
            let is_needed = !scope.code.is_empty() && (index == 0 || scope.call.is_some() || !own.is_empty());
            let node = Info::new(self.info.module, scope.node).filter(|_| is_needed);
            let entry = node.and_then(|node| self.scope(parent, node, scope, index == 0));
            entries.push(entry.unwrap_or(parent));
            if let Some(entry) = entry {
                self.set_code(entry, symbol, &scope.code);
                own.iter().for_each(|variable| self.variable(entry, symbol, scope, variable));
            }
        }
    }

    fn scope(&mut self, parent: UnitEntryId, node: Info<'m>, scope: &Scope, is_function: bool) -> Option<UnitEntryId> {
        if !is_function && scope.call.is_none() {
            return Some(self.add(parent, dw::DW_TAG_lexical_block));
        }
        let declared = self.entry(node)?;
        node.list("retainedNodes").for_each(|retained| _ = self.entry(retained));
        if is_function && !self.inlined.contains(&node.id) && self.tree.get(declared).get(dw::DW_AT_low_pc).is_none() {
            return Some(declared);
        }
        let entry = self.add(parent, if is_function { dw::DW_TAG_subprogram } else { dw::DW_TAG_inlined_subroutine });
        self.set(entry, dw::DW_AT_abstract_origin, AttributeValue::UnitRef(declared));
        if let Some(call) = scope.call.and_then(|call| Info::new(node.module, call)) {
            let file = self.file(call.get("scope").and_then(|scope| scope.node.field("file").id()));
            self.set(entry, dw::DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
            self.set_number(entry, dw::DW_AT_call_line, call.number("line"));
            self.set_number(entry, dw::DW_AT_call_column, call.number("column"));
        }
        Some(entry)
    }

    fn set_code(&mut self, entry: UnitEntryId, symbol: usize, code: &[Range<u32>]) {
        if let [only] = code {
            self.set(
                entry,
                dw::DW_AT_low_pc,
                AttributeValue::Address(Address::Symbol { symbol, addend: only.start.into() }),
            );
            return self.set_number(entry, dw::DW_AT_high_pc, only.len() as u64);
        }
        let base = write::Range::BaseAddress { address: Address::Symbol { symbol, addend: 0 } };
        let parts = code.iter().map(|code| write::Range::OffsetPair { begin: code.start.into(), end: code.end.into() });
        let list = self.tree.ranges.add(RangeList([base].into_iter().chain(parts).collect()));
        self.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn variable(&mut self, parent: UnitEntryId, symbol: usize, scope: &Scope, variable: &Variable) {
        let Some(node) = Info::new(self.info.module, variable.node) else { return };
        let entry = self
            .add(parent, if variable.position.is_some() { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable });
        self.fill(node, entry);
        // The length of an array may refer to it.
        self.entries.entry(node.id).or_insert((entry, 0));
        let location = match &variable.places[..] {
            [] => return,
            [(code, only)] if scope.code.iter().all(|part| code.start <= part.start && part.end <= code.end) => {
                AttributeValue::Exprloc(only.clone())
            }
            places => {
                let base = Location::BaseAddress { address: Address::Symbol { symbol, addend: 0 } };
                let parts = places.iter().map(|(code, data)| Location::OffsetPair {
                    begin: code.start.into(),
                    end: code.end.into(),
                    data: data.clone(),
                });
                AttributeValue::LocationListRef(
                    self.tree.locations.add(LocationList([base].into_iter().chain(parts).collect())),
                )
            }
        };
        self.set(entry, dw::DW_AT_location, location);
    }

    fn lines(&mut self, symbol: usize, function: &Description) {
        self.tree.line_program.begin_sequence(Some(Address::Symbol { symbol, addend: 0 }));
        let (mut file, mut last) = (None, None);
        for line in &function.lines {
            let number = match file {
                Some((id, number)) if id == line.file => number,
                _ => file.insert((line.file, self.file(line.file))).1,
            };
            let row = self.tree.line_program.row();
            (row.address_offset, row.file) = (line.offset.into(), number);
            (row.line, row.column) = (line.line.into(), line.column.into());
            row.prologue_end = line.ends_prologue;
            // A debugger stops once on each line, and not at each part of it.
            row.is_statement = line.line != 0
                && (last.replace((number, line.line)) != Some((number, line.line)) || line.ends_prologue);
            self.tree.line_program.generate_row();
        }
        self.tree.line_program.end_sequence(function.size.into());
    }
}
