//! Prints the instructions of a function while it is being changed.

use std::mem::take;

use super::numbering::{BlockNumbers, LocalNumbers, Numbering};
use super::{Writer, one_line};
use crate::{Function, IdVec, InstId, Module, Value};

/// Numbers that stay put: an unnamed value keeps the one that it had at the start, and new values count on from there.
pub struct Trace {
    values: IdVec<InstId, Option<u32>>,
    blocks: BlockNumbers,
    next: u32,
}

impl Trace {
    pub fn new(function: &Function) -> Self {
        let LocalNumbers { values, blocks, .. } = LocalNumbers::new(function);
        let next = values.iter().chain(blocks.iter()).flatten().max().map_or(0, |last| last + 1);
        Self { values, blocks, next }
    }

    pub fn instruction(&mut self, module: &Module, function: &Function, id: InstId) -> String {
        self.message(module, function, |writer| writer.instruction(function, id))
    }

    pub fn operand(&mut self, module: &Module, function: &Function, value: Value) -> String {
        self.message(module, function, |writer| put!(writer, value))
    }

    fn message(&mut self, module: &Module, function: &Function, write: impl FnOnce(&mut Writer)) -> String {
        while self.values.len() < function.inst_capacity() {
            let is_unnamed = function.notes.name(crate::Id::new(self.values.len())).is_empty();
            self.values.push(is_unnamed.then_some(self.next));
            self.next += u32::from(is_unnamed);
        }
        let numbering = Numbering::for_messages(module);
        let locals = Some(LocalNumbers { function, values: take(&mut self.values), blocks: take(&mut self.blocks) });
        let mut writer = Writer { out: Vec::new(), module, numbering: &numbering, locals };
        write(&mut writer);
        if let Some(locals) = writer.locals {
            (self.values, self.blocks) = (locals.values, locals.blocks);
        }
        one_line(writer.out)
    }
}
