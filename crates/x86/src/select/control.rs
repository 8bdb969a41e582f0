//! Branches. Every one is on the flags.

use codegen::mir::{Cond, Exit, Label};
use codegen::select::Branches;
use codegen::select::prelude::*;
use ir::{Op, Value};

use super::Selector;
use crate::inst::{Operands, inst};
use crate::table as x86;

/// How many parts of a result may be taken between the instruction that sets the flags and the branch.
const MOST_PARTS: usize = 3;

impl<'a> Branches<'a> for Selector<'a> {
    #[inline]
    fn exit_on(&mut self, condition: Value, targets: [Label; 2], taken: f32) -> Exit {
        Exit::Branch(self.condition(condition), targets, taken)
    }

    fn lingering_condition(&mut self, value: Value) -> Option<Cond> {
        let f = self.f;
        let extract = self.made_by(value, Op::ExtractValue)?;
        let source = f.operand(extract, 0).as_local()?;
        let earlier = std::iter::successors(f.prev(self.b.root()), |&id| f.prev(id));
        if earlier.take(MOST_PARTS + 1).find(|&id| f[id].op != Op::ExtractValue) != Some(source) {
            return None;
        }
        let cond = self.second_result_in_flags(source)?;
        self.ask_for_parts(source);
        Some(cond)
    }

    fn jump_to(&mut self, address: Value) {
        let jump = inst(&x86::JMP_INDIRECT, self.word).first(self.source(address));
        self.push(jump);
    }
}
