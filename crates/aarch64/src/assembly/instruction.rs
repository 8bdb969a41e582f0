//! Reads one instruction, by trying each form that has its mnemonic.

use assembler::{Cursor, Value, require};
use emit::{RelocationKind, SymbolId};

use super::forms::{self, Form};
use super::operand::{Number, Piece, Register, Special, wide};
use super::{Assembler, MODIFIERS};
use crate::immediate::{self, low_bits};
use crate::registers::cc;
use crate::table::system_register;

pub fn assemble(assembler: &mut Assembler, mnemonic: &str, cursor: &mut Cursor) -> Option<()> {
    let mut mnemonic = mnemonic.to_ascii_lowercase();
    // A branch's condition may have another name, and needs no dot.
    if let Some(cond) = mnemonic.strip_prefix('b').and_then(|rest| cc::named(rest.trim_start_matches('.'))) {
        mnemonic = format!("b.{}", cc::NAMES[usize::from(cond.0)]);
    }
    let mut forms = forms::named(&mnemonic);
    forms.sort_by_key(|form| form.is_synonym);
    for form in &forms {
        let mut reader = Reader { assembler, cursor: *cursor, form, relocation: None };
        if let Some(fields) = reader.pieces(&form.pieces)
            && reader.cursor.is_empty()
        {
            *cursor = Cursor::new("");
            if let Some((kind, symbol, addend)) = reader.relocation {
                assembler.relocate_next(kind, symbol, addend)?;
            }
            assembler.emit(&(form.bits | fields).to_le_bytes());
            return Some(());
        }
    }
    // It may only have failed for want of a label that comes later, which has to be in its right place next time.
    assembler.emit(&[0; 4]);
    None
}

/// The letter and the number of a register, and what follows the number.
pub fn split_register(name: &str) -> Option<(char, u32, &str)> {
    let name = match name {
        "fp" => "x29",
        "lr" => "x30",
        "ip0" => "x16",
        "ip1" => "x17",
        "xzr" | "sp" => return Some(('x', 31, "")),
        "wzr" | "wsp" => return Some(('w', 31, "")),
        name => name,
    };
    let (prefix, rest) = (name.chars().next().filter(|&prefix| "wxbhsdqv".contains(prefix))?, &name[1..]);
    let (digits, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let end = if matches!(prefix, 'w' | 'x') { 31 } else { 32 };
    Some((prefix, digits.parse().ok().filter(|&number| number < end)?, suffix))
}

struct Reader<'r, 'a, 't> {
    assembler: &'r mut Assembler<'a>,
    cursor: Cursor<'t>,
    form: &'r Form,
    relocation: Option<(RelocationKind, SymbolId, i64)>,
}

