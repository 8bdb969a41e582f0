//! The x87 stack. It is empty between the instructions of the IR, so it needs no allocator.

use codegen::mir::{Reg, Slot};
use codegen::select::prelude::*;
use ir::{Align, Type, Value};

use super::Selector;
use crate::inst::{Address, Operands, inst};
use crate::registers::DWORD;
use crate::table::{self as x86, Row};

/// The bits of the control word that hold the rounding mode. Both set means toward zero.
const ROUNDING: i32 = 0xc00;

impl Selector<'_> {
    /// Sixteen bytes for a value, then two control words.
    fn x87_room(&mut self) -> Address {
        let room = Slot { size: 20, align: Align::covering(16) };
        Address::slot(*self.x87_slot.get_or_insert_with(|| self.b.mir.slots.add(room)))
    }

    /// Where the x87 can read a float or an integer from.
    fn x87_operand(&mut self, value: Value) -> Address {
        self.memory_source(value).unwrap_or_else(|| {
            let (reg, room) = (self.reg(value), self.x87_room());
            self.spill_to(room, self.class_of(self.type_of(value)), reg);
            room
        })
    }

    pub(super) fn x87_push(&mut self, value: Value) {
        let row = match self.type_of(value) {
            Type::FLOAT => &x86::FLD_32,
            Type::DOUBLE => &x86::FLD_64,
            Type::I32 => &x86::FILD_32,
            Type::I64 => &x86::FILD_64,
            _ => &x86::FLD_80,
        };
        let address = self.x87_operand(value);
        self.push(inst(row, 4).memory(address));
    }

    /// Takes the top of the stack as a value of type `ty`. With no register, it is dropped.
    pub(super) fn x87_pop(&mut self, def: Reg, ty: Type) {
        if !def.is_some() {
            return self.push(inst(&x86::FSTP, 4));
        }
        let room = self.x87_room();
        match ty {
            Type::FLOAT => self.push(inst(&x86::FSTP_32, 4).memory(room)),
            Type::DOUBLE => self.push(inst(&x86::FSTP_64, 4).memory(room)),
            Type::X86_FP80 => self.push(inst(&x86::FSTP_80, 4).memory(room)),
            _ => {
                let (saved, truncating) = (room.plus(16), room.plus(18));
                self.push(inst(&x86::FNSTCW, 2).memory(saved));
                let word = self.compute(DWORD, inst(&x86::MOVZX_16, 4).memory(saved));
                let word = self.compute(DWORD, inst(&x86::OR_IMM, 4).first(word).imm(ROUNDING));
                self.push(inst(&x86::MOV_STORE, 2).memory(truncating).second(word));
                for (row, address) in [(&x86::FLDCW, truncating), (&x86::FISTP_64, room), (&x86::FLDCW, saved)] {
                    self.push(inst(row, 4).memory(address));
                }
            }
        }
        self.load_from(def, ty, room);
    }

    pub(super) fn x87_operation(&mut self, def: Reg, row: &'static Row, operands: &[Value]) {
        for &operand in operands {
            self.x87_push(operand);
        }
        self.push(inst(row, 4));
        self.x87_pop(def, Type::X86_FP80);
    }

    pub(super) fn x87_compare(&mut self, left: Value, right: Value) {
        self.x87_push(right);
        self.x87_push(left);
        self.push(inst(&x86::FUCOMIP, 4));
        self.push(inst(&x86::FSTP, 4));
    }

    /// `llvm.get.rounding`, which numbers the modes in another order than the processor does.
    pub(super) fn get_rounding(&mut self, def: Reg) {
        let room = self.x87_room();
        self.push(inst(&x86::FNSTCW, 2).memory(room));
        let word = self.compute(DWORD, inst(&x86::MOVZX_16, 4).memory(room));
        let mode = self.compute(DWORD, inst(&x86::AND_IMM, 4).first(word).imm(ROUNDING));
        let position = self.compute(DWORD, inst(&x86::SHR_IMM, 4).first(mode).imm(9));
        self.two_bit_lookup(def, 0b00_10_11_01, position);
    }

    /// `llvm.set.rounding`, for the x87 and for SSE.
    pub(super) fn set_rounding(&mut self, mode: Value) {
        let (room, mode, bits) = (self.x87_room(), self.reg(mode), self.b.temp(DWORD));
        let position = self.compute(DWORD, inst(&x86::SHL_IMM, 4).first(mode).imm(1));
        self.two_bit_lookup(bits, 0b01_10_00_11, position);
        for (read, write, shift) in [(&x86::FNSTCW, &x86::FLDCW, 10), (&x86::STMXCSR, &x86::LDMXCSR, 13)] {
            self.push(inst(read, 4).memory(room));
            self.push(inst(&x86::AND_IMM, 4).memory(room).imm(!(3 << shift)));
            let placed = self.compute(DWORD, inst(&x86::SHL_IMM, 4).first(bits).imm(shift));
            self.push(inst(&x86::OR_STORE, 4).memory(room).second(placed));
            self.push(inst(write, 4).memory(room));
        }
    }

    fn two_bit_lookup(&mut self, def: Reg, table: i64, position: Reg) {
        let table = self.constant(4, table);
        self.copy(crate::registers::RCX, position);
        let entry = self.compute(DWORD, inst(&x86::SHR, 4).first(table));
        self.push(inst(&x86::AND_IMM, 4).def(def).first(entry).imm(3));
    }
}
