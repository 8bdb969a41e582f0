//! The stack frame. From the top down:
//!
//! | Part | |
//! |---|---|
//! | Incoming arguments, return address | The frame's address is that of the first argument |
//! | Room for a tail call with more arguments | Only where the callee pops them |
//! | Saved registers | `rbp` first, if it is the frame pointer |
//! | Slots | Small ones next to the register that they are reached from |
//! | Dynamic allocations | |
//! | Outgoing arguments | As much as the largest call needs, so that `rsp` stays put |
//!
//! There is no base pointer. A function with dynamic allocations makes its over-aligned variables dynamic too.

mod windows;

use codegen::frame::{MAX_FRAME, Needs, STACK_ALIGN, place_slots};
use codegen::mir::{Reg, RegSet, Slot, SlotId};
use codegen::{Unsupported, unsupported};
use ir::IdVec;

pub use self::windows::{Fixed, PAGE};
use crate::machine::Processor;
use crate::mode::Mode;
use crate::registers::{GENERAL, RBP, RSP, VECTOR};

#[derive(Default)]
pub struct Frame {
    pub mode: &'static Mode,
    pub needs: Needs,
    /// Not counting the frame pointer.
    pub pushed: RegSet,
    /// The vector registers that are saved, and the slot that they share.
    pub stored: Option<(RegSet, SlotId)>,
    /// How far below the frame's address the stack pointer is after the pushes, and how much further it then goes.
    pub pushed_depth: u32,
    pub size: u32,
    /// How far below the frame's address the frame pointer points.
    pub pointer_depth: u32,
    /// On Windows, what the function's prologue does, and then that of each funclet.
    pub fixed: Vec<Fixed>,
    /// The register that slots are reached from, and their offsets.
    slot_base: Reg,
    offsets: IdVec<SlotId, i32>,
}

impl Frame {
    pub fn lay_out(
        &mut self,
        processor: Processor,
        needs: Needs,
        slots: &mut IdVec<SlotId, Slot>,
        saved: RegSet,
    ) -> Result<(), Unsupported> {
        let (mode, vector_bytes) = (processor.mode, processor.vector_bytes());
        let word = u32::from(mode.word);
        self.start(mode, needs);
        self.pointer_depth = 2 * word + needs.tail_call_room;
        self.pushed = (saved & GENERAL).without(if needs.has_pointer() { RBP } else { Reg::NONE });
        let vectors = saved & VECTOR;
        let room = Slot { size: u64::from(vectors.len()) * u64::from(vector_bytes), align: STACK_ALIGN };
        self.stored = (!vectors.is_empty()).then(|| (vectors, slots.add(room)));
        self.pushed_depth = word + needs.tail_call_room + word * (self.pushed.len() + u32::from(needs.has_pointer()));

        let from_pointer = needs.dynamic || (needs.has_pointer() && !needs.realigns());
        // A realigned stack pointer is at no fixed depth, so depths start again from it.
        let top = if needs.realigns() && !from_pointer { 0 } else { self.pushed_depth };
        let small_first = from_pointer && needs.guard.is_none();
        let depth = place_slots(slots, needs.guard, small_first, top.into(), &mut self.offsets);
        let depth = self.with_outgoing(depth)?;
        let is_fixed_leaf = !needs.calls && !needs.dynamic && !needs.realigns();
        let align = if is_fixed_leaf { word } else { needs.align.bytes() as u32 };
        // What is taken from a stack pointer that has just been aligned must keep it so.
        self.size =
            if needs.realigns() { (depth - top).next_multiple_of(align) } else { depth.next_multiple_of(align) - top };
        if is_fixed_leaf && !needs.no_red_zone && self.size <= mode.red_zone {
            self.size = 0;
        }
        if from_pointer {
            self.reach_from(RBP, self.pointer_depth)
        } else {
            self.reach_from(RSP, top + self.size)
        }
        Ok(())
    }

    #[inline]
    fn start(&mut self, mode: &'static Mode, needs: Needs) {
        let outgoing = needs.outgoing.next_multiple_of(needs.align.bytes().min(MAX_FRAME.into()) as u32);
        (self.mode, self.needs) = (mode, Needs { outgoing, ..needs });
    }

    /// Adds the outgoing arguments to the depth of the slots.
    #[inline]
    fn with_outgoing(&self, depth: u64) -> Result<u32, Unsupported> {
        let depth = depth.saturating_add(self.needs.outgoing.into());
        if depth.max(self.needs.align.bytes()) >= MAX_FRAME.into() {
            return Err(unsupported(format!("a stack frame of {depth} bytes: the limit is {MAX_FRAME}")));
        }
        Ok(depth as u32)
    }

    /// Counts the slots' offsets from a register that points this deep.
    #[inline]
    fn reach_from(&mut self, base: Reg, depth: u32) {
        self.slot_base = base;
        for offset in self.offsets.iter_mut() {
            *offset += depth as i32;
        }
    }
}

impl codegen::frame::Frame for Frame {
    #[inline]
    fn slot(&self, slot: SlotId) -> (Reg, i32) {
        (self.slot_base, self.offsets[slot])
    }

    fn slot_from_stack_pointer(&self, slot: SlotId) -> Option<(Reg, i32)> {
        match self.slot(slot) {
            (RSP, offset) => Some((RSP, offset)),
            _ if self.needs.dynamic => None,
            (_, offset) => Some((RSP, offset + (self.pushed_depth + self.size - self.pointer_depth) as i32)),
        }
    }

    /// That is the frame's address.
    fn incoming(&self) -> (Reg, i32) {
        if self.needs.has_pointer() {
            (RBP, self.pointer_depth as i32)
        } else {
            (RSP, (self.pushed_depth + self.size) as i32)
        }
    }

    fn bytes(&self) -> u32 {
        self.pushed_depth + self.size - u32::from(self.mode.word)
    }

    fn dwarf_number(&self, reg: Reg) -> u8 {
        self.mode.dwarf_number(reg)
    }
}
