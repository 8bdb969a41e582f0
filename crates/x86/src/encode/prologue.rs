//! The code that builds, grows and leaves a frame, with the steps that let an unwinder follow it.

use codegen::mir::{Reg, Target};
use emit::unwind::Step;

use super::Encoder;
use crate::inst::{Address, Inst, Op, Operands, inst};
use crate::registers::{QWORD, R11, RBP, RSP, VECTOR, cc, dwarf_number};
use crate::table as x86;

const PAGE: u32 = 4096;
/// A frame of more pages than this is probed by a loop.
const UNROLLED_PROBES: u32 = 4;

impl Encoder<'_> {
    fn step(&mut self, step: Step) {
        self.steps.push((self.text.mark(), step));
    }

    /// Notes the stack pointer's new depth, unless the frame is found without it.
    fn reached(&mut self, depth: u32) {
        if !self.frame.needs.has_pointer() {
            self.step(Step::Depth(depth));
        }
    }

    fn move_stack(&mut self, distance: i32) {
        let (row, amount) = if distance < 0 { (&x86::SUB_IMM, -distance) } else { (&x86::ADD_IMM, distance) };
        if distance != 0 {
            self.encode(&inst(row, 8).def(RSP).imm(amount));
        }
    }

    pub(super) fn prologue(&mut self) {
        let (frame, needs) = (self.frame, self.frame.needs);
        let mut depth = 8 + needs.tail_call_room;
        if needs.tail_call_room > 0 {
            self.move_stack(-(needs.tail_call_room as i32));
            self.step(Step::Depth(depth));
        }
        if needs.has_pointer() {
            depth += 8;
            self.encode(&inst(&x86::PUSH, 8).first(RBP));
            self.step(Step::Depth(depth));
            self.step(Step::Saved(dwarf_number(RBP), depth));
            self.instruction(&Op::copy(RBP, RSP, QWORD), true);
            self.step(Step::Base(dwarf_number(RBP), depth));
        }
        for reg in frame.pushed.iter() {
            depth += 8;
            self.encode(&inst(&x86::PUSH, 8).first(reg));
            self.reached(depth);
            self.step(Step::Saved(dwarf_number(reg), depth));
        }
        if needs.realigns() {
            self.encode(&inst(&x86::AND_IMM, 8).def(RSP).imm(-(needs.align.bytes() as i32)));
        }
        let probed = if needs.probes { frame.size / PAGE } else { 0 };
        self.probe(probed, depth);
        if frame.size > probed * PAGE {
            self.move_stack(-((frame.size - probed * PAGE) as i32));
            self.reached(depth + frame.size);
        }
        self.move_saved_vectors(|address, reg| inst(&x86::MOVUPS_STORE, 16).memory(address).second(reg));
    }

    /// Takes whole pages from the stack, which is `depth` deep.
    fn probe(&mut self, pages: u32, depth: u32) {
        if pages <= UNROLLED_PROBES {
            for page in 1..=pages {
                self.move_stack(-(PAGE as i32));
                self.reached(depth + page * PAGE);
                self.touch_stack();
            }
            return;
        }
        let (has_pointer, depth) = (self.frame.needs.has_pointer(), depth + pages * PAGE);
        self.encode(&inst(&x86::LEA, 8).def(R11).memory(Address::based(RSP, -((pages * PAGE) as i32))));
        if !has_pointer {
            self.step(Step::Base(dwarf_number(R11), depth));
        }
        self.probe_down_to(R11);
        if !has_pointer {
            self.step(Step::Base(dwarf_number(RSP), depth));
        }
    }

    /// Moves the stack pointer down by pages until it is at or below `limit`, and touches each but the last.
    fn probe_down_to(&mut self, limit: Reg) {
        let start = self.text.bytes.len();
        self.touch_stack();
        self.move_stack(-(PAGE as i32));
        self.encode(&inst(&x86::CMP, 8).first(RSP).second(limit));
        let distance = start.wrapping_sub(self.text.bytes.len() + 2);
        self.text.bytes.extend([0x70 | cc::A.0, distance as u8]);
        self.instruction(&Op::copy(RSP, limit, QWORD), true);
        self.touch_stack();
    }

    fn touch_stack(&mut self) {
        self.encode(&inst(&x86::OR_IMM, 4).memory(Address::based(RSP, 0)));
    }

    fn move_saved_vectors(&mut self, make: impl Fn(Address, Reg) -> Inst) {
        let Some((regs, slot)) = self.frame.stored else { return };
        let size = (self.mir.slots[slot].size / u64::from((regs & VECTOR).len())) as u8;
        for (position, reg) in regs.iter().enumerate() {
            let mut inst = make(Address::slot(slot).plus(position as i32 * i32::from(size)), reg);
            inst.op.size = size;
            self.encode(&inst);
        }
    }

    /// Undoes the prologue, and goes `further` up the stack. Then `leave` ends the function.
    pub(super) fn epilogue(&mut self, further: i32, leave: impl FnOnce(&mut Self)) {
        let (frame, needs) = (self.frame, self.frame.needs);
        let (mut depth, first_step) = (frame.pushed_depth, self.steps.len());
        self.step(Step::Remember);
        self.move_saved_vectors(|address, reg| inst(&x86::MOVUPS, 16).def(reg).memory(address));
        let has_moved = frame.size > 0 || needs.dynamic || needs.realigns();
        let by_leave = needs.has_pointer() && frame.pushed.is_empty() && has_moved;
        if by_leave {
            self.encode(&inst(&x86::LEAVE, 8));
        } else if needs.dynamic || needs.realigns() {
            self.encode(&inst(&x86::LEA, 8).def(RSP).memory(Address::based(RBP, -8 * frame.pushed.len() as i32)));
        } else if has_moved {
            self.move_stack(frame.size as i32);
            self.reached(depth);
        }
        for reg in (0..16).rev().map(Reg::physical).filter(|&reg| frame.pushed.contains(reg)) {
            depth -= 8;
            self.encode(&inst(&x86::POP, 8).def(reg));
            self.reached(depth);
        }
        if needs.has_pointer() {
            if !by_leave {
                self.encode(&inst(&x86::POP, 8).def(RBP));
            }
            self.step(Step::Base(dwarf_number(RSP), depth - 8));
        }
        if needs.tail_call_room as i32 + further != 0 {
            self.move_stack(needs.tail_call_room as i32 + further);
            self.step(Step::Depth(8));
        }
        leave(self);
        if self.steps.len() == first_step + 1 {
            self.steps.pop();
        } else {
            self.step(Step::Recall);
        }
    }

    /// Takes `size` bytes from the stack, and keeps the outgoing arguments below them.
    pub(super) fn allocate(&mut self, def: Reg, size: Reg, align: i32) {
        let needs = self.frame.needs;
        let (outgoing, align) = (needs.outgoing as i32, align.max(needs.align.bytes() as i32));
        self.encode(&inst(&x86::LEA, 8).def(def).memory(Address::based(RSP, outgoing)));
        self.encode(&inst(&x86::SUB, 8).def(def).second(size));
        self.encode(&inst(&x86::AND_IMM, 8).def(def).imm(-align));
        if needs.probes {
            self.encode(&inst(&x86::SUB_IMM, 8).def(def).imm(outgoing));
            self.probe_down_to(def);
            self.encode(&inst(&x86::ADD_IMM, 8).def(def).imm(outgoing));
        } else {
            self.encode(&inst(&x86::LEA, 8).def(RSP).memory(Address::based(def, -outgoing)));
        }
    }

    /// Puts back the room for arguments that a callee took off the stack.
    pub(super) fn restore_popped(&mut self, bytes: u32) {
        let depth = self.frame.pushed_depth + self.frame.size;
        self.reached(depth - bytes);
        self.move_stack(-(bytes as i32));
        self.reached(depth);
    }
}
