//! The code that builds, grows and leaves a frame, with the steps that let an unwinder follow it.

use codegen::frame::Frame as _;
use codegen::mir::Reg;
use emit::unwind::Step;

use super::fuse::{moving, pair_offset};
use super::{Encoder, Jump, with_registers};
use crate::frame::Saved;
use crate::immediate;
use crate::inst::{Inst, Operands, inst};
use crate::registers::{FP, SCRATCH, SP, VECTOR, ZERO, cc, code, dwarf_number};
use crate::table::{self as a64, extension, pair, single};

const PAGE: u32 = 4096;
/// A frame of more pages than this is probed by a loop.
const UNROLLED_PROBES: u32 = 4;
/// How much of the stack a function may leave untouched when it calls another.
const UNPROBED: u32 = 1024;

impl Saved {
    /// Its store or its load, with the stack pointer for a base but with no offset.
    fn word(self, loads: bool) -> u32 {
        let rows = match (VECTOR.contains(self.first), self.second.is_some()) {
            (false, false) => [&a64::STR, &a64::LDR],
            (false, true) => [&a64::STP, &a64::LDP],
            (true, false) => [&a64::STR_V, &a64::LDR_V],
            (true, true) => [&a64::STP_V, &a64::LDP_V],
        };
        inst(rows[usize::from(loads)], self.size).op.bits
            | code(self.first)
            | self.second.map_or(0, code) << 10
            | code(SP) << 5
    }

    fn in_place(self, loads: bool) -> u32 {
        let scaled = self.offset / u32::from(self.size);
        self.word(loads) | if self.second.is_some() { pair::OFFSET | scaled << 15 } else { scaled << 10 }
    }

    /// The store that first takes some bytes from the stack, or the load that then gives them back.
    fn moving_stack(self, loads: bool, bytes: i32) -> Option<u32> {
        match (self.second, loads) {
            (Some(_), false) => Some(self.word(loads) | pair::BEFORE | pair_offset(-bytes, self.size)?),
            (Some(_), true) => Some(self.word(loads) | pair::AFTER | pair_offset(bytes, self.size)?),
            (None, false) => moving(self.word(loads), single::BEFORE, -bytes),
            (None, true) => moving(self.word(loads), single::AFTER, bytes),
        }
    }

    fn registers(self) -> impl Iterator<Item = Reg> {
        [Some(self.first), self.second].into_iter().flatten()
    }
}

