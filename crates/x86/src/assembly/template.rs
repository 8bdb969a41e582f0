//! Inline assembly, from when its operands have their places to when it is bytes. That waits for the frame's layout, so
//! that a variable on the stack takes no register.

use std::fmt::Write;
use std::ops::Range;

use bstr::{BString, ByteSlice};
use codegen::frame::Frame as _;
use codegen::mir::Reg;
use codegen::{Assembly, Referent, Settings, Unsupported};
use ir::{InstId, Module};

use super::operand::{Bank, Register};
use super::{Steps, Syntax};
use crate::frame::Frame;
use crate::inst::{Address, Anchor, FS};
use crate::registers::RSP;

/// The most that the code of a function can be aligned by in its middle.
const MAX_ALIGN: u64 = 4096;
/// What keeps the frame pointer from assembly that overwrites it, and the stack aligned.
const SAVE: &str = "\n.byte 0x55\n";
const RESTORE: &str = "\n.byte 0x5d\n";
const SAVED_BYTES: i32 = 16;

/// What a `$` and a number stand for.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Register(Register),
    /// This far down the x87 stack.
    Float(u8),
    Memory(Address),
    Constant(Option<Referent>, i64),
    /// The successor with this number.
    Label(usize),
    /// Nothing that can be named.
    None,
}

pub struct Statement {
    pub inst: InstId,
    /// What `${:uid}` stands for.
    pub serial: u64,
    pub template: BString,
    pub syntax: Syntax,
    pub arguments: Vec<Argument>,
    /// Its part of the function's computed targets, if it is a terminator.
    pub successors: Range<u32>,
    pub overwrites_rbp: bool,
    pub has_rbp_operand: bool,
    pub assembled: (Assembly, Steps),
}

impl Statement {
    pub fn assemble(&mut self, module: &Module, settings: &Settings, frame: &Frame) -> Result<(), Unsupported> {
        let inst = Some(self.inst);
        self.try_assemble(module, settings, frame)
            .map_err(|why| Unsupported { what: format!("inline assembly: {why}"), inst })
    }

    fn try_assemble(&mut self, module: &Module, settings: &Settings, frame: &Frame) -> Result<(), String> {
        let saves = self.overwrites_rbp && frame.needs.has_pointer();
        if saves && (self.has_rbp_operand || self.successors.len() > 1) {
            return Err("`rbp` is this function's frame pointer".into());
        }
        let mut text = self.expand(frame, if saves { SAVED_BYTES } else { 0 })?;
        if saves {
            let count = SAVED_BYTES as usize / usize::from(frame.mode.word);
            text = [SAVE.repeat(count).into(), text, RESTORE.repeat(count).into()].concat();
        }
        self.assembled = super::assemble(module, settings, &text, self.syntax, Some(frame.incoming().1 as u32))?;
        let Assembly { object, operands, .. } = &mut self.assembled.0;
        operands.extend(self.arguments.iter().map(|argument| match *argument {
            Argument::Constant(Some(referent), _) => (referent, 0),
            Argument::Memory(Address { anchor: Anchor::Global(id, _), .. }) => (Referent::Global(id), 0),
            _ => (Referent::Text, 0),
        }));
        match object.sections[0].align {
            ..=MAX_ALIGN => Ok(()),
            align => Err(format!("an alignment of {align} bytes: the limit is {MAX_ALIGN}")),
        }
    }

    /// The template with its operands filled in, for when `pushed` bytes have been put on the stack.
    fn expand(&self, frame: &Frame, pushed: i32) -> Result<Vec<u8>, String> {
        // `$(att$|intel$)` has a variant for each syntax.
        let (mut text, mut rest, mut variant) = (Vec::new(), &self.template[..], None);
        while !rest.is_empty() {
            let (piece, length) = match rest {
                [b'$', b'$', ..] => (if self.syntax == Syntax::Att { "$" } else { "" }.into(), 2),
                [b'$', b'|', ..] if variant.is_none() => ("|".into(), 2),
                [b'$', b')', ..] if variant.is_none() => ("}".into(), 2),
                [b'$', mark @ (b'(' | b'|' | b')'), ..] => {
                    variant = (*mark != b')').then(|| variant.map_or(0, |number| number + 1));
                    (Vec::new(), 2)
                }
                [b'$', b'{', inside @ ..] => {
                    let inside = &inside[..inside.find_byte(b'}').ok_or("a `${` has no `}`")?];
                    (self.placeholder(&inside.to_str_lossy(), frame, pushed)?.into(), inside.len() + 3)
                }
                [b'$', digits @ ..] => {
                    let digits = &digits[..digits.iter().take_while(|digit| digit.is_ascii_digit()).count()];
                    (self.placeholder(&digits.to_str_lossy(), frame, pushed)?.into(), digits.len() + 1)
                }
                _ => {
                    let length = rest.find_byte(b'$').unwrap_or(rest.len());
                    (rest[..length].to_vec(), length)
                }
            };
            if variant.is_none_or(|number| number == self.syntax as usize) {
                text.extend(piece);
            }
            rest = &rest[length..];
        }
        Ok(text)
    }

