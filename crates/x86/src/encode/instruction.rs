//! One instruction as bytes.

use codegen::Referent;
use codegen::frame::Frame as _;
use codegen::mir::{Reg, SlotId};
use emit::RelocationKind;

use super::Encoder;
use crate::inst::{Anchor, BASE, FIRST, INDEX, Inst, Op, SECOND};
use crate::registers::{RAX, RSP};
use crate::table::{Form, Immediate, MOV, MOV_STORE, Row, Traits};

/// The REX prefix, with its bits for 64 bits and for the fourth bit of the register, the index and the r/m or base.
pub(super) const REX: u8 = 0x40;
pub(super) const REX_W: u8 = 8;
const REX_R: u8 = 4;
const REX_X: u8 = 2;
pub(super) const REX_B: u8 = 1;

pub(super) const OPERAND_SIZE: u8 = 0x66;
const LOCK: u8 = 0xf0;
/// What comes before an opcode of the first map. The second and third have `0x38` or `0x3a` after it.
const ESCAPE: u8 = 0x0f;
const SHORT_VEX: u8 = 0xc5;
const LONG_VEX: u8 = 0xc4;
/// The prefixes that VEX stands for, by their numbers in it.
const VEX_PREFIXES: [u8; 4] = [0, OPERAND_SIZE, 0xf3, 0xf2];

/// The modes of the ModRM byte: a displacement of none, one or four bytes, or no memory at all.
const NO_DISPLACEMENT: u8 = 0x00;
const BYTE_DISPLACEMENT: u8 = 0x40;
const FULL_DISPLACEMENT: u8 = 0x80;
pub(super) const REGISTER_MODE: u8 = 0xc0;
/// In the r/m field, the number of `rsp` asks for a SIB byte. There it stands for no index.
const WITH_SIB: u8 = 4;
const NO_INDEX: u8 = 4;
/// With no displacement, the number of `rbp` or `r13` stands for no base, or on x86-64 in the r/m field for `rip`.
const NO_BASE: u8 = 5;

/// The opcodes that have shorter forms, without the bit that picks a byte, and those forms.
const SHIFT_BY_IMMEDIATE: u8 = 0xc0;
const SHIFT_BY_ONE: u8 = 0xd0;
const ARITHMETIC_IMMEDIATE: u8 = 0x80;
const ARITHMETIC_ON_ACCUMULATOR: u8 = 0x04;
const TEST_IMMEDIATE: u8 = 0xf6;
const TEST_ACCUMULATOR: u8 = 0xa8;
/// That bit, and the one that makes an immediate one signed byte.
const FULL_SIZE: u8 = 1;
const SHORT_IMMEDIATE: u8 = 2;

/// An operand's number in an encoding. An absent one gives 0.
#[inline]
fn code(reg: Reg) -> u8 {
    reg.number() & 15
}

