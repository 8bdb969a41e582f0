//! The choices that have to wait for registers: pseudo-instructions, and the move before one that works in place.

use codegen::Referent;
use codegen::mir::{Cond, Reg};
use emit::RelocationKind;

use super::Encoder;
use super::instruction::{OPERAND_SIZE, REX, REX_B, REX_W};
use super::jump::short_branch;
use crate::abi::Halves;
use crate::inst::{Address, Anchor, FIRST, Inst, Op, Operands, SECOND, call_row, commuted, inst};
use crate::registers::{RAX, RBP, RBX, RDI, VECTOR};
use crate::table::{self as x86, Form, Pseudo, Traits};

/// Opcodes that no row has, or that are written with prefixes which no row has.
pub(super) const CALL: u8 = 0xe8;
const CALL_BY_RIP: [u8; 2] = [0xff, 0x15];
const RET_POPPING: u8 = 0xc2;
const MOV_NUMBER: u8 = 0xb8;

/// Whether an instruction may be encoded another way if nothing reads the condition flags after it.
#[inline]
pub fn has_choice(inst: &Inst) -> bool {
    match inst.op.row.form {
        Form::Pseudo(Pseudo::Number) => true,
        _ => inst.op.row.has(Traits::TIED) && inst.def != inst.uses[FIRST] && inst.def.is_some(),
    }
}

