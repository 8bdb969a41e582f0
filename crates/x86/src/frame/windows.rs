//! The frame on Windows, whose unwinder wants a *fixed part* that the prologue takes in one step.
//!
//! The saved vector registers are at its top, and the frame pointer points into it. Slots are in it too, unless the stack is
//! realigned. A funclet has a fixed part of its own, with no slots.

use codegen::Unsupported;
use codegen::frame::{Needs, place_slots};
use codegen::mir::{Mir, Reg, RegSet};

use super::Frame;
use crate::inst::Op;
use crate::mode::WINDOWS;
use crate::registers::{GENERAL, RBP, RSP, VECTOR};
use crate::table as x86;

pub const PAGE: u32 = 4096;
/// The frame pointer is at most this far into the fixed part, where a short offset reaches the most.
const POINTER_OFFSET: u32 = 128;

#[derive(Clone, Copy)]
pub struct Fixed {
    /// Not counting the frame pointer.
    pub pushed: RegSet,
    vectors: RegSet,
    pub vector_bytes: u8,
    /// How far below the frame's address the stack pointer is after the pushes, and after the whole prologue.
    pub pushed_depth: u32,
    pub depth: u32,
}

impl Fixed {
    /// With room for nothing but the saved registers.
    fn saving(saved: RegSet, vector_bytes: u8, has_pointer: bool, room: u32) -> Self {
        let (pushed, vectors) = ((saved & GENERAL).without(if has_pointer { RBP } else { Reg::NONE }), saved & VECTOR);
        let pushed_depth = 8 + room + 8 * (pushed.len() + u32::from(has_pointer));
        let mut fixed = Self { pushed, vectors, vector_bytes, pushed_depth, depth: pushed_depth };
        fixed.depth = fixed.saved_vectors().last().map_or(pushed_depth, |(_, depth)| depth);
        fixed
    }

    /// Each with its depth.
    pub fn saved_vectors(&self) -> impl Iterator<Item = (Reg, u32)> + use<> {
        let (top, bytes) = (self.pushed_depth.next_multiple_of(16), u32::from(self.vector_bytes));
        self.vectors.iter().zip((top + bytes..).step_by(bytes as usize))
    }
}

impl Frame {
    /// `saved` is what any of the function's code has to save, and `vector_bytes` how much of a vector register.
    pub fn lay_out_for_windows(
        &mut self,
        needs: Needs,
        mir: &Mir<Op>,
        saved: RegSet,
        vector_bytes: u8,
    ) -> Result<(), Unsupported> {
        self.start(&WINDOWS, needs);
        let mut fixed = Fixed::saving(saved, vector_bytes, needs.has_pointer(), needs.tail_call_room);
        // A realigned stack pointer is at no fixed depth, so depths start again from it.
        let is_adrift = needs.realigns() && !needs.dynamic;
        let top = if is_adrift { 0 } else { fixed.depth };
        let depth = place_slots(&mir.slots, needs.guard, false, top.into(), &mut self.offsets);
        let depth = self.with_outgoing(depth)?;
        let mut rest = 0;
        if is_adrift {
            rest = depth.next_multiple_of(needs.align.bytes() as u32);
        } else {
            let is_aligned = needs.calls || needs.dynamic || !fixed.vectors.is_empty();
            fixed.depth = depth.next_multiple_of(if is_aligned { 16 } else { 8 });
        }
        self.pointer_depth = fixed.depth - ((fixed.depth - fixed.pushed_depth) & !15).min(POINTER_OFFSET);
        (self.pushed, self.stored, self.pushed_depth) = (fixed.pushed, None, fixed.pushed_depth);
        self.size = fixed.depth - fixed.pushed_depth + rest;
        match (needs.dynamic, is_adrift) {
            (true, _) => self.reach_from(RBP, self.pointer_depth),
            (_, true) => self.reach_from(RSP, rest),
            _ => self.reach_from(RSP, fixed.depth),
        }
        self.fixed.clear();
        self.fixed.push(fixed);
        Ok(())
    }

    /// Adds the fixed part of each funclet. The runtime that calls it expects C's convention.
    pub fn lay_out_funclets(&mut self, mir: &Mir<Op>, preserved: RegSet, scratch: RegSet) {
        let mut written = Vec::new();
        for inst in mir.order.iter().flat_map(|&label| mir.insts_of(label)) {
            if inst.op.is(&x86::ENTER_FUNCLET) {
                written.push(scratch);
            } else if let Some(written) = written.last_mut() {
                *written |= mir.written_by(inst);
            }
        }
        for written in written {
            let fixed = Fixed::saving(written & preserved, 16, true, 0);
            self.fixed.push(Fixed { depth: (fixed.depth + self.needs.outgoing).next_multiple_of(16), ..fixed });
        }
    }

    /// How far the frame pointer is above the stack pointer as the prologue leaves that.
    pub fn pointer_offset(&self) -> i32 {
        (self.fixed[0].depth - self.pointer_depth) as i32
    }

    /// The most bytes that a prologue takes from the stack after its pushes, with realigning.
    pub fn reach(&self, funclet: usize) -> u32 {
        match funclet {
            0 if self.needs.realigns() => self.size + self.needs.align.bytes() as u32,
            _ => self.fixed[funclet].depth - self.fixed[funclet].pushed_depth,
        }
    }
}
