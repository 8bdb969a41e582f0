//! One instruction as bytes.

use codegen::Referent;
use codegen::mir::Reg;
use emit::RelocationKind;
use ir::{BlockId, Id};

use super::Encoder;
use crate::inst::{Anchor, BASE, FIRST, INDEX, Inst, SECOND};
use crate::registers::RSP;
use crate::table::{Form, Immediate, Traits};

const REX: u8 = 0x40;
const REX_W: u8 = 8;

/// An operand's number in an encoding. An absent one gives 0.
#[inline]
fn code(reg: Reg) -> u8 {
    reg.number() & 15
}

/// Whether a general register's low byte can only be named with a REX prefix.
#[inline]
fn needs_rex_as_byte(reg: Reg) -> bool {
    (4..8).contains(&reg.number())
}

#[inline]
fn either(reg: Reg, other: Reg) -> Reg {
    if reg.is_some() { reg } else { other }
}

impl Encoder<'_> {
    /// Encodes a row that is one instruction. One that works in place has its result and `first` in one register.
    #[inline]
    pub(super) fn encode(&mut self, inst: &Inst) {
        let (op, def, first, second) = (&inst.op, inst.def, inst.uses[FIRST], inst.uses[SECOND]);
        let (row, size) = (op.row, op.size);
        let vex = self.uses_vex(row);
        let tied = if row.has(Traits::TIED) { first } else { Reg::NONE };
        // The operands in the register field, in the r/m field, and in the VEX prefix.
        let (reg, mut rm, extra) = match row.form {
            Form::Load if row.has(Traits::ACCUMULATES) => (def, inst.uses[BASE], second),
            Form::Load => (either(def, first), second, tied),
            Form::Store => (either(second, def), either(def, first), tied),
            Form::Digit(_) if vex && def.is_some() => (Reg::NONE, first, def),
            Form::Digit(_) | Form::InOpcode => (Reg::NONE, either(def, first), Reg::NONE),
            Form::Plain(_) | Form::Relative | Form::Pseudo(_) => (Reg::NONE, Reg::NONE, Reg::NONE),
        };
        let (mut index, mut displacement) = (Reg::NONE, op.displacement);
        let has_memory = op.has_memory();
        if has_memory {
            let offset;
            (rm, offset) = match op.anchor {
                Anchor::Slot(slot) => self.frame.slot(slot),
                Anchor::Incoming => self.frame.incoming(),
                Anchor::Outgoing => (RSP, 0),
                _ => (inst.uses[BASE], 0),
            };
            (index, displacement) = (inst.uses[INDEX], displacement.wrapping_add(offset));
        }

        let mut opcode = row.opcode;
        let mut immediate_bytes = match row.immediate {
            Immediate::None => 0,
            Immediate::Byte | Immediate::Register => 1,
            Immediate::Full => size.min(4),
        };
        let mut rex = code(reg) >> 3 << 2 | code(index) >> 3 << 1 | code(rm) >> 3;
        if row.has(Traits::WIDE) || (size == 8 && row.has(Traits::SIZED)) {
            rex |= REX_W;
        }
        let is_byte = size == 1 && row.has(Traits::BYTE);
        if is_byte {
            opcode &= !1;
        } else if row.has(Traits::SHORT) && i8::try_from(op.immediate).is_ok() {
            (opcode, immediate_bytes) = (opcode | 2, 1);
        }
        if row.has(Traits::CONDITIONAL) {
            opcode |= op.cond.0;
        }

        let out = &mut self.text.bytes;
        if op.segment != 0 {
            out.push(op.segment);
        }
        if vex {
            let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == row.prefix).unwrap_or(0) as u8;
            let last = (!code(extra) & 15) << 3 | u8::from(size == 32) << 2 | prefix;
            if rex & !4 == 0 && row.map == 1 {
                out.extend([0xc5, (!rex & 4) << 5 | last]);
            } else {
                out.extend([0xc4, (!rex & 7) << 5 | row.map, (rex & REX_W) << 4 | last]);
            }
        } else {
            if row.has(Traits::LOCK) {
                out.push(0xf0);
            }
            if size == 2 && row.has(Traits::SIZED) {
                out.push(0x66);
            }
            if row.prefix != 0 {
                out.push(row.prefix);
            }
            let rm_is_byte = !has_memory && (is_byte || row.memory_bytes == 1);
            if rex != 0 || (is_byte && needs_rex_as_byte(reg)) || (rm_is_byte && needs_rex_as_byte(rm)) {
                out.push(REX | rex);
            }
            if row.map != 0 {
                out.extend_from_slice([&[0x0f][..], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(row.map - 1)]);
            }
        }

        let field = match row.form {
            Form::Load | Form::Store => code(reg) & 7,
            Form::Digit(digit) => digit,
            Form::InOpcode => return out.push(opcode | code(rm) & 7),
            Form::Plain(more) => return out.extend([opcode].into_iter().chain(more)),
            Form::Relative => {
                out.push(opcode);
                return self.relative(inst, 0);
            }
            Form::Pseudo(_) => unreachable!("{} is not one instruction", row.syntax),
        } << 3;
        match op.anchor {
            Anchor::None => out.extend([opcode, 0xc0 | field | code(rm) & 7]),
            Anchor::Global(id, kind @ (RelocationKind::ThreadOffset | RelocationKind::TlsOffset32)) => {
                self.address(opcode, field, rm, index, op.scale, i32::MAX);
                self.text.bytes.truncate(self.text.bytes.len() - 4);
                self.text.refer(kind, Referent::Global(id), displacement.into());
            }
            Anchor::Global(..) | Anchor::Pool | Anchor::Block(_) => {
                out.extend([opcode, field | 5]);
                self.relative(inst, immediate_bytes);
            }
            _ => self.address(opcode, field, rm, index, op.scale, displacement),
        }
        match immediate_bytes {
            0 => {}
            1 if row.immediate == Immediate::Register => self.text.bytes.push(code(inst.uses[BASE]) << 4),
            1 => self.text.bytes.push(op.immediate as u8),
            2 => self.text.bytes.extend((op.immediate as u16).to_le_bytes()),
            _ => self.text.bytes.extend(op.immediate.to_le_bytes()),
        }
    }

    /// The opcode, and a memory operand that is made of registers.
    #[inline]
    fn address(&mut self, opcode: u8, field: u8, base: Reg, index: Reg, scale: u8, displacement: i32) {
        let out = &mut self.text.bytes;
        let low = if base.is_some() { code(base) & 7 } else { 5 };
        // Mode 0 with the number of `rbp` or `r13` means that there is no base.
        let mode = match displacement {
            _ if !base.is_some() => 0,
            0 if low != 5 => 0,
            -128..128 => 0x40,
            _ => 0x80,
        };
        if index.is_some() || !base.is_some() || low == 4 {
            let index = if index.is_some() { (scale.trailing_zeros() as u8) << 3 | code(index) & 7 } else { 4 };
            out.extend([opcode, mode | field | 4, index << 3 | low]);
        } else {
            out.extend([opcode, mode | field | low]);
        }
        if mode == 0x40 {
            out.push(displacement as u8);
        } else if mode == 0x80 || !base.is_some() {
            out.extend(displacement.to_le_bytes());
        }
    }

    /// The distance to the anchor from the end of an instruction that has `following` bytes after this field.
    fn relative(&mut self, inst: &Inst, following: u8) {
        let (kind, referent) = match inst.op.anchor {
            Anchor::Global(id, kind) => (kind, Referent::Global(id)),
            Anchor::Block(function) => {
                (RelocationKind::Relative32, Referent::Block(function, BlockId::new(inst.op.immediate as usize)))
            }
            _ => (RelocationKind::Relative32, Referent::Pool),
        };
        self.text.refer(kind, referent, i64::from(inst.op.displacement) - 4 - i64::from(following));
    }
}