impl Encoder<'_> {
    #[inline]
    pub(super) fn expand(&mut self, inst: &Inst, keeps_flags: bool) {
        let row = inst.op.row;
        if let Form::Pseudo(Pseudo::Copy) = row.form {
            self.copy(inst.def, inst.uses[FIRST], inst.op.size);
        } else if let Form::Pseudo(pseudo) = row.form {
            self.pseudo(pseudo, inst, keeps_flags);
        } else if row.has(Traits::CALLS) {
            self.call(inst);
        } else if has_choice(inst) && (!self.uses_vex(row) || row.has(Traits::ACCUMULATES)) {
            self.out_of_place(inst, keeps_flags);
        } else {
            self.encode(inst);
        }
    }

    fn out_of_place(&mut self, original: &Inst, keeps_flags: bool) {
        let (op, def, [first, second, ..]) = (original.op, original.def, original.uses);
        if def == second && op.row.has(Traits::COMMUTES) {
            return self.encode(&commuted(*original));
        }
        let sum = match op.immediate {
            _ if keeps_flags || op.has_memory() => None,
            _ if op.is(&x86::ADD) => Some(Address::indexed(first, second, 1)),
            addend if op.is(&x86::ADD_IMM) => Some(Address::based(first, addend)),
            1 if op.is(&x86::SHL_IMM) => Some(Address::indexed(first, first, 1)),
            _ => None,
        };
        match sum {
            Some(sum) => self.encode(&inst(&x86::LEA, op.size.max(4)).def(def).memory(sum)),
            None => {
                self.copy(def, first, op.size);
                self.encode(&original.first(def));
            }
        }
    }

    #[inline]
    fn copy(&mut self, to: Reg, from: Reg, size: u8) {
        if to == from {
            return;
        }
        if VECTOR.contains(to) {
            self.encode(&inst(&x86::MOVAPS, size.max(16)).def(to).second(from));
        } else {
            self.encode_copy(to, from, size);
        }
    }

    fn pseudo(&mut self, pseudo: Pseudo, original: &Inst, keeps_flags: bool) {
        let (op, def, first, second) = (original.op, original.def, original.uses[FIRST], original.uses[SECOND]);
        match pseudo {
            Pseudo::Copy => self.copy(def, first, op.size),
            Pseudo::Swap if VECTOR.contains(first) => {
                for (to, other) in [(first, second), (second, first), (first, second)] {
                    self.encode(&inst(&x86::XORPS, op.size.max(16)).def(to).first(to).second(other));
                }
            }
            Pseudo::Swap => self.encode(&self.on_words(&x86::XCHG).first(first).second(second)),
            Pseudo::Number => self.number(def, op.number(), keeps_flags),
            Pseudo::Zero => self.encode(&inst(&x86::XORPS, 16).def(def).first(def).second(def)),
            Pseudo::MoveIf => {
                let (cond, from) = if def == second { (op.cond.inverse(), first) } else { (op.cond, second) };
                self.copy(def, if def == second { def } else { first }, op.size);
                self.only_if(cond, |encoder| encoder.copy(def, from, op.size));
            }
            Pseudo::Allocate => self.allocate(def, first, op.immediate),
            Pseudo::Return => {
                self.leave_wide_vectors(op);
                self.epilogue(original, 0, |encoder| match op.popped() as u16 {
                    0 => encoder.encode(&inst(&x86::RET, 8)),
                    popped => encoder.text.bytes.extend([RET_POPPING, popped as u8, (popped >> 8) as u8]),
                });
            }
            Pseudo::TailCall => {
                self.leave_wide_vectors(op);
                let row = if let Anchor::Global(_, RelocationKind::Call) = op.anchor {
                    &x86::JMP
                } else {
                    &x86::JMP_INDIRECT
                };
                self.epilogue(original, op.immediate, |encoder| {
                    if first.is_some() && encoder.frame.mode.is_windows {
                        encoder.leave_through(first);
                    } else {
                        encoder.encode(&Inst { op: Op { row, ..op }, ..*original });
                    }
                });
            }
            Pseudo::EnterFunclet => self.enter_funclet(),
            Pseudo::LeaveFunclet => {
                self.leave_wide_vectors(op);
                self.leave_funclet(original);
            }
            Pseudo::FrameBase => {
                self.encode(&inst(&x86::LEA, 8).def(def).memory(Address::based(RBP, -self.frame.pointer_offset())));
            }
            Pseudo::FailIf => {
                let call = Inst { op: Op { row: call_row(op.anchor), ..op }, ..*original };
                self.only_if(op.cond, |encoder| encoder.encode(&call));
            }
            Pseudo::JoinHalves => self.join_halves(Halves::from_immediate(op.immediate)),
            Pseudo::SplitHalves => self.split_halves(Halves::from_immediate(op.immediate)),
            Pseudo::Room => self.text.leave_room(op.immediate as u32),
            Pseudo::Assembly => self.selected.assembly[op.statement()].inline.paste(op.statement(), self.text),
            Pseudo::FindGot => self.find_got(def, op.symbol()),
            Pseudo::ThreadLocal if !self.frame.mode.is_64() => {
                let routine = Anchor::Global(op.symbol(), RelocationKind::GotCall);
                let in_table = |anchor| Address { base: RBX, ..Address::at(anchor, 0) };
                self.encode(&inst(&x86::LEA, 4).def(RAX).memory(in_table(op.anchor)));
                self.encode(&inst(&x86::CALL_INDIRECT, 4).memory(in_table(routine)));
            }
            Pseudo::ThreadLocal => {
                // The prefixes only pad the general sequence to the length that a linker replaces.
                let padded = matches!(op.anchor, Anchor::Global(_, RelocationKind::TlsIndex));
                if padded {
                    self.text.bytes.push(OPERAND_SIZE);
                }
                self.encode(&inst(&x86::LEA, 8).def(RDI).memory(Address::at(op.anchor, 0)));
                let (padding, call, kind): (&[u8], &[u8], _) = if self.avoids_stubs {
                    (&[OPERAND_SIZE, REX | REX_W], &CALL_BY_RIP, RelocationKind::GotCall)
                } else {
                    (&[OPERAND_SIZE, OPERAND_SIZE, REX | REX_W], &[CALL], RelocationKind::Call)
                };
                if padded {
                    self.text.bytes.extend_from_slice(padding);
                }
                self.text.bytes.extend_from_slice(call);
                self.text.refer(kind, Referent::Global(op.symbol()), -4);
            }
        }
    }

    fn number(&mut self, def: Reg, value: i64, keeps_flags: bool) {
        let (high, opcode) = (def.number() >> 3, MOV_NUMBER | def.number() & 7);
        if value == 0 && !keeps_flags {
            self.encode(&inst(&x86::XOR, 4).def(def).second(def));
        } else if let Ok(low) = u32::try_from(value) {
            self.text.bytes.extend_from_slice(&[REX | REX_B, opcode][usize::from(1 - high)..]);
            self.text.bytes.extend(low.to_le_bytes());
        } else if let Ok(signed) = i32::try_from(value) {
            self.encode(&inst(&x86::MOV_IMM, 8).def(def).imm(signed));
        } else {
            self.text.bytes.extend([REX | REX_W | high, opcode]);
            self.text.bytes.extend(value.to_le_bytes());
        }
    }

    /// Jumps over a few bytes unless a condition holds.
    fn only_if(&mut self, cond: Cond, body: impl FnOnce(&mut Self)) {
        self.text.bytes.extend([short_branch(cond.inverse()), 0]);
        let start = self.text.bytes.len();
        body(self);
        self.text.bytes[start - 1] = (self.text.bytes.len() - start) as u8;
    }

    fn call(&mut self, call: &Inst) {
        self.leave_wide_vectors(call.op);
        let start = self.text.mark();
        if let (Form::Relative, Anchor::Global(id, kind)) = (call.op.row.form, call.op.anchor) {
            self.encode_relative(call, id, kind);
        } else {
            self.encode(call);
        }
        self.text.note_call(start);
        match call.op.popped() {
            0 => {}
            bytes => self.restore_popped(bytes),
        }
    }

    /// Code without AVX runs slowly while the upper halves of the vector registers are in use. A call or a return has
    /// size 32 if it passes something in them, or if they are known to be clear.
    fn leave_wide_vectors(&mut self, op: Op) {
        if self.selected.has_wide_vectors && op.size != 32 {
            self.encode(&inst(&x86::VZEROUPPER, 16));
        }
    }
}
