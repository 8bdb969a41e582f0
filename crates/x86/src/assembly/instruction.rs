//! One written instruction as bytes. Unlike the compiler's own, it may name high bytes, symbols and 32-bit addresses.

use assembler::{Cursor, Modifier};
use emit::RelocationKind;

use super::forms::{self, Choice, Operands};
use super::operand::{Bank, Memory, Operand, Register, condition_named, segment_named};
use super::{Reader, Syntax, Value};
use crate::table::{Form, Immediate, Traits};

const REX: u8 = 0x40;
const REX_W: u8 = 8;

impl Reader<'_, '_> {
    pub fn prefix(&mut self, name: &str) -> Option<()> {
        let byte = match &*name.to_ascii_lowercase() {
            "lock" => 0xf0,
            "rep" | "repe" | "repz" => 0xf3,
            "repne" | "repnz" => 0xf2,
            "notrack" => 0x3e,
            name => segment_named(name)?,
        };
        self.emit(&[byte]);
        Some(())
    }

    pub fn instruction(&mut self, mnemonic: &str, cursor: &mut Cursor) -> Option<()> {
        let (mnemonic, mut operands) = (&*mnemonic.to_ascii_lowercase(), Operands::new());
        while !cursor.is_empty() && (operands.is_empty() || cursor.eat(",")) {
            operands.push(self.operand(cursor)?);
        }
        if !self.dialect.mode.is_64() && !operands.iter().all(exists_on_i686) {
            return None;
        }
        if self.dialect.syntax == Syntax::Att {
            operands.reverse();
        }
        match (mnemonic, &operands[..]) {
            (_, &[Operand::Memory(Memory { address, is_bare: true, .. })])
                if mnemonic.starts_with('j') || mnemonic.starts_with("call") =>
            {
                self.branch(mnemonic, address)
            }
            ("push" | "pushq" | "pushl", &[Operand::Immediate(value)]) if self.suits_word(mnemonic, "push") => {
                let is_short = value.as_number().is_some_and(|number| i8::try_from(number).is_ok());
                self.emit(&[if is_short { 0x6a } else { 0x68 }]);
                self.absolute(value, if is_short { 1 } else { 4 }, true)
            }
            ("int", [Operand::Immediate(value)]) if value.as_number() == Some(3) => self.instruction("int3", cursor),
            (
                "mov" | "movq" | "movabs" | "movabsq",
                &[Operand::Register(Register { bank: Bank::General, number, bytes: 8 }), Operand::Immediate(value)],
            ) if mnemonic.contains("abs") || value.as_number().is_some_and(|number| i32::try_from(number).is_err()) => {
                self.emit(&[REX | REX_W | number >> 3, 0xb8 | number & 7]);
                self.absolute(value, 8, false)
            }
            _ => self.encode(forms::choose(mnemonic, &operands, self.dialect.syntax, self.dialect.mode.word)?),
        }
    }

    /// Whether a mnemonic is `stem`, with no suffix or with that of a word.
    fn suits_word(&self, mnemonic: &str, stem: &str) -> bool {
        mnemonic
            .strip_prefix(stem)
            .is_some_and(|suffix| ["", if self.dialect.mode.is_64() { "q" } else { "l" }].contains(&suffix))
    }

    /// Emits the distance to a value from the end of an instruction that has `following` bytes after this field.
    fn relative(&mut self, value: Value, following: u8, usual: RelocationKind) -> Option<()> {
        let to_end = 4 + i64::from(following);
        if let Some(distance) = self.distance_to(value) {
            return self.absolute(Value::number(distance.wrapping_sub(to_end)), 4, true);
        }
        let kind = match value.modifier {
            None => usual,
            Some(Modifier::Plt) => RelocationKind::Call,
            Some(Modifier::Relative(kind)) => kind,
            Some(Modifier::Absolute(_)) => return None,
        };
        let Value { plus: Some(symbol), minus: None, .. } = value else { return None };
        self.relocate(kind, symbol, value.offset.wrapping_sub(to_end))
    }

    fn branch(&mut self, mnemonic: &str, target: Value) -> Option<()> {
        let (short, long): (_, &[u8]) = match mnemonic {
            _ if self.suits_word(mnemonic, "call") => (None, &[0xe8]),
            _ if self.suits_word(mnemonic, "jmp") => (Some(0xeb), &[0xe9]),
            _ => {
                let cond = condition_named(mnemonic.strip_prefix('j')?)?.0;
                (Some(0x70 | cond), &[0x0f, 0x80 | cond])
            }
        };
        let near = self.distance_to(target).and_then(|distance| i8::try_from(distance.wrapping_sub(2)).ok());
        if let (Some(opcode), Some(distance)) = (short, near) {
            self.emit(&[opcode, distance as u8]);
            return Some(());
        }
        self.emit(long);
        self.relative(
            target,
            0,
            if self.dialect.mode.is_64() { RelocationKind::Call } else { RelocationKind::Relative32 },
        )
    }