/// `bit`, if a register's number needs a fourth.
#[inline]
fn extension(reg: Reg, bit: u8) -> u8 {
    (code(reg) >> 3) * bit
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
        let op = &inst.op;
        let is_move = op.is(&MOV) | op.is(&MOV_STORE);
        match op.anchor {
            Anchor::Slot(slot) if is_move && op.size >= 4 && op.segment == 0 && !inst.uses[INDEX].is_some() => {
                self.move_with_slot(op, either(inst.uses[SECOND], inst.def), slot)
            }
            _ => self.encode_any(inst),
        }
    }

    /// A short cut for the commonest instructions at `-O0`.
    #[inline]
    fn move_with_slot(&mut self, op: &Op, reg: Reg, slot: SlotId) {
        let (base, offset) = self.frame.slot(slot);
        let rex = if op.size == 8 { REX_W } else { 0 } | extension(reg, REX_R) | extension(base, REX_B);
        let mut out = Bytes::after(&mut self.text.bytes);
        out.push_if(rex != 0, REX | rex);
        let (field, displacement) = ((code(reg) & 7) << 3, op.displacement.wrapping_add(offset));
        out.address([op.row.opcode, field], base, Reg::NONE, 1, displacement, self.frame.mode.is_64());
        let end = out.end();
        self.text.bytes.truncate(end);
    }

    #[inline(never)]
    fn encode_any(&mut self, inst: &Inst) {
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
        let mut rex = extension(reg, REX_R) | extension(index, REX_X) | extension(rm, REX_B);
        if row.has(Traits::WIDE) || (size == 8 && row.has(Traits::SIZED)) {
            rex |= REX_W;
        }
        let is_byte = size == 1 && row.has(Traits::BYTE);
        if is_byte {
            opcode &= !FULL_SIZE;
        } else if row.has(Traits::SHORT) && i8::try_from(op.immediate).is_ok() {
            (opcode, immediate_bytes) = (opcode | SHORT_IMMEDIATE, 1);
        }
        if row.has(Traits::CONDITIONAL) {
            opcode |= op.cond.0;
        }

        let mut form = row.form;
        if let Form::Digit(digit) = form {
            // A shift by one needs no count, and arithmetic on the accumulator no operand.
            let on_accumulator = rm == RAX && !has_memory;
            let width = opcode & FULL_SIZE;
            match (row.map, opcode & !FULL_SIZE) {
                (0, SHIFT_BY_IMMEDIATE) if op.immediate == 1 => (opcode, immediate_bytes) = (SHIFT_BY_ONE | width, 0),
                (0, ARITHMETIC_IMMEDIATE) if on_accumulator => {
                    (opcode, form) = (digit << 3 | ARITHMETIC_ON_ACCUMULATOR | width, Form::Plain(None))
                }
                (0, TEST_IMMEDIATE) if on_accumulator && digit == 0 => {
                    (opcode, form) = (TEST_ACCUMULATOR | width, Form::Plain(None))
                }
                _ => {}
            }
        }

        let mut out = Bytes::after(&mut self.text.bytes);
        out.push_if(op.segment != 0, op.segment);
        if vex {
            out.vex(row, rex, extra, size);
        } else {
            if row.has(Traits::LOCK) || size == 2 || row.prefix != 0 {
                out.push_if(row.has(Traits::LOCK), LOCK);
                out.push_if(size == 2 && row.has(Traits::SIZED), OPERAND_SIZE);
                out.push_if(row.prefix != 0, row.prefix);
            }
            let rm_is_byte = !has_memory && (is_byte || row.names_byte_register());
            let has_rex = rex != 0 || (is_byte && needs_rex_as_byte(reg)) || (rm_is_byte && needs_rex_as_byte(rm));
            debug_assert!(!has_rex || self.frame.mode.is_64(), "i686 has no {inst:?}");
            out.push_if(has_rex, REX | rex);
            out.push_some([ESCAPE, if row.map == 2 { 0x38 } else { 0x3a }], row.map.min(2));
        }

        let field = match form {
            Form::Digit(digit) => digit << 3,
            _ => (code(reg) & 7) << 3,
        };
        let mut reference = None;
        match (form, op.anchor) {
            (Form::InOpcode, _) => out.push_some([opcode | code(rm) & 7], 1),
            (Form::Plain(more), _) => out.push_some([opcode, more.unwrap_or(0)], 1 + u8::from(more.is_some())),
            (Form::Pseudo(_), _) => unreachable!("{} is not one instruction", row.syntax),
            (_, Anchor::None) => out.push_some([opcode, REGISTER_MODE | field | code(rm) & 7], 2),
            (form, Anchor::Global(..) | Anchor::Pool | Anchor::Block(_))
                if let Some((kind, referent)) = as_displacement(op, form, rm, self.frame.mode.is_64()) =>
            {
                // Any long displacement makes room for the field, which is then cleared.
                out.address([opcode, field], rm, index, op.scale, i32::MAX, self.frame.mode.is_64());
                out.len -= 4;
                reference = Some((out.len, kind, referent, i64::from(displacement)));
                out.push_some([0; 4], 4);
            }
            (form, Anchor::Global(..) | Anchor::Pool | Anchor::Block(_)) => {
                out.push_some([opcode, field | NO_BASE], if form == Form::Relative { 1 } else { 2 });
                // The distance is counted from the end of the instruction.
                let (kind, referent) = referent(op);
                reference = Some((out.len, kind, referent, i64::from(displacement) - 4 - i64::from(immediate_bytes)));
                out.push_some([0; 4], 4);
            }
            _ => out.address([opcode, field], rm, index, op.scale, displacement, self.frame.mode.is_64()),
        }
        let immediate =
            if row.immediate == Immediate::Register { (code(inst.uses[BASE]) << 4).into() } else { op.immediate };
        out.push_some(immediate.to_le_bytes(), immediate_bytes);

        let (len, end) = (out.len, out.end());
        self.text.bytes.truncate(end);
        if let Some((offset, kind, referent, addend)) = reference {
            self.text.refer_back((len - offset).into(), kind, referent, addend);
        }
    }
}

