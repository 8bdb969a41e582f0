//! One machine instruction: its registers in their fields, and its offset in whichever form reaches.

use codegen::Referent;
use codegen::frame::Frame as _;
use codegen::mir::{Overlap, Reg};
use emit::RelocationKind;

use super::Encoder;
use crate::inst::{ADD, Anchor, BASE, FIRST, INDEX, Inst, Operands, inst};
use crate::registers::{SCRATCH, SP, code};
use crate::table::{self as a64, Traits, extension, single};

/// An instruction's bits, with its registers but without an offset or a distance.
#[inline(always)]
pub fn with_registers(inst: &Inst) -> u32 {
    let (row, [first, second, third, index]) = (inst.op.row, inst.uses.map(code));
    let fields = if row.has(Traits::LOADS) {
        code(inst.def) | third << 5 | index << 16
    } else if row.has(Traits::STORES) {
        first | third << 5 | index << 16
    } else if inst.overlap != Overlap::First && !row.has(Traits::EFFECT) {
        code(inst.def) | first << 5 | second << 16 | third << 10
    } else {
        with_unusual_registers(inst)
    };
    inst.op.bits | fields
}

fn with_unusual_registers(inst: &Inst) -> u32 {
    let (op, def, [first, second, third, _]) = (inst.op, code(inst.def), inst.uses.map(code));
    if op.is(&a64::CAS) {
        def << 16 | second << 5 | third
    } else if inst.overlap == Overlap::First {
        def | second << 5 | third << 16
    } else if op.is(&a64::CBZ) || op.is(&a64::TBZ) || op.is(&a64::MSR) {
        first
    } else {
        def | first << 5 | second << 16
    }
}

/// The relocation for the offset in its page of what an access of this size reaches.
pub fn in_page(size: u8) -> RelocationKind {
    use RelocationKind::*;
    [InPage8, InPage16, InPage32, InPage64, InPage128][size.ilog2() as usize]
}

impl Encoder<'_> {
    #[inline(always)]
    pub(super) fn word(&mut self, word: u32) {
        self.text.bytes.extend_from_slice(&word.to_le_bytes());
    }

    /// One that has no anchor, and whose result is where it has to be.
    #[inline(always)]
    pub(super) fn plain(&mut self, inst: Inst) {
        self.word(with_registers(&inst));
    }

    /// One that has a field for the linker to fill in.
    #[inline]
    pub(super) fn relocated(&mut self, inst: Inst, kind: RelocationKind, referent: Referent, addend: i32) {
        self.plain(inst);
        self.text.refer_back(4, kind, referent, addend.into());
    }

    #[inline(always)]
    pub(super) fn encode(&mut self, inst: &Inst) {
        let row = inst.op.row;
        if let (Anchor::Slot(slot), true) = (inst.op.anchor, row.has(Traits::LOADS | Traits::STORES)) {
            let (base, offset) = self.frame.slot(slot);
            self.access(with_registers(inst), inst.op.size, base, offset + inst.op.displacement);
        } else if let Some(pseudo) = row.pseudo {
            self.pseudo(pseudo, inst);
        } else {
            self.encode_any(inst);
        }
    }

    fn encode_any(&mut self, original: &Inst) {
        let (op, row) = (original.op, original.op.row);
        if original.overlap == Overlap::First {
            self.copy(original.def, original.uses[FIRST], 8);
        }
        let start = self.text.mark();
        match op.anchor {
            Anchor::None => self.plain(*original),
            Anchor::Zero if row.has(Traits::BARE) || original.uses[INDEX].is_some() => self.plain(*original),
            Anchor::Global(id, kind) => self.relocated(*original, kind, Referent::Global(id), op.displacement),
            Anchor::Pool => {
                self.relocated(inst(&a64::ADRP, 8).def(SCRATCH), RelocationKind::Page, Referent::Pool, op.displacement);
                self.relocated(original.third(SCRATCH), in_page(op.size), Referent::Pool, op.displacement);
            }
            _ => {
                let (base, offset) = self.place(original).expect("no access is to a block");
                self.access(with_registers(&original.third(Reg::NONE)), op.size, base, offset);
            }
        }
        if row.has(Traits::CALLS) {
            self.text.note_call(start);
        }
    }

    /// The register and the offset of a memory operand that the linker has no part in.
    #[inline]
    pub(super) fn place(&self, inst: &Inst) -> Option<(Reg, i32)> {
        let (base, offset) = match inst.op.anchor {
            Anchor::Zero => (inst.uses[BASE], 0),
            Anchor::Slot(slot) => self.frame.slot(slot),
            Anchor::Incoming => self.frame.incoming(),
            Anchor::Outgoing => (SP, 0),
            Anchor::None | Anchor::Global(..) | Anchor::Pool | Anchor::Block(_) => return None,
        };
        Some((base, offset + inst.op.displacement))
    }

    /// `word` is a load or a store of `size` bytes with a scaled offset, and has no base yet.
    #[inline(always)]
    pub(super) fn access(&mut self, word: u32, size: u8, base: Reg, offset: i32) {
        let scaled = (offset as u32).rotate_right(size.trailing_zeros());
        if scaled < 0x1000 {
            self.word(word | code(base) << 5 | scaled << 10);
        } else {
            self.access_unscaled(word, size, base, offset);
        }
    }

    #[inline(never)]
    fn access_unscaled(&mut self, word: u32, size: u8, base: Reg, offset: i32) {
        if (-0x100..0x100).contains(&offset) {
            return self.word(word & !single::SCALED | code(base) << 5 | (offset as u32 & 0x1ff) << 12);
        }
        let low = if offset % i32::from(size) == 0 && offset.abs() >= 0x1000 { offset & 0xfff } else { 0 };
        self.add_number(SCRATCH, base, offset - low);
        self.access(word, size, SCRATCH, low);
    }

    /// Either register may be the stack pointer. It only takes the scratch register for a number of 16 MiB or more.
    pub(super) fn add_number(&mut self, def: Reg, from: Reg, number: i32) {
        let sum = |number: i32| ADD.with_number(8, number.into()).map(|sum| sum.def(def));
        let low = number % 0x1000;
        match (sum(number), sum(number - low), sum(low)) {
            _ if number == 0 => self.copy(def, from, 8),
            (Some(whole), ..) => self.plain(whole.first(from)),
            (_, Some(high), Some(low)) => {
                self.plain(high.first(from));
                self.plain(low.first(def));
            }
            _ => {
                self.number(SCRATCH, i64::from(number) as u64, 8);
                self.plain(inst(&a64::ADD_EXTENDED, 8).def(def).first(from).second(SCRATCH).with(extension(8, false)));
            }
        }
    }
}