    fn placeholder(&self, inside: &str, frame: &Frame, pushed: i32) -> Result<String, String> {
        match inside.split_once(':').unwrap_or((inside, "")) {
            ("", "uid") => Ok(self.serial.to_string()),
            ("", "comment") => Ok("#".into()),
            ("", "private") => Ok(".L".into()),
            (number, modifier) => {
                let index = number.parse().ok().filter(|&index| index < self.arguments.len());
                let index = index.ok_or_else(|| format!("`${{{inside}}}` is not one of its operands"))?;
                let spelling = self.spell(index, modifier, frame, pushed);
                spelling.ok_or_else(|| format!("operand {index} cannot be written as `${{{inside}}}`"))
            }
        }
    }

    fn spell(&self, index: usize, modifier: &str, frame: &Frame, pushed: i32) -> Option<String> {
        let is_att = self.syntax == Syntax::Att;
        let (word, rip) = (frame.mode.word, Register::named("rip").filter(|_| frame.mode.is_64()));
        let name = || Assembly::operand_name(index);
        let resizes = matches!(modifier, "" | "b" | "h" | "w" | "k" | "q" | "x" | "t" | "g");
        match (self.arguments[index], modifier) {
            (Argument::Register(register), "V") => Some(register.to_string()),
            (Argument::Register(register), "A") => Some(format!("*{}", self.register(register))),
            (Argument::Register(base), "a") if base.bank == Bank::General => Some(self.memory("", 0, Some(base))),
            (Argument::Register(register), _) => {
                resized(register, modifier, word).map(|register| self.register(register))
            }
            (Argument::Float(depth), "") => Some(format!("{}st({depth})", if is_att { "%" } else { "" })),
            (Argument::Label(_), "" | "l" | "c" | "P" | "p") => Some(name()),
            (Argument::Constant(None, number), "n") => Some(number.wrapping_neg().to_string()),
            (Argument::Constant(Some(_), offset), "a") => Some(self.memory(&name(), offset, rip)),
            (Argument::Constant(referent, offset), _) => {
                let sum = sum(&referent.map_or(String::new(), |_| name()), offset);
                match modifier {
                    "a" | "c" | "P" | "p" | "l" => Some(sum),
                    _ if !resizes => None,
                    _ if is_att => Some(format!("${sum}")),
                    _ => Some(if referent.is_some() { format!("offset {sum}") } else { sum }),
                }
            }
            (Argument::Memory(address), _) if resizes || matches!(modifier, "H" | "P" | "a") => {
                let general = |reg: Reg| Register { bank: Bank::General, number: reg.number(), bytes: word };
                let (symbol, base, offset) = match address.anchor {
                    Anchor::Global(..) => (name(), rip.filter(|_| modifier != "P"), 0),
                    Anchor::Slot(slot) => {
                        let (base, offset) = frame.slot(slot);
                        (String::new(), Some(general(base)), offset + if base == RSP { pushed } else { 0 })
                    }
                    _ => (String::new(), Some(general(address.base)), 0),
                };
                let offset = i64::from(offset) + i64::from(address.displacement) + if modifier == "H" { 8 } else { 0 };
                let mut text = String::new();
                if address.segment != 0 {
                    write!(
                        text,
                        "{}{}s:",
                        if is_att { "%" } else { "" },
                        if address.segment == FS { 'f' } else { 'g' }
                    )
                    .ok()?;
                }
                Some(text + &self.memory(&symbol, offset, base))
            }
            _ => None,
        }
    }

    fn register(&self, register: Register) -> String {
        if self.syntax == Syntax::Att { format!("%{register}") } else { register.to_string() }
    }

    fn memory(&self, symbol: &str, offset: i64, base: Option<Register>) -> String {
        let displacement = sum(symbol, offset);
        match (base, self.syntax, &*displacement) {
            (None, Syntax::Att, _) => displacement,
            (None, Syntax::Intel, _) => format!("[{displacement}]"),
            (Some(base), Syntax::Att, "0") => format!("(%{base})"),
            (Some(base), Syntax::Att, _) => format!("{displacement}(%{base})"),
            (Some(base), Syntax::Intel, _) => format!("[{base} + {displacement}]"),
        }
    }
}

fn sum(symbol: &str, offset: i64) -> String {
    match (symbol, offset) {
        ("", _) => offset.to_string(),
        (_, 0) => symbol.into(),
        _ => format!("{symbol}{offset:+}"),
    }
}

fn resized(register: Register, modifier: &str, word: u8) -> Option<Register> {
    let (bank, bytes) = match (register.bank == Bank::Vector, modifier) {
        (_, "" | "P") => return Some(register),
        (false, "h") if register.number < 4 => (Bank::High, 1),
        (false, "b") => (Bank::General, 1),
        (false, "w") => (Bank::General, 2),
        (false, "k") => (Bank::General, 4),
        (false, "q") => (Bank::General, word),
        (true, "x") => (Bank::Vector, 16),
        (true, "t") => (Bank::Vector, 32),
        (true, "g") => (Bank::Vector, 64),
        _ => return None,
    };
    Some(Register { bank, bytes, ..register })
}
