//! How the operands of inline assembly are written.

use assembler::{Inline, Linked, with_offset};
use codegen::frame::Frame as _;
use codegen::mir::Reg;
use codegen::{Assembly, Referent, Settings, Unsupported};
use ir::Module;

use super::Dialect;
use crate::frame::Frame;
use crate::registers::{SCRATCH, SP, VECTOR, code};

/// What a `$` and a number stand for.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Register(Reg),
    /// The memory that a register points to.
    Memory(Reg),
    Constant(Option<Referent>, i64),
    /// The zero register, for a constant that is allowed to be that.
    Zero,
    /// The successor with this number.
    Label(usize),
    /// Nothing that can be named.
    None,
}

impl Argument {
    pub fn linked(&self) -> Linked {
        match *self {
            Self::Constant(Some(referent), _) => Linked::To(referent),
            Self::Label(edge) => Linked::Successor(edge),
            _ => Linked::Nothing,
        }
    }
}

pub struct Statement {
    pub inline: Inline,
    pub arguments: Vec<Argument>,
    /// The register that brings an operand to [`SCRATCH`] and takes it from there, if one is to be in that.
    pub carrier: Option<Reg>,
    pub overwrites_frame_pointer: bool,
}

impl Statement {
    pub fn assemble(&mut self, module: &Module, settings: &Settings, frame: &Frame) -> Result<(), Unsupported> {
        let mut text =
            self.inline.expand::<Dialect>(settings.target, 0, "$", |index, modifier| self.spell(index, modifier))?;
        let mut around = Vec::new();
        if let Some(carrier) = self.carrier {
            let (scratch, carrier) = (code(SCRATCH), code(carrier));
            around.push([format!("mov x{scratch}, x{carrier}\n"), format!("\nmov x{carrier}, x{scratch}")]);
        }
        if self.overwrites_frame_pointer && frame.needs.has_pointer() {
            around.push(["str x29, [sp, #-16]!\n".into(), "\nldr x29, [sp], #16".into()]);
        }
        for [before, after] in around {
            if self.inline.successors.len() > 1 {
                return Err(self.inline.refusal("one that jumps cannot have an operand in `x16`, nor overwrite `x29`"));
            }
            text = [before.into_bytes(), text, after.into_bytes()].concat();
        }
        self.inline.assemble(module, settings, &text, Dialect, frame.incoming().1 as u32)?;
        if !self.inline.bytes().is_multiple_of(4) {
            return Err(self.inline.refusal("its size is not a multiple of four bytes"));
        }
        Ok(())
    }

    fn spell(&self, index: usize, modifier: &str) -> Option<String> {
        let name = || Assembly::operand_name(index);
        Some(match (self.arguments[index], modifier) {
            (Argument::Register(reg), "" | "w" | "x") if VECTOR.contains(reg) => format!("v{}", code(reg)),
            (Argument::Register(reg), "b" | "h" | "s" | "d" | "q") if VECTOR.contains(reg) => {
                format!("{modifier}{}", code(reg))
            }
            (Argument::Register(reg), "" | "x") => general('x', reg),
            (Argument::Register(reg), "w") => general('w', reg),
            (Argument::Register(reg), "a") | (Argument::Memory(reg), "" | "a") => format!("[{}]", general('x', reg)),
            (Argument::Zero, "" | "x") | (Argument::Constant(None, 0), "x") => "xzr".into(),
            (Argument::Zero | Argument::Constant(None, 0), "w") => "wzr".into(),
            (Argument::Constant(None, number), "n") => number.wrapping_neg().to_string(),
            (Argument::Constant(referent, offset), "" | "c" | "l" | "w" | "x") => {
                with_offset(&referent.map_or(String::new(), |_| name()), offset)
            }
            (Argument::Label(_), "" | "l" | "c") => name(),
            _ => return None,
        })
    }
}

fn general(prefix: char, reg: Reg) -> String {
    match (reg, prefix) {
        (SP, 'x') => "sp".into(),
        (SP, _) => "wsp".into(),
        _ => format!("{prefix}{}", code(reg)),
    }
}
