//! Inline assembly as part of a function's text.

use codegen::Code;
use codegen::encode::Text;
use codegen::mir::Mir;

use super::{Encoder, Jump};
use crate::assembly::{Argument, Statement};
use crate::inst::Op;

impl Encoder<'_> {
    /// A statement starts as aligned as anything in it is to be, so its own layout holds wherever it ends up.
    pub(super) fn paste(&mut self, number: usize) {
        let (assembly, steps) = &self.selected.assembly[number].assembled;
        let (section, mut copied) = (&assembly.object.sections[0], 0);
        if section.align > 1 {
            self.text.align(section.align as u16);
        }
        self.text.assembly.push((self.text.mark(), number));
        for &(offset, step) in steps {
            self.text.bytes.extend_from_slice(&section.bytes[copied..offset as usize]);
            self.text.step(step);
            copied = offset as usize;
        }
        self.text.bytes.extend_from_slice(&section.bytes[copied..]);
    }
}

/// Adds the statements that are more than their bytes, with their labels filled in, and aligns the code as they need.
pub fn link_assembly(mir: &Mir<Op>, text: &Text<Jump>, statements: &[Statement], code: &mut Code) {
    for &(mark, number) in &text.assembly {
        let statement = &statements[number];
        code.text.align = code.text.align.max(statement.assembled.0.object.sections[0].align.ilog2() as u8);
        if statement.assembled.0.is_only_bytes() {
            continue;
        }
        let mut assembly = statement.assembled.0.clone();
        for (operand, argument) in assembly.operands.iter_mut().zip(&statement.arguments) {
            if let Argument::Label(edge) = *argument {
                operand.1 = text.offset_of(mir.targets[statement.successors.start as usize + edge]).into();
            }
        }
        code.assembly.push((text.offset(mark), assembly));
    }
}