/// Each of these gives the bits of what it has read.
impl Reader<'_, '_, '_> {
    fn pieces(&mut self, pieces: &[Piece]) -> Option<u32> {
        pieces.iter().try_fold(0, |bits, piece| Some(bits | self.piece(piece)?))
    }

    fn piece(&mut self, piece: &Piece) -> Option<u32> {
        match piece {
            Piece::Text(" ") => Some(0),
            Piece::Text(text) => {
                require(self.cursor.eat_keyword(text) || (text.len() == 1 && self.cursor.eat(text))).map(|()| 0)
            }
            Piece::Optional(pieces) => {
                let start = self.cursor;
                self.pieces(pieces).or_else(|| {
                    self.cursor = start;
                    Some(0)
                })
            }
            Piece::Register(register) => self.registers(register),
            Piece::Number(number) => self.field(number),
            Piece::Name(number, _) if self.cursor.starts_with("#") || self.starts_with_digit() => {
                number.encode(self.number()?)
            }
            Piece::Name(number, names) => {
                let name = self.word()?;
                let name = cc::named(&name).map_or(&*name, |cond| cc::NAMES[usize::from(cond.0)]);
                number.encode(names.iter().position(|&known| known == name)? as i64)
            }
            Piece::Label(kind) => self.label(*kind),
            Piece::Special(special, size) => self.special(*special, *size),
        }
    }

    fn word(&mut self) -> Option<String> {
        self.cursor.word().map(str::to_ascii_lowercase)
    }

    fn starts_with_digit(&self) -> bool {
        { self.cursor }.word().is_some_and(|word| word.starts_with(|first: char| first.is_ascii_digit()))
    }

    fn registers(&mut self, register: &Register) -> Option<u32> {
        let first = self.register(register)?;
        let follows =
            |reader: &mut Self, position: u8| require(reader.register(register)? == (first + u32::from(position)) % 32);
        if register.count > 1 && self.cursor.eat("-") {
            follows(self, register.count - 1)?;
        } else {
            (1..register.count)
                .try_for_each(|position| self.cursor.expect(",").and_then(|()| follows(self, position)))?;
        }
        register.encode(first)
    }

    /// Gives its number.
    fn register(&mut self, register: &Register) -> Option<u32> {
        let name = self.word()?;
        let (prefix, number, suffix) = split_register(&name)?;
        // A lane may be written with the shape of its vector.
        let is_lane_of = register.suffix.len() == 2 && suffix.len() > 2 && suffix.ends_with(&register.suffix[1..]);
        require(prefix == register.prefix && (suffix == register.suffix || is_lane_of))?;
        require(number < 31 || !register.is_general() || name == register.last)?;
        Some(number)
    }

    fn value(&mut self) -> Option<Value<()>> {
        self.cursor.eat("#");
        // A register is no symbol, and nor is the name of a shift.
        let first = { self.cursor }.word().map(str::to_ascii_lowercase).unwrap_or_default();
        require(split_register(&first).is_none() && !["lsl", "lsr", "asr", "ror"].contains(&&*first))?;
        self.assembler.expression(&mut self.cursor)
    }

    fn number(&mut self) -> Option<i64> {
        self.value()?.as_number()
    }

    /// A number that fits `size` bytes, as either a signed or an unsigned one.
    fn bits(&mut self, size: u8) -> Option<u64> {
        let number = self.number()?;
        require(size == 8 || (i32::MIN.into()..=u32::MAX.into()).contains(&number))?;
        Some(number as u64 & low_bits(8 * u32::from(size)))
    }

    fn field(&mut self, number: &Number) -> Option<u32> {
        if number.is_offset() && self.starts_modifier() {
            let plain = [
                RelocationKind::InPage8,
                RelocationKind::InPage16,
                RelocationKind::InPage32,
                RelocationKind::InPage64,
                RelocationKind::InPage128,
            ];
            let of_words =
                [RelocationKind::GotInPage, RelocationKind::TlsDescriptorLoad, RelocationKind::GotThreadOffsetInPage];
            let own = plain[number.step.ilog2() as usize];
            return self.modified(|kind| kind == own || (number.step == 8 && of_words.contains(&kind)));
        }
        number.encode(self.number()?)
    }

    fn starts_modifier(&self) -> bool {
        self.cursor.starts_with(":") || self.cursor.starts_with("#:")
    }

    /// Reads a symbol after a modifier such as `:lo12:`.
    fn modified(&mut self, suits: impl Fn(RelocationKind) -> bool) -> Option<u32> {
        self.cursor.eat("#");
        self.cursor.expect(":")?;
        let name = self.word()?;
        self.cursor.expect(":")?;
        let &(kind, _) = MODIFIERS.iter().find(|&&(kind, known)| known == name && suits(kind))?;
        let value = self.value()?;
        self.relocate(kind, value)
    }

    fn relocate(&mut self, kind: RelocationKind, value: Value<()>) -> Option<u32> {
        let Value { plus: Some(symbol), minus: None, offset, .. } = value else { return None };
        self.relocation = Some((kind, symbol, offset));
        Some(0)
    }

    fn label(&mut self, kind: RelocationKind) -> Option<u32> {
        if self.starts_modifier() {
            return self.modified(|modified| modified.field() == kind.field());
        }
        let value = self.value()?;
        let is_number = value.as_number().is_some();
        match self.assembler.distance_to(value).or(value.as_number()) {
            Some(distance) if kind != RelocationKind::Page || is_number => {
                let mut bytes = [0; 4];
                kind.field().patch(&mut bytes, distance).ok()?;
                Some(u32::from_le_bytes(bytes))
            }
            _ => self.relocate(kind, value),
        }
    }

    fn special(&mut self, special: Special, size: u8) -> Option<u32> {
        let bits = 8 * i64::from(size);
        let bitfield = |rotation: i64, top: i64| Some(((rotation % bits) << 16 | top << 10) as u32);
        match special {
            Special::Opposite => {
                cc::named(&self.word()?).filter(|cond| cond.0 < 14).map(|cond| u32::from(cond.inverse().0) << 12)
            }
            Special::Addend | Special::Negated => self.addend(special == Special::Negated),
            Special::Mask => immediate::mask(self.bits(size)?, size),
            Special::Complement => immediate::mask(!self.bits(size)?, size),
            Special::Wide | Special::Inverted => wide(self.bits(size)?, size, special == Special::Inverted),
            Special::LeftShift => {
                let amount = self.number().filter(|amount| (0..bits).contains(amount))?;
                bitfield(bits - amount, bits - 1 - amount)
            }
            Special::Extracted | Special::Inserted => {
                let start = self.number().filter(|start| (0..bits).contains(start))?;
                self.cursor.expect(",")?;
                let width = self.number().filter(|width| (1..=bits - start).contains(width))?;
                if special == Special::Extracted {
                    bitfield(start, start + width - 1)
                } else {
                    bitfield(bits - start, width - 1)
                }
            }
            Special::FloatZero => require(self.float()?.to_bits() == 0).map(|()| 0),
            Special::Float => Some(immediate::float(self.float()?.to_bits(), 8)? << 13),
            Special::Floats => Some(immediate::split_byte(immediate::float(self.float()?.to_bits(), 8)?)),
            Special::Bytes => {
                let (row, fields) = immediate::vector(self.bits(8)?)?;
                (*row == crate::table::MOVI_MASK).then_some(fields)
            }
            Special::System => system_register(&self.word()?),
        }
    }

    fn addend(&mut self, is_negated: bool) -> Option<u32> {
        use RelocationKind::{InPage, ThreadOffsetHigh, ThreadOffsetLow, TlsDescriptorAdd};
        const SHIFTED: u32 = 1 << 22;
        let fields = if self.starts_modifier() && !is_negated && self.form.mnemonic == "add" {
            self.modified(|kind| matches!(kind, InPage | TlsDescriptorAdd | ThreadOffsetHigh | ThreadOffsetLow))?;
            if matches!(self.relocation, Some((ThreadOffsetHigh, ..))) { SHIFTED } else { 0 }
        } else {
            let number = self.number()?;
            immediate::addend(if is_negated { number.checked_neg()? } else { number })?
        };
        if !self.cursor.eat(",") {
            return Some(fields);
        }
        require(self.cursor.eat_keyword("lsl"))?;
        match self.number()? {
            0 if fields & SHIFTED == 0 => Some(fields),
            12 if fields & SHIFTED == 0 || self.relocation.is_some() => Some(fields | SHIFTED),
            _ => None,
        }
    }

    fn float(&mut self) -> Option<f64> {
        self.cursor.eat("#");
        let sign = if self.cursor.eat("-") { -1.0 } else { 1.0 };
        Some(sign * self.cursor.word()?.parse::<f64>().ok()?)
    }
}
