//! Branches. Every one is on the flags.

use codegen::mir::{Cond, Exit, Label};
use codegen::select::Branches;
use codegen::select::prelude::*;
use ir::Value;

use super::Selector;
use crate::inst::{Operands, inst};
use crate::table as x86;

impl<'a> Branches<'a> for Selector<'a> {
    #[inline]
    fn exit_on(&mut self, condition: Value, targets: [Label; 2], taken: f32) -> Exit {
        Exit::Branch(self.condition(condition), targets, taken)
    }

    fn lingering_condition(&mut self, value: Value) -> Option<Cond> {
        let source = self.just_computed(value)?;
        let cond = self.second_result_in_flags(source)?;
        self.ask_for_parts(source);
        Some(cond)
    }

    fn jump_to(&mut self, address: Value) {
        let jump = inst(&x86::JMP_INDIRECT, self.word).first(self.source(address));
        self.push(jump);
    }
}
