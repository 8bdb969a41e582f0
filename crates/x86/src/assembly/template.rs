//! How the operands of inline assembly are written.

use std::fmt::Write;

use assembler::{Inline, Linked, with_offset};
use codegen::frame::Frame as _;
use codegen::mir::Reg;
use codegen::{Assembly, Referent, Settings, Unsupported};
use ir::Module;

use super::operand::{Bank, Register};
use super::{Dialect, Syntax};
use crate::frame::Frame;
use crate::inst::{Address, Anchor, FS};
use crate::registers::RSP;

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

impl Argument {
    pub fn linked(&self) -> Linked {
        match *self {
            Self::Constant(Some(referent), _) => Linked::To(referent),
            Self::Memory(Address { anchor: Anchor::Global(id, _), .. }) => Linked::To(Referent::Global(id)),
            Self::Label(edge) => Linked::Successor(edge),
            _ => Linked::Nothing,
        }
    }
}

pub struct Statement {
    pub inline: Inline,
    pub syntax: Syntax,
    pub arguments: Vec<Argument>,
    pub overwrites_rbp: bool,
    pub has_rbp_operand: bool,
}

impl Statement {
    pub fn assemble(&mut self, module: &Module, settings: &Settings, frame: &Frame) -> Result<(), Unsupported> {
        let saves = self.overwrites_rbp && frame.needs.has_pointer();
        let is_from_rbp = |argument: &Argument| matches!(argument, Argument::Memory(Address { anchor: Anchor::Slot(slot), .. }) if frame.slot(*slot).0 != RSP);
        if saves && (self.has_rbp_operand || self.arguments.iter().any(is_from_rbp) || self.inline.successors.len() > 1)
        {
            return Err(self.inline.refusal("`rbp` is this function's frame pointer"));
        }
        let (pushed, dollar) = (if saves { SAVED_BYTES } else { 0 }, if self.syntax == Syntax::Att { "$" } else { "" });
        let spell = |index, modifier: &str| self.spell(index, modifier, frame, pushed);
        let mut text = self.inline.expand::<Dialect>(settings.target, self.syntax as usize, dollar, spell)?;
        if saves {
            let count = SAVED_BYTES as usize / usize::from(frame.mode.word);
            text = [SAVE.repeat(count).into(), text, RESTORE.repeat(count).into()].concat();
        }
        let dialect = Dialect { mode: frame.mode, syntax: self.syntax };
        self.inline.assemble(module, settings, &text, dialect, frame.incoming().1 as u32)
    }

    /// An operand, for when `pushed` bytes have been put on the stack.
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
                let sum = with_offset(&referent.map_or(String::new(), |_| name()), offset);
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
        let displacement = with_offset(symbol, offset);
        match (base, self.syntax, &*displacement) {
            (None, Syntax::Att, _) => displacement,
            (None, Syntax::Intel, _) => format!("[{displacement}]"),
            (Some(base), Syntax::Att, "0") => format!("(%{base})"),
            (Some(base), Syntax::Att, _) => format!("{displacement}(%{base})"),
            (Some(base), Syntax::Intel, _) => format!("[{base} + {displacement}]"),
        }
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
