//! Prologues and epilogues in the only forms that Windows' unwinder knows.

use codegen::Referent;
use codegen::mir::Reg;
use emit::RelocationKind;
use emit::unwind::Step;

use super::Encoder;
use super::expand::CALL;
use super::hardening::NOP;
use super::instruction::{REGISTER_MODE, REX, REX_W};
use super::jump::short_branch;
use crate::frame::{Fixed, PAGE};
use crate::inst::{Address, Anchor, Inst, Op, Operands, inst, number};
use crate::registers::{R11, RAX, RBP, RDX, RSP, cc};
use crate::table as x86;

/// Up to so many pages are touched without a loop.
const UNROLLED_PROBES: u32 = 4;
/// Where a function may keep its second argument, from the stack pointer on entry.
const SECOND_HOME: i32 = 16;
/// The opcode and the digit of a jump through a register.
const JUMP_THROUGH: [u8; 2] = [0xff, 4 << 3];

impl Encoder<'_> {
    pub(super) fn build_windows_frame(&mut self) {
        let (frame, needs, fixed) = (self.frame, self.frame.needs, self.frame.fixed[0]);
        self.text.step(Step::BeginPrologue);
        self.instrument_entry();
        if needs.tail_call_room > 0 {
            self.move_stack(-(needs.tail_call_room as i32));
            self.text.step(Step::Depth(8 + needs.tail_call_room));
        }
        self.take_fixed_part(fixed);
        if needs.has_pointer() {
            self.encode(&inst(&x86::LEA, 8).def(RBP).memory(Address::based(RSP, frame.pointer_offset())));
            self.text.step(Step::Base(frame.mode.dwarf_number(RBP), frame.pointer_depth));
        }
        self.save_vectors(fixed);
        if needs.realigns() {
            self.encode(&inst(&x86::AND_IMM, 8).def(RSP).imm(-(needs.align.bytes() as i32)));
            self.move_stack(-((frame.pushed_depth + frame.size - fixed.depth) as i32));
        }
    }

    /// The runtime passes the parent's frame in `rdx`, and looks for it again in that argument's home.
    pub(super) fn enter_funclet(&mut self) {
        self.funclet += 1;
        let fixed = self.frame.fixed[self.funclet];
        self.text.step(Step::BeginPrologue);
        self.encode(&inst(&x86::MOV_STORE, 8).memory(Address::based(RSP, SECOND_HOME)).second(RDX));
        self.take_fixed_part(fixed);
        self.encode(&inst(&x86::LEA, 8).def(RBP).memory(Address::based(RDX, self.frame.pointer_offset())));
        self.save_vectors(fixed);
    }

    /// A handler returns the address at which its parent goes on.
    pub(super) fn leave_funclet(&mut self, exit: &Inst) {
        if let Anchor::Block(_) = exit.op.anchor {
            self.encode(&Inst { op: Op { row: &x86::LEA, ..exit.op }, ..*exit }.def(RAX));
        }
        self.give_fixed_part(self.frame.fixed[self.funclet], (RSP, self.frame.fixed[self.funclet].depth));
        self.encode(&inst(&x86::RET, 8));
    }

    /// Undoes the function's prologue, and goes `further` up the stack.
    pub(super) fn leave_windows_frame(&mut self, further: i32) {
        let (needs, fixed) = (self.frame.needs, self.frame.fixed[0]);
        let has_moved = needs.dynamic || needs.realigns();
        self.give_fixed_part(fixed, if has_moved { (RBP, self.frame.pointer_depth) } else { (RSP, fixed.depth) });
        self.move_stack(needs.tail_call_room as i32 + further);
    }

    /// Only with a needless prefix does the unwinder take such a jump for the end of an epilogue.
    pub(super) fn leave_through(&mut self, target: Reg) {
        let ([opcode, digit], number) = (JUMP_THROUGH, target.number());
        self.text.bytes.extend([REX | REX_W | number >> 3, opcode, REGISTER_MODE | digit | number & 7]);
    }

    fn pushes(&self, fixed: Fixed) -> impl Iterator<Item = Reg> + use<> {
        self.frame.needs.has_pointer().then_some(RBP).into_iter().chain(fixed.pushed.iter())
    }

    fn take_fixed_part(&mut self, fixed: Fixed) {
        let mut depth = fixed.pushed_depth - 8 * self.pushes(fixed).count() as u32;
        for reg in self.pushes(fixed) {
            depth += 8;
            self.encode(&inst(&x86::PUSH, 8).first(reg));
            self.text.step(Step::Depth(depth));
            self.text.step(Step::Saved(self.frame.mode.dwarf_number(reg), depth));
        }
        self.touch_below(self.frame.reach(self.funclet));
        self.move_stack(-((fixed.depth - depth) as i32));
        self.text.step(Step::Depth(fixed.depth));
    }

    /// Windows grows a stack by one page at a time. The stack pointer stays where it is meanwhile.
    fn touch_below(&mut self, bytes: u32) {
        let touch = |address| inst(&x86::CMP_IMM, 1).memory(address);
        if bytes < PAGE {
            return;
        }
        if let Some(routine) = self.selected.stack_probe {
            self.expand(&number(RAX, 4, bytes.into()), true);
            self.text.bytes.push(CALL);
            return self.text.refer(RelocationKind::Call, Referent::Global(routine), -4);
        }
        if bytes / PAGE <= UNROLLED_PROBES || self.selected.unrolls_probes {
            for page in 1..=bytes / PAGE {
                self.encode(&touch(Address::based(RSP, -((page * PAGE) as i32))));
            }
        } else {
            self.expand(&number(R11, 4, 0), true);
            let start = self.text.bytes.len();
            self.encode(&inst(&x86::SUB_IMM, 8).def(R11).imm(PAGE as i32));
            self.encode(&touch(Address::indexed(RSP, R11, 1)));
            self.encode(&inst(&x86::CMP_IMM, 8).first(R11).imm(-((bytes / PAGE * PAGE) as i32)));
            let distance = start.wrapping_sub(self.text.bytes.len() + 2);
            self.text.bytes.extend([short_branch(cc::NE), distance as u8]);
        }
        self.encode(&touch(Address::based(RSP, -(bytes as i32))));
    }

    fn save_vectors(&mut self, fixed: Fixed) {
        for (reg, depth) in fixed.saved_vectors() {
            let place = Address::based(RSP, (fixed.depth - depth) as i32);
            self.encode(&inst(&x86::MOVUPS_STORE, fixed.vector_bytes).memory(place).second(reg));
            self.text.step(Step::Saved(self.frame.mode.dwarf_number(reg), depth));
        }
        self.text.step(Step::EndPrologue);
    }

    /// `base` points `base_depth` below the frame's address.
    fn give_fixed_part(&mut self, fixed: Fixed, (base, base_depth): (Reg, u32)) {
        let at = |depth: u32| Address::based(base, base_depth as i32 - depth as i32);
        for (reg, depth) in fixed.saved_vectors() {
            self.encode(&inst(&x86::MOVUPS, fixed.vector_bytes).def(reg).memory(at(depth)));
        }
        // No handler is asked about a call that returns into an epilogue.
        if self.text.ends_in_call() {
            self.text.bytes.push(NOP);
        }
        if base == RSP {
            self.move_stack((fixed.depth - fixed.pushed_depth) as i32);
        } else {
            self.encode(&inst(&x86::LEA, 8).def(RSP).memory(at(fixed.pushed_depth)));
        }
        for reg in fixed.pushed.iter_backward().chain(self.frame.needs.has_pointer().then_some(RBP)) {
            self.encode(&inst(&x86::POP, 8).def(reg));
        }
    }
}