/// How an anchor is filled in, if it is added to the registers and not counted from the instruction.
#[inline]
fn as_displacement(op: &Op, form: Form, base: Reg, is_64: bool) -> Option<(RelocationKind, Referent)> {
    use RelocationKind::*;
    let (kind, referent) = referent(op);
    match kind {
        ThreadOffset | TlsOffset32 => Some((kind, referent)),
        _ if is_64 || form == Form::Relative => None,
        Relative32 => Some((if base.is_some() { FromGot } else { Absolute32 }, referent)),
        _ => Some((kind, referent)),
    }
}

fn referent(op: &Op) -> (RelocationKind, Referent) {
    match op.anchor {
        Anchor::Global(id, kind) => (kind, Referent::Global(id)),
        Anchor::Block(function) => (RelocationKind::Relative32, Referent::Block(function, op.block())),
        _ => (RelocationKind::Relative32, Referent::Pool),
    }
}

/// No instruction is as long as this.
const LONGEST: usize = 16;

/// One instruction. Optional parts are always written and only sometimes counted, which takes no branch.
/// It is written in its place, because a processor is slow to copy bytes that it has only just stored.
struct Bytes<'a> {
    data: &'a mut [u8; LONGEST + 4],
    start: usize,
    len: u8,
}

impl<'a> Bytes<'a> {
    /// Adds room to `text`, which must then be cut at [`Self::end`].
    #[inline(always)]
    fn after(text: &'a mut Vec<u8>) -> Self {
        let start = text.len();
        text.extend_from_slice(&[0; LONGEST + 4]);
        Self { data: text.last_chunk_mut().expect("the room was just added"), start, len: 0 }
    }

    #[inline]
    fn end(self) -> usize {
        self.start + usize::from(self.len)
    }

    #[inline]
    fn push_some<const N: usize>(&mut self, bytes: [u8; N], count: u8) {
        self.data[usize::from(self.len) % LONGEST..][..N].copy_from_slice(&bytes);
        self.len += count;
    }

    #[inline]
    fn push_if(&mut self, condition: bool, byte: u8) {
        self.push_some([byte], condition.into());
    }

    /// The prefix that holds REX's bits and a further register, both inverted, and the opcode's own prefix and map.
    #[inline]
    fn vex(&mut self, row: &Row, rex: u8, extra: Reg, size: u8) {
        let prefix = VEX_PREFIXES.iter().position(|&prefix| prefix == row.prefix).unwrap_or(0) as u8;
        let last = (!code(extra) & 15) << 3 | u8::from(size == 32) << 2 | prefix;
        if rex & !REX_R == 0 && row.map == 1 {
            self.push_some([SHORT_VEX, (!rex & REX_R) << 5 | last], 2);
        } else {
            self.push_some([LONG_VEX, (!rex & (REX_R | REX_X | REX_B)) << 5 | row.map, (rex & REX_W) << 4 | last], 3);
        }
    }

    /// The opcode, and a memory operand that is made of registers.
    #[inline(always)]
    fn address(&mut self, [opcode, field]: [u8; 2], base: Reg, index: Reg, scale: u8, displacement: i32, is_64: bool) {
        let low = if base.is_some() { code(base) & 7 } else { NO_BASE };
        let (mode, displacement_bytes) = match displacement {
            _ if !base.is_some() => (NO_DISPLACEMENT, 4),
            0 if low != NO_BASE => (NO_DISPLACEMENT, 0),
            -128..128 => (BYTE_DISPLACEMENT, 1),
            _ => (FULL_DISPLACEMENT, 4),
        };
        let has_sib = index.is_some() || (!base.is_some() && is_64) || low == WITH_SIB;
        let index = if index.is_some() { (scale.trailing_zeros() as u8) << 3 | code(index) & 7 } else { NO_INDEX };
        self.push_some(
            [opcode, mode | field | if has_sib { WITH_SIB } else { low }, index << 3 | low],
            2 + u8::from(has_sib),
        );
        self.push_some(displacement.to_le_bytes(), displacement_bytes);
    }
}
