//! x86's part of the [`assembler`]: its instructions, in AT&T and Intel syntax.

mod forms;
mod instruction;
mod operand;
mod template;
#[cfg(test)]
mod tests;

use std::ops::{Deref, DerefMut};

use assembler::{Assembler, Cursor, Grammar, Modifier};
use codegen::mir::Reg;
use codegen::{Assembly, Settings, Unsupported};
use emit::RelocationKind;
use ir::Module;

pub use self::operand::{Bank, Register, condition_name, condition_named};
pub use self::template::{Argument, Statement};
use crate::encode::{NOP, push_nops};
use crate::mode::Mode;
use crate::registers::xmm;

type Value = assembler::Value<Register>;

const INTEL: Grammar<Register> = Grammar {
    operators: &[&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]],
    shifts_signed: true,
    has_brackets: true,
    register: |cursor| Register::parse_bare_if(true)(cursor),
    is_reserved: Register::is_foreign,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Att,
    Intel,
}

#[derive(Clone, Copy)]
struct Dialect {
    mode: &'static Mode,
    syntax: Syntax,
}

/// The assembler, while it reads one instruction.
struct Reader<'r, 'a>(&'r mut Assembler<'a, Dialect>);

impl<'a> Deref for Reader<'_, 'a> {
    type Target = Assembler<'a, Dialect>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl DerefMut for Reader<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.0
    }
}

pub fn assemble_module(module: &Module, settings: &Settings) -> Result<Assembly, Unsupported> {
    let syntax = if settings.intel_syntax { Syntax::Intel } else { Syntax::Att };
    assembler::assemble_module(module, settings, Dialect { mode: Mode::of(settings.target), syntax })
}

impl assembler::Dialect for Dialect {
    type Register = Register;

    const COMMENT: &'static str = "#";
    const WORD_BYTES: u8 = 2;
    const ALIGNS_BY_POWER: bool = false;
    const MODIFIERS: &'static [(&'static str, Modifier)] = &[
        ("plt", Modifier::Plt),
        ("gotpcrel", Modifier::Relative(RelocationKind::Got)),
        ("gottpoff", Modifier::Relative(RelocationKind::GotThreadOffset)),
        ("tlsgd", Modifier::Relative(RelocationKind::TlsIndex)),
        ("tlsld", Modifier::Relative(RelocationKind::TlsModuleIndex)),
        ("tpoff", Modifier::Absolute(RelocationKind::ThreadOffset)),
        ("dtpoff", Modifier::Absolute(RelocationKind::TlsOffset32)),
        ("secrel32", Modifier::Absolute(RelocationKind::SectionOffset32)),
        ("imgrel", Modifier::Absolute(RelocationKind::ImageOffset32)),
    ];
    const JUMP: &'static str = "jmp";

    fn instruction(assembler: &mut Assembler<Self>, mnemonic: &str, cursor: &mut Cursor) -> Option<()> {
        let (mut reader, mut mnemonic) = (Reader(assembler), mnemonic);
        while reader.prefix(mnemonic).is_some() {
            if cursor.is_empty() {
                return Some(());
            }
            mnemonic = cursor.name()?;
        }
        reader.instruction(mnemonic, cursor)
    }

    fn directive(assembler: &mut Assembler<Self>, name: &str, cursor: &mut Cursor) -> Option<()> {
        let dialect = &mut assembler.dialect;
        match name {
            ".intel_syntax" => (dialect.syntax, _) = (Syntax::Intel, cursor.eat("noprefix")),
            ".att_syntax" => (dialect.syntax, _) = (Syntax::Att, cursor.eat("prefix")),
            ".code64" | ".code32" if (name == ".code64") == dialect.mode.is_64() => {}
            _ => return None,
        }
        Some(())
    }

    fn dwarf_register(self, cursor: &mut Cursor) -> Option<u8> {
        Some(match Register::parse_bare_if(true)(cursor)? {
            Register { bank: Bank::Rip, .. } => self.mode.architecture.dwarf_registers().return_address,
            Register { bank: Bank::Vector, number, .. } => self.mode.dwarf_number(xmm(number)),
            Register { number, .. } => self.mode.dwarf_number(Reg::physical(number)),
        })
    }

    fn pad_code(bytes: &mut Vec<u8>, count: usize, filler: Option<i64>) -> bool {
        let does_nothing = filler.is_none_or(|byte| byte == NOP.into());
        if does_nothing {
            push_nops(bytes, count);
        }
        does_nothing
    }

    fn system_setup(self) -> (&'static [&'static str], &'static str) {
        let options = if self.mode.is_64() { &["--64", "-mx86-used-note=no"] } else { &["--32", "-mx86-used-note=no"] };
        (options, if self.syntax == Syntax::Intel { ".intel_syntax noprefix\n" } else { "" })
    }

    /// LLVM never expects a `%` in Intel syntax.
    fn for_system(statement: &str) -> &str {
        if statement == ".intel_syntax" { ".intel_syntax noprefix" } else { statement }
    }
}