impl Encoder<'_> {
    pub(super) fn build_frame(&mut self) {
        let (frame, needs, depth) = (self.frame, self.frame.needs, self.frame.saved_depth);
        let Some((first, rest)) = frame.saved.split_first() else { return self.take_stack(frame.bytes(), Some(0)) };
        if let Some(word) = first.moving_stack(false, depth as i32) {
            self.word(word);
            self.text.step(Step::Depth(depth));
        } else {
            self.take_stack(depth, Some(0));
            self.word(first.in_place(false));
        }
        for saved in rest {
            self.word(saved.in_place(false));
        }
        if needs.has_pointer() {
            self.add_number(FP, SP, frame.record_offset as i32);
            self.text.step(match frame.record_offset {
                0 => Step::BaseRegister(dwarf_number(FP)),
                _ => Step::Base(dwarf_number(FP), frame.pointer_depth()),
            });
        }
        for saved in &frame.saved {
            for (reg, offset) in saved.registers().zip((saved.offset..).step_by(saved.size.into())) {
                self.text.step(Step::Saved(dwarf_number(reg), depth - offset));
            }
        }
        if needs.realigns() {
            self.add_number(SCRATCH, SP, -(frame.below as i32));
            self.align_down(SCRATCH, needs.align.bytes());
            self.lower_stack_to(SCRATCH);
        } else {
            self.take_stack(frame.below, (!needs.has_pointer()).then_some(depth));
        }
    }

    /// `depth` is how deep the stack is so far, if the frame is found from the stack pointer.
    fn take_stack(&mut self, bytes: u32, depth: Option<u32>) {
        let pages = if self.frame.needs.probes { bytes / PAGE } else { 0 };
        if pages > UNROLLED_PROBES {
            self.add_number(SCRATCH, SP, -(bytes as i32));
            self.text.extend_steps(depth.map(|depth| Step::Base(dwarf_number(SCRATCH), depth + bytes)));
            self.lower_stack_to(SCRATCH);
            return self.text.extend_steps(depth.map(|_| Step::BaseRegister(dwarf_number(SP))));
        }
        let mut taken = 0;
        while taken < bytes {
            // Each step is one instruction that moves the stack pointer, so that the depth is right at all times.
            let step = match bytes - taken {
                rest @ (..PAGE | 0x100_0000..) if taken / PAGE >= pages => rest,
                _ if pages > 0 => PAGE,
                rest => rest / PAGE * PAGE,
            };
            self.add_number(SP, SP, -(step as i32));
            taken += step;
            self.text.extend_steps(depth.map(|depth| Step::Depth(depth + taken)));
            if self.frame.needs.probes && step > UNPROBED {
                self.touch_stack();
            }
        }
    }

    /// Sets the stack pointer to a lower address, and if it has to, touches each page on the way.
    fn lower_stack_to(&mut self, limit: Reg) {
        if self.frame.needs.probes {
            self.repeated_by(Jump::on_flags(cc::HI), |encoder| {
                encoder.touch_stack();
                encoder.add_number(SP, SP, -(PAGE as i32));
                encoder.plain(inst(&a64::CMP_EXTENDED, 8).first(SP).second(limit).with(extension(8, false)));
            });
        }
        self.copy(SP, limit, 8);
        if self.frame.needs.probes {
            self.touch_stack();
        }
    }

    /// A load, since what is there may be in use.
    fn touch_stack(&mut self) {
        self.word(with_registers(&inst(&a64::LDR, 8).def(ZERO).third(SP)));
    }

    fn align_down(&mut self, reg: Reg, align: u64) {
        let mask = immediate::mask(align.wrapping_neg(), 8).expect("an alignment is at least 16");
        self.plain(inst(&a64::AND_IMM, 8).def(reg).first(reg).with(mask));
    }

    /// Undoes the prologue, and goes as much further up the stack as `exit` says. Then `leave` ends the function.
    pub(super) fn epilogue(&mut self, exit: &Inst, leave: impl FnOnce(&mut Self)) {
        let (frame, needs, further) = (self.frame, self.frame.needs, exit.op.bits as i32);
        // A signature holds for the stack pointer as it was on entry.
        let (early, late) = if self.signs_return() { (0, further) } else { (further, 0) };
        self.text.begin_epilogue();
        if let Some((first, rest)) = frame.saved.split_first() {
            if needs.has_pointer() && (frame.below > 0 || needs.dynamic || needs.realigns()) {
                self.add_number(SP, FP, -(frame.record_offset as i32));
            } else {
                self.give_stack(frame.below as i32, frame.saved_depth);
            }
            // The frame pointer is then not the last to be restored.
            if frame.record_offset > 0 {
                self.text.step(Step::Base(dwarf_number(SP), frame.saved_depth));
            }
            for saved in rest.iter().rev() {
                self.word(saved.in_place(true));
            }
            let bytes = frame.saved_depth as i32 + early;
            let at_once = first.moving_stack(true, bytes);
            self.word(at_once.unwrap_or(first.in_place(true)));
            self.text.step(Step::Base(dwarf_number(SP), if at_once.is_some() { 0 } else { frame.saved_depth }));
            for reg in frame.saved.iter().flat_map(|saved| saved.registers()) {
                self.text.step(Step::Restored(dwarf_number(reg)));
            }
            if at_once.is_none() {
                self.give_stack(bytes, 0);
            }
        } else {
            self.give_stack(frame.bytes() as i32 + early, 0);
        }
        self.harden_exit(exit);
        self.add_number(SP, SP, late);
        leave(self);
        self.text.end_epilogue();
    }

    /// Afterwards the stack is `depth` deep.
    fn give_stack(&mut self, bytes: i32, depth: u32) {
        let pages = if (PAGE as i32..0x100_0000).contains(&bytes) { bytes - bytes % PAGE as i32 } else { 0 };
        for (step, rest) in [(pages, (bytes - pages) as u32), (bytes - pages, 0)] {
            if step != 0 {
                self.add_number(SP, SP, step);
                self.text.step(Step::Depth(depth + rest));
            }
        }
    }

    /// Takes `size` bytes from the stack, and keeps the outgoing arguments below them.
    pub(super) fn allocate(&mut self, def: Reg, size: Reg, align: u32) {
        let (needs, outgoing) = (self.frame.needs, self.frame.needs.outgoing as i32);
        self.plain(inst(&a64::SUB_EXTENDED, 8).def(def).first(SP).second(size).with(extension(8, false)));
        self.add_number(def, def, outgoing);
        self.align_down(def, needs.align.bytes().max(align.into()));
        self.add_number(def, def, -outgoing);
        self.lower_stack_to(def);
        self.add_number(def, def, outgoing);
    }

    /// Puts back the room for arguments that a callee took off the stack.
    pub(super) fn restore_popped(&mut self, bytes: u32) {
        let depth = (!self.frame.needs.has_pointer()).then(|| self.frame.bytes() - bytes);
        self.text.extend_steps(depth.map(Step::Depth));
        self.add_number(SP, SP, -(bytes as i32));
        self.text.extend_steps(depth.map(|depth| Step::Depth(depth + bytes)));
    }
}
