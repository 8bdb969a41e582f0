//! One instruction as bytes.

use codegen::Referent;
use codegen::frame::Frame as _;
use codegen::mir::Reg;
use emit::RelocationKind;

use super::Encoder;
use crate::inst::{Anchor, BASE, FIRST, INDEX, Inst, Op, SECOND};
use crate::registers::{RAX, RSP};
use crate::table::{Form, Immediate, Row, Traits};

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
    #[inline(never)]
    pub(super) fn encode(&mut self, inst: &Inst) {
        let op = &inst.op;
        let is_plain =
            op.row.has(Traits::PLAIN) && !self.uses_vex(op.row) && op.size != 2 && op.segment == 0 && self.is_64;
        if !is_plain || !self.encode_plain(inst) {
            self.encode_any(inst);
        }
    }

    /// Encodes a whole register's load or store, or an address, that has only a base. Two thirds of all code at `-O0` is.
    #[inline(always)]
    pub(super) fn encode_move(&mut self, inst: &Inst) -> bool {
        let op = &inst.op;
        if !op.row.has(Traits::MOVES) || op.size < 4 || op.segment != 0 || inst.uses[INDEX].is_some() {
            return false;
        }
        let reg = either(inst.uses[SECOND], inst.def);
        let rex = op.size & REX_W | extension(reg, REX_R);
        let (base, offset, rex) = match op.anchor {
            // A slot is reached from `rsp` or `rbp`.
            Anchor::Slot(slot) => {
                let (base, offset) = self.frame.slot(slot);
                (base, offset, rex)
            }
            Anchor::Zero if inst.uses[BASE].is_some() => (inst.uses[BASE], 0, rex | extension(inst.uses[BASE], REX_B)),
            _ => return false,
        };
        let mut out = Bytes::after(&mut self.text.bytes);
        out.push_if(rex != 0, REX | rex);
        out.based([op.row.opcode, (code(reg) & 7) << 3], code(base) & 7, op.displacement.wrapping_add(offset));
        let end = out.end();
        self.text.bytes.truncate(end);
        true
    }

    /// Encodes a move from one general register to another.
    #[inline(always)]
    pub(super) fn encode_copy(&mut self, to: Reg, from: Reg, size: u8) {
        let rex = size & REX_W | extension(to, REX_R) | extension(from, REX_B);
        let mut out = Bytes::after(&mut self.text.bytes);
        out.push_if(rex != 0, REX | rex);
        out.push_some([crate::table::MOV.opcode, REGISTER_MODE | (code(to) & 7) << 3 | code(from) & 7], 2);
        let end = out.end();
        self.text.bytes.truncate(end);
    }

    /// Does what [`Self::encode_any`] does, at a third of the cost, for 64-bit code with no prefix but REX. It leaves a
    /// few operands and the special short forms to that.
    #[inline(always)]
    fn encode_plain(&mut self, inst: &Inst) -> bool {
        let (op, def, first, second) = (&inst.op, inst.def, inst.uses[FIRST], inst.uses[SECOND]);
        let (row, size) = (op.row, op.size);
        let (mut opcode, mut immediate_bytes) = opcode_of(op);
        let (reg, field, mut rm) = match row.form {
            Form::Load => (either(def, first), 0, second),
            Form::Store => (either(second, def), 0, either(def, first)),
            Form::Digit(digit) => (Reg::NONE, digit << 3, either(def, first)),
            _ => return self.encode_without_modrm(inst),
        };
        let field = field | (code(reg) & 7) << 3;
        let is_byte = size == 1 && row.has(Traits::BYTE);
        let mut rex = extension(reg, REX_R) | if is_byte && needs_rex_as_byte(reg) { REX } else { 0 };
        if row.has(Traits::WIDE) || (size == 8 && row.has(Traits::SIZED)) {
            rex |= REX_W;
        }
        let (index, mut displacement) = (inst.uses[INDEX], op.displacement);
        match op.anchor {
            Anchor::None if (is_byte || row.names_byte_register()) && needs_rex_as_byte(rm) => rex |= REX,
            Anchor::None => {}
            Anchor::Zero if inst.uses[BASE].is_some() => rm = inst.uses[BASE],
            Anchor::Slot(slot) => {
                let offset;
                (rm, offset) = self.frame.slot(slot);
                displacement = displacement.wrapping_add(offset);
            }
            Anchor::Global(_, RelocationKind::Relative32 | RelocationKind::GotLoad | RelocationKind::GotCall) => {}
            _ => return false,
        }
        if let Form::Digit(digit) = row.form {
            match short_form(op, opcode, digit, rm == RAX && !op.has_memory()) {
                Some((shorter, Form::Digit(_))) => (opcode, immediate_bytes) = (shorter, 0),
                Some(_) => return false,
                None => {}
            }
        }
        rex |= extension(index, REX_X) | extension(rm, REX_B);

        let mut out = Bytes::after(&mut self.text.bytes);
        out.push_if(rex != 0, REX | rex);
        out.push_if(row.map != 0, ESCAPE);
        match op.anchor {
            Anchor::None => out.push_some([opcode, REGISTER_MODE | field | code(rm) & 7], 2),
            // The room that was added is all zeros.
            Anchor::Global(..) => out.push_some([opcode, field | NO_BASE], 6),
            _ if index.is_some() => out.address([opcode, field], rm, index, op.scale, displacement, true),
            _ => out.based([opcode, field], code(rm) & 7, displacement),
        }
        out.push_some(op.immediate.to_le_bytes(), immediate_bytes);
        let end = out.end();
        self.text.bytes.truncate(end);
        if let Anchor::Global(id, kind) = op.anchor {
            let distance = 4 + immediate_bytes;
            let addend = i64::from(displacement) - i64::from(distance);
            self.text.refer_back(distance.into(), kind, Referent::Global(id), addend);
        }
        true
    }

    #[inline(always)]
    fn encode_without_modrm(&mut self, inst: &Inst) -> bool {
        let (row, reg) = (inst.op.row, either(inst.def, inst.uses[FIRST]));
        if row.map != 0 || row.has(Traits::SIZED | Traits::WIDE) || row.immediate != Immediate::None {
            return false;
        }
        match (row.form, inst.op.anchor) {
            (Form::Plain(None), _) => self.text.bytes.push(row.opcode),
            (Form::InOpcode, _) if code(reg) < 8 => self.text.bytes.push(row.opcode | code(reg)),
            _ => return false,
        }
        true
    }

    /// Encodes a direct call.
    #[inline(always)]
    pub(super) fn encode_relative(&mut self, call: &Inst, callee: ir::GlobalId, kind: RelocationKind) {
        self.text.bytes.extend([call.op.row.opcode, 0, 0, 0, 0]);
        self.text.refer_back(4, kind, Referent::Global(callee), i64::from(call.op.displacement) - 4);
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

        let (mut opcode, mut immediate_bytes) = opcode_of(op);
        let mut rex = extension(reg, REX_R) | extension(index, REX_X) | extension(rm, REX_B);
        if row.has(Traits::WIDE) || (size == 8 && row.has(Traits::SIZED)) {
            rex |= REX_W;
        }
        let (is_byte, mut form) = (size == 1 && row.has(Traits::BYTE), row.form);
        if let Form::Digit(digit) = form
            && let Some(shorter) = short_form(op, opcode, digit, rm == RAX && !has_memory)
        {
            (opcode, form) = shorter;
            if let Form::Digit(_) = form {
                immediate_bytes = 0;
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

/// The opcode for an instruction's size, immediate and condition, and the bytes of that immediate.
#[inline(always)]
fn opcode_of(op: &Op) -> (u8, u8) {
    let row = op.row;
    let opcode = if row.has(Traits::CONDITIONAL) { row.opcode | op.cond.0 } else { row.opcode };
    let immediate_bytes = match row.immediate {
        Immediate::None => 0,
        Immediate::Byte | Immediate::Register => 1,
        Immediate::Full => op.size.min(4),
    };
    if op.size == 1 && row.has(Traits::BYTE) {
        (opcode & !FULL_SIZE, immediate_bytes)
    } else if row.has(Traits::SHORT) && i8::try_from(op.immediate).is_ok() {
        (opcode | SHORT_IMMEDIATE, 1)
    } else {
        (opcode, immediate_bytes)
    }
}

/// A shift by one needs no count, and arithmetic on the accumulator no operand.
#[inline(always)]
fn short_form(op: &Op, opcode: u8, digit: u8, on_accumulator: bool) -> Option<(u8, Form)> {
    let width = opcode & FULL_SIZE;
    match opcode & !FULL_SIZE {
        _ if op.row.map != 0 => None,
        SHIFT_BY_IMMEDIATE if op.immediate == 1 => Some((SHIFT_BY_ONE | width, Form::Digit(digit))),
        ARITHMETIC_IMMEDIATE if on_accumulator => {
            Some((digit << 3 | ARITHMETIC_ON_ACCUMULATOR | width, Form::Plain(None)))
        }
        TEST_IMMEDIATE if on_accumulator && digit == 0 => Some((TEST_ACCUMULATOR | width, Form::Plain(None))),
        _ => None,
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

/// The mode for a displacement from a base with these low bits, and its bytes.
#[inline(always)]
fn displacement_form(low: u8, displacement: i32) -> (u8, u8) {
    match displacement {
        0 if low != NO_BASE => (NO_DISPLACEMENT, 0),
        -128..128 => (BYTE_DISPLACEMENT, 1),
        _ => (FULL_DISPLACEMENT, 4),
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

    /// The opcode, and a memory operand that is only a base, of which these are the low three bits.
    #[inline(always)]
    fn based(&mut self, [opcode, field]: [u8; 2], low: u8, displacement: i32) {
        let (mode, displacement_bytes) = displacement_form(low, displacement);
        self.push_some([opcode, mode | field | low, NO_INDEX << 3 | WITH_SIB], 2 + u8::from(low == WITH_SIB));
        self.push_some(displacement.to_le_bytes(), displacement_bytes);
    }

    /// The opcode, and any memory operand that is made of registers.
    #[inline(always)]
    fn address(&mut self, [opcode, field]: [u8; 2], base: Reg, index: Reg, scale: u8, displacement: i32, is_64: bool) {
        let low = if base.is_some() { code(base) & 7 } else { NO_BASE };
        let (mode, displacement_bytes) =
            if base.is_some() { displacement_form(low, displacement) } else { (NO_DISPLACEMENT, 4) };
        let has_sib = index.is_some() || (!base.is_some() && is_64) || low == WITH_SIB;
        let index = if index.is_some() { (scale.trailing_zeros() as u8) << 3 | code(index) & 7 } else { NO_INDEX };
        self.push_some(
            [opcode, mode | field | if has_sib { WITH_SIB } else { low }, index << 3 | low],
            2 + u8::from(has_sib),
        );
        self.push_some(displacement.to_le_bytes(), displacement_bytes);
    }
}
