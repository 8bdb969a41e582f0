//! AArch64's part of the [`assembler`]: its instructions, which are read and written from the same table.

pub mod forms;
mod instruction;
pub mod operand;
mod template;
#[cfg(test)]
mod tests;

use assembler::{Cursor, Modifier, Value};
use codegen::encode::Jump as _;
use emit::RelocationKind::{self, *};

pub use self::instruction::split_register;
pub use self::template::{Argument, Statement};
use crate::encode::Jump;
use crate::registers::{dwarf_number, v, x};

type Assembler<'a> = assembler::Assembler<'a, Dialect>;

/// What stands between colons before a symbol, for each relocation that has such a word.
pub const MODIFIERS: [(RelocationKind, &str); 15] = [
    (InPage, "lo12"),
    (InPage8, "lo12"),
    (InPage16, "lo12"),
    (InPage32, "lo12"),
    (InPage64, "lo12"),
    (InPage128, "lo12"),
    (GotPage, "got"),
    (GotInPage, "got_lo12"),
    (TlsDescriptorPage, "tlsdesc"),
    (TlsDescriptorLoad, "tlsdesc_lo12"),
    (TlsDescriptorAdd, "tlsdesc_lo12"),
    (GotThreadOffsetPage, "gottprel"),
    (GotThreadOffsetInPage, "gottprel_lo12"),
    (ThreadOffsetHigh, "tprel_hi12"),
    (ThreadOffsetLow, "tprel_lo12_nc"),
];

#[derive(Clone, Copy)]
pub struct Dialect;

impl assembler::Dialect for Dialect {
    type Register = ();

    const COMMENT: &'static str = "//";
    const WORD_BYTES: u8 = 4;
    const ALIGNS_BY_POWER: bool = true;
    const MODIFIERS: &'static [(&'static str, Modifier)] = &[];
    const JUMP: &'static str = "b";

    fn instruction(assembler: &mut Assembler, mnemonic: &str, cursor: &mut Cursor) -> Option<()> {
        instruction::assemble(assembler, mnemonic, cursor)
    }

    fn directive(assembler: &mut Assembler, name: &str, cursor: &mut Cursor) -> Option<()> {
        match name {
            ".inst" => assembler.data(cursor, 4),
            ".xword" | ".dword" => assembler.data(cursor, 8),
            // Every instruction is allowed already.
            ".arch" | ".arch_extension" | ".cpu" => cursor.section_name().map(|_| ()),
            ".tlsdesccall" => {
                let Value { plus: Some(symbol), minus: None, offset, .. } = assembler.expression(cursor)? else {
                    return None;
                };
                assembler.relocate_next(TlsDescriptorCall, symbol, offset)
            }
            _ => None,
        }
    }

    fn dwarf_register(self, cursor: &mut Cursor) -> Option<u8> {
        let name = cursor.word()?.to_ascii_lowercase();
        let (prefix, number, _) = split_register(&name)?;
        Some(dwarf_number(if matches!(prefix, 'w' | 'x') { x(number as u8) } else { v(number as u8) }))
    }

    fn pad_code(bytes: &mut Vec<u8>, count: usize, filler: Option<i64>) -> bool {
        if filler.is_none() {
            bytes.resize(bytes.len() + count % 4, 0);
            Jump::write_padding(count - count % 4, bytes);
        }
        filler.is_none()
    }

    fn system_setup(self) -> (&'static [&'static str], &'static str) {
        (&["-march=all"], "")
    }
}
