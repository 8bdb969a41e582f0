//! A statement of inline assembly, from when its operands have their places to when it is part of a function's text. It
//! is assembled once the frame is laid out, so that a variable on the stack takes no register.

use std::ops::Range;

use bstr::{BString, ByteSlice};
use codegen::encode::{Jump, Text};
use codegen::mir::Label;
use codegen::{Assembly, Code, Referent, Settings, Unsupported};
use emit::unwind::Steps;
use ir::{Function, Id, InlineAsm, InstId, Module};
use target::Target;

use crate::Dialect;

/// The most that the code of a function can be aligned by in its middle.
const MAX_ALIGN: u64 = 4096;

/// What the [symbol for an operand](Assembly::operand_name) stands for.
#[derive(Clone, Copy)]
pub enum Linked {
    Nothing,
    To(Referent),
    /// The successor with this number.
    Successor(usize),
}

pub struct Inline {
    inst: InstId,
    /// What `${:uid}` stands for.
    serial: u64,
    template: BString,
    operands: Vec<Linked>,
    /// Its part of the function's computed targets, if it is a terminator.
    pub successors: Range<u32>,
    assembly: Assembly,
    steps: Steps,
}

impl Inline {
    pub fn new(f: &Function, inst: InstId, asm: &InlineAsm, operands: Vec<Linked>, successors: Range<u32>) -> Self {
        let (serial, template) = ((f.id.index() as u64) << 32 | inst.index() as u64, asm.template.clone());
        Self { inst, serial, template, operands, successors, assembly: Assembly::default(), steps: Steps::new() }
    }

    pub fn refusal(&self, why: impl std::fmt::Display) -> Unsupported {
        Unsupported { what: format!("inline assembly: {why}"), inst: Some(self.inst) }
    }

    /// The template with its operands filled in. `spell` writes one, given its number and its modifier.
    ///
    /// `$(first$|second$)` has a variant for each syntax of an architecture, and `syntax` is the number of this one. `$$`
    /// becomes `dollar`.
    pub fn expand<D: Dialect>(
        &self,
        target: Target,
        syntax: usize,
        dollar: &str,
        spell: impl Fn(usize, &str) -> Option<String>,
    ) -> Result<Vec<u8>, Unsupported> {
        let (mut text, mut rest, mut variant) = (Vec::new(), &self.template[..], None);
        let placeholder = |inside: &[u8]| self.placeholder::<D>(target, &inside.to_str_lossy(), &spell);
        while !rest.is_empty() {
            let (piece, length) = match rest {
                [b'$', b'$', ..] => (dollar.into(), 2),
                [b'$', b'|', ..] if variant.is_none() => ("|".into(), 2),
                [b'$', b')', ..] if variant.is_none() => ("}".into(), 2),
                [b'$', mark @ (b'(' | b'|' | b')'), ..] => {
                    variant = (*mark != b')').then(|| variant.map_or(0, |number| number + 1));
                    (Vec::new(), 2)
                }
                [b'$', b'{', inside @ ..] => {
                    let inside = &inside[..inside.find_byte(b'}').ok_or_else(|| self.refusal("a `${` has no `}`"))?];
                    (placeholder(inside)?.into(), inside.len() + 3)
                }
                [b'$', digits @ ..] => {
                    let digits = &digits[..digits.iter().take_while(|digit| digit.is_ascii_digit()).count()];
                    (placeholder(digits)?.into(), digits.len() + 1)
                }
                _ => {
                    let length = rest.find_byte(b'$').unwrap_or(rest.len());
                    (rest[..length].to_vec(), length)
                }
            };
            if variant.is_none_or(|number| number == syntax) {
                text.extend(piece);
            }
            rest = &rest[length..];
        }
        Ok(text)
    }

    fn placeholder<D: Dialect>(
        &self,
        target: Target,
        inside: &str,
        spell: impl Fn(usize, &str) -> Option<String>,
    ) -> Result<String, Unsupported> {
        match inside.split_once(':').unwrap_or((inside, "")) {
            ("", "uid") => Ok(self.serial.to_string()),
            ("", "comment") => Ok(D::COMMENT.into()),
            ("", "private") => Ok(emit::format_of(target).private_prefix().to_str_lossy().into()),
            (number, modifier) => {
                let index = number.parse().ok().filter(|&index| index < self.operands.len());
                let index = index.ok_or_else(|| self.refusal(format!("`${{{inside}}}` is not one of its operands")))?;
                spell(index, modifier)
                    .ok_or_else(|| self.refusal(format!("operand {index} cannot be written as `${{{inside}}}`")))
            }
        }
    }

    /// `depth` is how far the function's frame is above the register that it is found from.
    pub fn assemble(
        &mut self,
        module: &Module,
        settings: &Settings,
        text: &[u8],
        dialect: impl Dialect,
        depth: u32,
    ) -> Result<(), Unsupported> {
        (self.assembly, self.steps) =
            crate::assemble(module, settings, text, dialect, Some(depth)).map_err(|why| self.refusal(why))?;
        self.assembly.operands.extend(self.operands.iter().map(|&operand| match operand {
            Linked::To(referent) => (referent, 0),
            Linked::Nothing | Linked::Successor(_) => (Referent::Text, 0),
        }));
        match self.assembly.object.sections[0].align {
            ..=MAX_ALIGN => Ok(()),
            align => Err(self.refusal(format!("an alignment of {align} bytes: the limit is {MAX_ALIGN}"))),
        }
    }

    /// The size of its code, once it is assembled.
    pub fn bytes(&self) -> usize {
        self.assembly.object.sections[0].bytes.len()
    }

    /// It starts as aligned as anything in it is to be, so its own layout holds wherever it ends up. `number` is what
    /// [`Text::assembly`] knows it by.
    pub fn paste<J: Jump>(&self, number: usize, text: &mut Text<J>) {
        let (section, mut copied) = (&self.assembly.object.sections[0], 0);
        if section.align > J::UNIT.into() {
            text.align(section.align as u16);
        }
        text.assembly.push((text.mark(), number));
        for &(offset, step) in &self.steps {
            text.bytes.extend_from_slice(&section.bytes[copied..offset as usize]);
            text.step(step);
            copied = offset as usize;
        }
        text.bytes.extend_from_slice(&section.bytes[copied..]);
    }

    /// Aligns finished code as the statement at `offset` needs, and adds the statement if it is more than its bytes.
    /// `targets` are the function's computed ones.
    pub fn link<J: Jump>(&self, offset: u32, targets: &[Label], text: &Text<J>, code: &mut Code) {
        code.text.align = code.text.align.max(self.assembly.object.sections[0].align.ilog2() as u8);
        if self.assembly.is_only_bytes() {
            return;
        }
        let mut assembly = self.assembly.clone();
        for (operand, linked) in assembly.operands.iter_mut().zip(&self.operands) {
            if let Linked::Successor(edge) = *linked {
                operand.1 = text.offset_of(targets[self.successors.start as usize + edge]).into();
            }
        }
        code.assembly.push((offset, assembly));
    }
}

/// A symbol plus a number, as text. The symbol may be empty.
pub fn with_offset(symbol: &str, offset: i64) -> String {
    match (symbol, offset) {
        ("", _) => offset.to_string(),
        (_, 0) => symbol.into(),
        _ => format!("{symbol}{offset:+}"),
    }
}