    fn encode(&mut self, choice: Choice) -> Option<()> {
        let Choice { row, cond, size, reg, rm, .. } = choice;
        let size = if row.has(Traits::SIZED) { size } else { None };
        let (mut opcode, mut immediate) = (row.opcode | cond.0, choice.immediate);
        let mut immediate_bytes = match row.immediate {
            Immediate::None => 0,
            Immediate::Full => size?.min(4),
            _ => 1,
        };
        let number = immediate.and_then(Value::as_number);
        if size == Some(1) {
            opcode &= !1;
        } else if let Some(short) = number.and_then(|number| as_signed_byte(number, size?))
            && row.has(Traits::SHORT)
        {
            (opcode, immediate_bytes, immediate) = (opcode | 2, 1, Some(Value::number(short.into())));
        }
        self.prefixes(&choice, size)?;

        let field = match row.form {
            Form::Digit(digit) => digit,
            _ => reg.map_or(0, |reg| reg.code() & 7),
        } << 3;
        match (row.form, rm) {
            (Form::Plain(more), _) => self.emit(&[opcode, more.unwrap_or(0)][..1 + usize::from(more.is_some())]),
            (Form::InOpcode, Some(Operand::Register(rm))) => self.emit(&[opcode | rm.code() & 7]),
            (_, Some(Operand::Register(rm))) => self.emit(&[opcode, 0xc0 | field | rm.code() & 7]),
            (_, Some(Operand::Memory(memory))) => {
                self.emit(&[opcode]);
                self.address(field, memory.address, immediate_bytes)?;
            }
            _ => return None,
        }
        immediate
            .map_or(Some(()), |value| self.absolute(value, immediate_bytes, size == Some(8) && immediate_bytes == 4))
    }

    /// Everything that comes before the opcode's last byte.
    fn prefixes(&mut self, choice: &Choice, size: Option<u8>) -> Option<()> {
        let &Choice { row, reg, extra, .. } = choice;
        let (mut rm, mut index) = (None, None);
        match choice.rm {
            Some(Operand::Register(register)) => rm = Some(register),
            Some(Operand::Memory(Memory { address, segment, .. })) => {
                (rm, index) = (address.base, address.index.map(|(index, _)| index));
                self.emit(segment.as_slice());
                let all_are = |bytes| {
                    let index = index.filter(|index| index.bank != Bank::Vector);
                    rm.into_iter().chain(index).all(|register| register.bytes == bytes)
                };
                if !all_are(self.dialect.mode.word) {
                    all_are(4).then(|| self.emit(&[0x67]))?;
                }
            }
            _ => {}
        }
        let high_bit = |register: Option<Register>| register.map_or(0, |register| register.number >> 3);
        let is_wide = row.has(Traits::WIDE) || size == Some(8);
        if is_wide && !self.dialect.mode.is_64() && (!choice.vex || size.is_some()) {
            return None;
        }
        let rex = u8::from(is_wide) << 3 | high_bit(reg) << 2 | high_bit(index) << 1 | high_bit(rm);
        if choice.vex {
            let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == row.prefix)? as u8;
            let last = (!extra.map_or(0, Register::code) & 15) << 3 | u8::from(choice.is_wide) << 2 | prefix;
            match (rex & !4, row.map) {
                (0, 1) => self.emit(&[0xc5, (!rex & 4) << 5 | last]),
                _ => self.emit(&[0xc4, (!rex & 7) << 5 | row.map, (rex & REX_W) << 4 | last]),
            }
            return Some(());
        }
        self.emit((size == Some(2)).then_some(0x66).as_slice());
        self.emit((row.prefix != 0).then_some(row.prefix).as_slice());
        let mut registers = reg.into_iter().chain(rm);
        if rex != 0 || registers.clone().any(|register| register.bytes == 1 && register.number >= 4) {
            registers.all(|register| register.bank != Bank::High).then(|| self.emit(&[REX | rex]))?;
        }
        self.emit([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(row.map)]);
        Some(())
    }

    fn address(&mut self, field: u8, address: Value, following: u8) -> Option<()> {
        let displacement = Value { base: None, index: None, ..address };
        let index = match address.index {
            None => None,
            Some((Register { bank, number, .. }, scale @ (1 | 2 | 4 | 8))) if (bank, number) != (Bank::General, 4) => {
                Some((scale.ilog2() as u8) << 3 | number & 7)
            }
            Some(_) => return None,
        };
        if let Some(Register { bank: Bank::Rip, .. }) = address.base {
            index.is_none().then(|| self.emit(&[field | 5]))?;
            return match displacement.as_number() {
                Some(_) => self.absolute(displacement, 4, true),
                None => self.relative(displacement, following, RelocationKind::Relative32),
            };
        }
        let base = address.base.map(|base| base.number & 7);
        // Mode 0 with the number of `rbp` or `r13` means that there is no base.
        let (mode, bytes) = match (base, displacement.as_number()) {
            (None, _) => (0, 4),
            (Some(low), Some(0)) if low != 5 => (0, 0),
            (_, Some(-128..128)) => (0x40, 1),
            _ => (0x80, 4),
        };
        match (base, index) {
            (None, None) if !self.dialect.mode.is_64() => self.emit(&[field | 5]),
            (Some(low), None) if low != 4 => self.emit(&[mode | field | low]),
            _ => self.emit(&[mode | field | 4, index.unwrap_or(4) << 3 | base.unwrap_or(5)]),
        }
        if bytes == 0 { Some(()) } else { self.absolute(displacement, bytes, true) }
    }
}

fn exists_on_i686(operand: &Operand) -> bool {
    let exists = |Register { bank, number, bytes }| match bank {
        Bank::General => bytes < 8 && number < if bytes == 1 { 4 } else { 8 },
        bank => bank != Bank::Rip && number < 8,
    };
    match *operand {
        Operand::Register(register) => exists(register),
        Operand::Memory(Memory { address, .. }) => {
            address.base.into_iter().chain(address.index.map(|index| index.0)).all(exists)
        }
        Operand::Immediate(_) => true,
    }
}

/// The byte that gives a number when it is extended to `size` bytes.
fn as_signed_byte(number: i64, size: u8) -> Option<i8> {
    let wrapped = if size < 8 { number.wrapping_sub(1 << (8 * size)) } else { number };
    i8::try_from(number).ok().or(i8::try_from(wrapped).ok().filter(|&byte| byte < 0))
}
