//! Pseudo-instructions, whose form has to wait for their registers and for the frame.

use codegen::Referent;
use codegen::mir::{Cond, Reg};
use emit::RelocationKind::{self, *};
use ir::{BlockId, GlobalId, Id};

use super::{Encoder, Jump};
use crate::immediate;
use crate::inst::{Address, Anchor, Inst, Operands, inst, shaped};
use crate::registers::{SCRATCH, SP, SPARE, VECTOR, cc, code, x};
use crate::table::{self as a64, Pseudo, Shape, extension};

impl Encoder<'_> {
    #[inline]
    pub(super) fn copy(&mut self, to: Reg, from: Reg, size: u8) {
        if to == from {
            return;
        }
        self.plain(if VECTOR.contains(to) {
            // A whole register is renamed at no cost on more processors.
            shaped(&a64::MOV_V, Shape::full(1)).def(to).first(from).second(from)
        } else if to == SP || from == SP {
            inst(&a64::ADD_IMM, 8).def(to).first(from)
        } else {
            inst(&a64::MOV, size).def(to).second(from)
        });
    }

    #[inline]
    pub(super) fn number(&mut self, def: Reg, value: u64, size: u8) {
        if let Ok(short) = u16::try_from(value) {
            return self.plain(inst(&a64::MOVZ, 4).def(def).with(u32::from(short) << 5));
        }
        for word in immediate::moves(value, size) {
            self.word(word | code(def));
        }
    }

    pub(super) fn pseudo(&mut self, pseudo: Pseudo, original: &Inst) {
        let (op, def, [first, second, third, _]) = (original.op, original.def, original.uses);
        match pseudo {
            Pseudo::Copy => self.copy(def, first, op.size),
            Pseudo::Number => self.number(def, op.number(), op.size),
            Pseudo::Address => self.address(original),
            Pseudo::Swap if VECTOR.contains(first) => {
                for (to, other) in [(first, second), (second, first), (first, second)] {
                    self.plain(shaped(&a64::EOR_V, Shape::full(1)).def(to).first(to).second(other));
                }
            }
            Pseudo::Swap => {
                for (to, from) in [(SCRATCH, first), (first, second), (second, SCRATCH)] {
                    self.copy(to, from, 8);
                }
            }
            Pseudo::MoveIf => {
                let (cond, from) = if def == first { (op.cond().inverse(), second) } else { (op.cond(), first) };
                self.copy(def, if def == first { def } else { second }, op.size);
                self.only_if(cond, |encoder| encoder.copy(def, from, op.size));
            }
            Pseudo::Allocate => self.allocate(def, first, op.bits),
            Pseudo::PoppingCall => {
                self.encode(&match op.anchor {
                    Anchor::Global(id, kind) => inst(&a64::BL, 8).memory(Address::global(id, kind)),
                    _ => inst(&a64::BLR, 8).first(first),
                });
                self.restore_popped(op.bits);
            }
            Pseudo::Return => self.epilogue(original, |encoder| encoder.plain(inst(&a64::RET, 8))),
            Pseudo::TailCall => self.epilogue(original, |encoder| match op.anchor {
                Anchor::Global(id, _) => encoder.relocated(inst(&a64::B, 8), Jump26, Referent::Global(id), 0),
                _ => encoder.plain(inst(&a64::BR, 8).first(first)),
            }),
            Pseudo::FailIf => {
                let call = inst(&a64::BL, 8).memory(Address::at(op.anchor, 0));
                self.only_if(op.cond(), |encoder| encoder.encode(&call));
            }
            Pseudo::ThreadLocal => {
                if let Anchor::Global(id, _) = op.anchor {
                    self.call_descriptor(id);
                }
            }
            Pseudo::CopyBytes | Pseudo::SetBytes => {
                self.fill_bytes(first, second, third, pseudo == Pseudo::CopyBytes);
            }
            Pseudo::Update => self.update_exclusively(original),
            Pseudo::Exchange => self.exchange_exclusively(original),
            Pseudo::ExchangePair => self.exchange_pair_exclusively(original),
            Pseudo::Barrier => {}
            Pseudo::Room => self.text.leave_room(op.bits),
            Pseudo::Assembly => self.selected.assembly[op.bits as usize].inline.paste(op.bits as usize, self.text),
        }
    }

    fn address(&mut self, original: &Inst) {
        let (op, def) = (original.op, original.def);
        if let Some((base, offset)) = self.place(original) {
            return self.add_number(def, base, offset);
        }
        let (referent, page) = match op.anchor {
            Anchor::Global(id, page) => (Referent::Global(id), page),
            Anchor::Block(function) => (Referent::Block(function, BlockId::new(op.bits as usize)), Page),
            _ => (Referent::Pool, Page),
        };
        self.relocated(inst(&a64::ADRP, 8).def(def), page, referent, op.displacement);
        let entry = inst(&a64::LDR, 8).def(def).third(def);
        let (second, kind): (_, RelocationKind) = match page {
            GotPage => (entry, GotInPage),
            TlsDescriptorPage => (entry, TlsDescriptorLoad),
            GotThreadOffsetPage => (entry, GotThreadOffsetInPage),
            _ => (inst(&a64::ADD_IMM, 8).def(def).first(def), InPage),
        };
        self.relocated(second, kind, referent, op.displacement);
    }

    fn call_descriptor(&mut self, variable: GlobalId) {
        let sequence = [
            (inst(&a64::ADRP, 8).def(x(0)), TlsDescriptorPage),
            (inst(&a64::LDR, 8).def(x(1)).third(x(0)), TlsDescriptorLoad),
            (inst(&a64::ADD_IMM, 8).def(x(0)).first(x(0)), TlsDescriptorAdd),
            (inst(&a64::BLR, 8).first(x(1)), TlsDescriptorCall),
        ];
        for (inst, kind) in sequence {
            self.relocated(inst, kind, Referent::Global(variable), 0);
        }
    }

    /// From the last byte to the first.
    fn fill_bytes(&mut self, target: Reg, source: Reg, count: Reg, copies: bool) {
        let (byte_of, test) =
            (|base| Address::indexed(base, SPARE, extension(8, false)), inst(&a64::CBZ, 8).first(SPARE));
        self.copy(SPARE, count, 8);
        self.skipped_by(Jump::on_register(cc::EQ, &test), |encoder| {
            encoder.repeated_by(Jump::on_register(cc::NE, &test), |encoder| {
                encoder.add_number(SPARE, SPARE, -1);
                if copies {
                    encoder.plain(inst(&a64::LDR, 1).def(SCRATCH).memory(byte_of(source)));
                }
                encoder.plain(inst(&a64::STR, 1).first(if copies { SCRATCH } else { source }).memory(byte_of(target)));
            });
        });
    }

    /// Jumps over a few instructions unless a condition holds.
    fn only_if(&mut self, cond: Cond, body: impl FnOnce(&mut Self)) {
        self.skipped_by(Jump::on_flags(cond.inverse()), body);
    }

    /// Puts a jump to their end before a few instructions.
    pub(super) fn skipped_by(&mut self, jump: Jump, body: impl FnOnce(&mut Self)) {
        let start = self.text.bytes.len();
        self.word(0);
        body(self);
        let word = jump.by((self.text.bytes.len() - start) as i32);
        self.text.bytes[start..start + 4].copy_from_slice(&word.to_le_bytes());
    }

    /// Puts a jump to their start after a few instructions.
    pub(super) fn repeated_by(&mut self, jump: Jump, body: impl FnOnce(&mut Self)) {
        let start = self.text.bytes.len();
        body(self);
        self.word(jump.by(-((self.text.bytes.len() - start) as i32)));
    }
}
