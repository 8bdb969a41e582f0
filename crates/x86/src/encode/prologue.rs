//! The code that builds, grows and leaves a frame, with the steps that let an unwinder follow it.

use codegen::Referent;
use codegen::mir::{Opcode, Reg};
use emit::RelocationKind;
use emit::unwind::Step;
use ir::GlobalId;

use super::Encoder;
use super::expand::CALL;
use super::instruction::REGISTER_MODE;
use super::jump::short_branch;
use crate::frame::PAGE;
use crate::inst::{Address, Inst, Op, Operands, inst};
use crate::registers::{RBP, RSP, VECTOR, cc};
use crate::table as x86;

/// A frame of more pages than this is probed by a loop.
const UNROLLED_PROBES: u32 = 4;

impl Encoder<'_> {
    /// Notes the stack pointer's new depth, unless the frame is found without it.
    fn reached(&mut self, depth: u32) {
        if !self.frame.needs.has_pointer() {
            self.text.step(Step::Depth(depth));
        }
    }

    pub(super) fn move_stack(&mut self, distance: i32) {
        let (row, amount) = if distance < 0 { (&x86::SUB_IMM, -distance) } else { (&x86::ADD_IMM, distance) };
        if distance != 0 {
            self.encode(&self.on_words(row).def(RSP).imm(amount));
        }
    }

    pub(super) fn build_frame(&mut self) {
        let (frame, needs) = (self.frame, self.frame.needs);
        let word = u32::from(frame.mode.word);
        let mut depth = word + needs.tail_call_room;
        if needs.tail_call_room > 0 {
            self.move_stack(-(needs.tail_call_room as i32));
            self.text.step(Step::Depth(depth));
        }
        if needs.has_pointer() {
            depth += word;
            self.encode(&self.on_words(&x86::PUSH).first(RBP));
            self.text.step(Step::Depth(depth));
            self.text.step(Step::Saved(self.frame.mode.dwarf_number(RBP), depth));
            self.expand(&Op::copy(RBP, RSP, self.frame.mode.pointer), true);
            self.text.step(Step::Base(self.frame.mode.dwarf_number(RBP), depth));
        }
        for reg in frame.pushed.iter() {
            depth += word;
            self.encode(&self.on_words(&x86::PUSH).first(reg));
            self.reached(depth);
            self.text.step(Step::Saved(self.frame.mode.dwarf_number(reg), depth));
        }
        if needs.realigns() {
            self.realign_stack();
        }
        let probed = if needs.probes { frame.size / PAGE } else { 0 };
        self.probe(probed, depth);
        if frame.size > probed * PAGE {
            self.move_stack(-((frame.size - probed * PAGE) as i32));
            self.reached(depth + frame.size);
        }
        self.move_saved_vectors(|address, reg| inst(&x86::MOVUPS_STORE, 16).memory(address).second(reg));
    }

    /// Where there are probes, no page is passed over on the way.
    fn realign_stack(&mut self) {
        let needs = self.frame.needs;
        let align_to = |encoder: &mut Self, bytes: u32| {
            encoder.encode(&encoder.on_words(&x86::AND_IMM).def(RSP).imm(-(bytes as i32)));
        };
        let align = needs.align.bytes() as u32;
        if !needs.probes {
            return align_to(self, align);
        }
        align_to(self, align.min(PAGE));
        self.touch_stack();
        if align > PAGE {
            let start = self.text.bytes.len();
            self.move_stack(-(PAGE as i32));
            self.touch_stack();
            self.encode(&inst(&x86::TEST_IMM, 4).first(RSP).imm(align as i32 - 1));
            let distance = start.wrapping_sub(self.text.bytes.len() + 2);
            self.text.bytes.extend([short_branch(cc::NE), distance as u8]);
        }
    }

    /// Takes whole pages from the stack, which is `depth` deep.
    fn probe(&mut self, pages: u32, depth: u32) {
        if pages <= UNROLLED_PROBES || self.selected.unrolls_probes {
            for page in 1..=pages {
                self.move_stack(-(PAGE as i32));
                self.reached(depth + page * PAGE);
                self.touch_stack();
            }
            return;
        }
        let (has_pointer, depth) = (self.frame.needs.has_pointer(), depth + pages * PAGE);
        let limit = self.frame.mode.for_probes;
        self.encode(&self.on_words(&x86::LEA).def(limit).memory(Address::based(RSP, -((pages * PAGE) as i32))));
        if !has_pointer {
            self.text.step(Step::Base(self.frame.mode.dwarf_number(limit), depth));
        }
        self.probe_down_to(limit);
        if !has_pointer {
            self.text.step(Step::Base(self.frame.mode.dwarf_number(RSP), depth));
        }
    }

    /// Moves the stack pointer down by pages until it is at or below `limit`, and touches each but the last.
    fn probe_down_to(&mut self, limit: Reg) {
        let start = self.text.bytes.len();
        self.touch_stack();
        self.move_stack(-(PAGE as i32));
        self.encode(&self.on_words(&x86::CMP).first(RSP).second(limit));
        let distance = start.wrapping_sub(self.text.bytes.len() + 2);
        self.text.bytes.extend([short_branch(cc::A), distance as u8]);
        self.expand(&Op::copy(RSP, limit, self.frame.mode.pointer), true);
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

    /// Undoes the prologue, and goes `further` up the stack. Then `leave` ends the function, as `exit` asks.
    pub(super) fn epilogue(&mut self, exit: &Inst, further: i32, leave: impl FnOnce(&mut Self)) {
        self.text.begin_epilogue();
        if self.frame.mode.is_windows {
            self.leave_windows_frame(further);
        } else {
            self.leave_frame(further);
        }
        if let Some(cleared) = self.selected.cleared {
            self.clear_registers(cleared, exit);
        }
        leave(self);
        self.text.end_epilogue();
    }

    #[inline(always)]
    fn leave_frame(&mut self, further: i32) {
        let (frame, needs) = (self.frame, self.frame.needs);
        let (mut depth, word) = (frame.pushed_depth, u32::from(frame.mode.word));
        self.move_saved_vectors(|address, reg| inst(&x86::MOVUPS, 16).def(reg).memory(address));
        let has_moved = frame.size > 0 || needs.dynamic || needs.realigns();
        let by_leave = needs.has_pointer() && frame.pushed.is_empty() && has_moved;
        if by_leave {
            self.encode(&self.on_words(&x86::LEAVE));
        } else if needs.dynamic || needs.realigns() {
            self.encode(
                &self.on_words(&x86::LEA).def(RSP).memory(Address::based(RBP, -((word * frame.pushed.len()) as i32))),
            );
        } else if has_moved {
            self.move_stack(frame.size as i32);
            self.reached(depth);
        }
        for reg in frame.pushed.iter_backward() {
            depth -= word;
            self.encode(&self.on_words(&x86::POP).def(reg));
            self.reached(depth);
        }
        if needs.has_pointer() {
            if !by_leave {
                self.encode(&self.on_words(&x86::POP).def(RBP));
            }
            self.text.step(Step::Base(self.frame.mode.dwarf_number(RSP), depth - word));
        }
        if needs.tail_call_room as i32 + further != 0 {
            self.move_stack(needs.tail_call_room as i32 + further);
            self.text.step(Step::Depth(word));
        }
    }

    /// Takes `size` bytes from the stack, and keeps the outgoing arguments below them.
    pub(super) fn allocate(&mut self, def: Reg, size: Reg, align: i32) {
        let needs = self.frame.needs;
        let (outgoing, align) = (needs.outgoing as i32, align.max(needs.align.bytes() as i32));
        self.encode(&self.on_words(&x86::LEA).def(def).memory(Address::based(RSP, outgoing)));
        self.encode(&self.on_words(&x86::SUB).def(def).second(size));
        self.encode(&self.on_words(&x86::AND_IMM).def(def).imm(-align));
        if needs.probes {
            self.encode(&self.on_words(&x86::SUB_IMM).def(def).imm(outgoing));
            self.probe_down_to(def);
            self.encode(&self.on_words(&x86::ADD_IMM).def(def).imm(outgoing));
        } else {
            self.encode(&self.on_words(&x86::LEA).def(RSP).memory(Address::based(def, -outgoing)));
        }
    }

    /// Learns its own address from a call, and adds the distance from there to `table`.
    pub(super) fn find_got(&mut self, def: Reg, table: GlobalId) {
        let depth = self.frame.pushed_depth + self.frame.size;
        self.text.bytes.extend([CALL, 0, 0, 0, 0]);
        self.reached(depth + 4);
        self.encode(&self.on_words(&x86::POP).def(def));
        self.reached(depth);
        self.text.bytes.extend([x86::ADD_IMM.opcode, REGISTER_MODE | def.number()]);
        self.text.refer(RelocationKind::GotBase, Referent::Global(table), 3);
    }

    /// Puts back the room for arguments that a callee took off the stack.
    pub(super) fn restore_popped(&mut self, bytes: u32) {
        let depth = self.frame.pushed_depth + self.frame.size;
        self.reached(depth - bytes);
        self.move_stack(-(bytes as i32));
        self.reached(depth);
    }
}
