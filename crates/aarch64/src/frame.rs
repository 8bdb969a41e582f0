//! The stack frame. From the top down:
//!
//! | Part | |
//! |---|---|
//! | Incoming arguments | The frame's address is that of the first |
//! | Room for a tail call with more arguments | Only where the callee pops them |
//! | Slots | Small ones lowest, where a short offset reaches them |
//! | Saved registers | `x29` and `x30` lowest. The frame pointer points to those |
//! | Dynamic allocations | |
//! | Outgoing arguments | As much as the largest call needs, so that `sp` stays put |
//!
//! So one store with a moving base makes most frames, and every slot is at a positive offset, which has the longer reach.
//! The slots go below the saved registers only for a stack protector, which has to stand between those and every buffer,
//! and where they are more aligned than the stack.
//!
//! Apple's compact unwinding wants the saved registers at the top, in whole pairs below `x29` and `x30`. So there the slots
//! always go below them.
//!
//! There is no base pointer. A function with dynamic allocations makes its over-aligned variables dynamic too.

use codegen::frame::{MAX_FRAME, Needs, place_slots};
use codegen::mir::{Reg, RegSet, Slot, SlotId};
use codegen::{Unsupported, unsupported};
use ir::IdVec;
use smallvec::SmallVec;

use crate::registers::{FP, GENERAL, LR, SP, VECTOR, dwarf_number, v, x};

/// One register, or two, that one instruction saves.
#[derive(Clone, Copy)]
pub struct Saved {
    pub first: Reg,
    pub second: Option<Reg>,
    /// The bytes of each, and the offset of the first among the saved registers.
    pub size: u8,
    pub offset: u32,
}

#[derive(Default)]
pub struct Frame {
    pub needs: Needs,
    pub saved: SmallVec<[Saved; 8]>,
    /// How far below the frame's address the saved registers start, and how much further the stack pointer then goes.
    pub saved_depth: u32,
    pub below: u32,
    /// How far above the start of the saved registers the frame pointer points.
    pub record_offset: u32,
    /// The register that slots are reached from, and their offsets.
    slot_base: Reg,
    offsets: IdVec<SlotId, i32>,
}

impl Frame {
    /// `vector_bytes` is how much of each vector register is saved. For Apple, `apples_spare` are the registers that may be
    /// saved needlessly, to complete a pair.
    pub fn lay_out(
        &mut self,
        needs: Needs,
        slots: &IdVec<SlotId, Slot>,
        saved: RegSet,
        vector_bytes: u8,
        apples_spare: Option<RegSet>,
    ) -> Result<(), Unsupported> {
        let align = needs.align.bytes().min(MAX_FRAME.into());
        self.needs = Needs { outgoing: needs.outgoing.next_multiple_of(align as u32), ..needs };
        self.saved.clear();
        self.record_offset = 0;
        let saved_bytes = u64::from(match apples_spare {
            Some(spare) => self.place_saved_for_apple(saved, spare, vector_bytes),
            None => self.place_saved(saved, vector_bytes),
        });
        let (room, outgoing) = (u64::from(needs.tail_call_room), u64::from(self.needs.outgoing));
        // A realigned stack pointer is at no fixed depth, so depths start again from it.
        let is_adrift = needs.realigns() && !needs.dynamic;
        let (saved_depth, below);
        if needs.guard.is_some() || needs.realigns() || apples_spare.is_some() {
            saved_depth = room + saved_bytes;
            let top = if is_adrift { 0 } else { saved_depth };
            let depth = place_slots(slots, needs.guard, false, top, &mut self.offsets);
            below = (depth - top + outgoing).next_multiple_of(align);
        } else {
            saved_depth = place_slots(slots, None, false, room, &mut self.offsets).next_multiple_of(16) + saved_bytes;
            below = outgoing;
        }
        let depth = saved_depth + below;
        if depth.max(align) >= MAX_FRAME.into() {
            return Err(unsupported(format!("a stack frame of {depth} bytes: the limit is {MAX_FRAME}")));
        }
        (self.saved_depth, self.below) = (saved_depth as u32, below as u32);
        let base_depth;
        (self.slot_base, base_depth) =
            if needs.dynamic { (FP, self.pointer_depth().into()) } else { (SP, if is_adrift { below } else { depth }) };
        for offset in self.offsets.iter_mut() {
            *offset += base_depth as i32;
        }
        Ok(())
    }

    /// Gives the bytes that they take.
    fn place_saved(&mut self, saved: RegSet, vector_bytes: u8) -> u32 {
        let has_pointer = self.needs.has_pointer() || saved.contains(FP);
        let has_link = has_pointer || self.needs.calls || saved.contains(LR);
        let record =
            [(FP, has_pointer), (LR, has_link)].into_iter().filter_map(|(reg, is_saved)| is_saved.then_some(reg));
        let end = self.place_pairs(record.chain((saved & GENERAL).iter()), 8, 0);
        self.place_pairs((saved & VECTOR).iter(), vector_bytes, end.next_multiple_of(vector_bytes.into()))
            .next_multiple_of(16)
    }

    fn place_saved_for_apple(&mut self, mut saved: RegSet, spare: RegSet, vector_bytes: u8) -> u32 {
        self.needs.pointer |= self.needs.calls || !saved.is_empty();
        if !self.needs.has_pointer() {
            return 0;
        }
        // Whole vectors need DWARF anyway, and would put the rest out of a pair's reach.
        if vector_bytes > 8 {
            return self.place_saved(saved, vector_bytes);
        }
        for first in (19..28).step_by(2).map(x).chain((8..15).step_by(2).map(v)) {
            let pair = RegSet::of(&[first, first.plus(1)]);
            if !(saved & pair).is_empty() {
                saved |= pair & spare;
            }
        }
        let end = self.place_pairs((saved & VECTOR).iter_backward(), vector_bytes, 0);
        self.record_offset = self.place_pairs((saved & GENERAL).iter_backward(), 8, end).next_multiple_of(16);
        self.place_pairs([FP, LR].into_iter(), 8, self.record_offset)
    }

    /// How far below the frame's address the frame pointer points.
    pub fn pointer_depth(&self) -> u32 {
        self.saved_depth - self.record_offset
    }

    fn place_pairs(&mut self, mut regs: impl Iterator<Item = Reg>, size: u8, mut offset: u32) -> u32 {
        while let Some(first) = regs.next() {
            let second = regs.next();
            self.saved.push(Saved { first, second, size, offset });
            offset += u32::from(size) << u32::from(second.is_some());
        }
        offset
    }

    pub fn saves_link(&self) -> bool {
        self.saved.iter().any(|saved| saved.first == FP || saved.first == LR)
    }
}

impl codegen::frame::Frame for Frame {
    #[inline]
    fn slot(&self, slot: SlotId) -> (Reg, i32) {
        (self.slot_base, self.offsets[slot])
    }

    fn slot_from_stack_pointer(&self, slot: SlotId) -> Option<(Reg, i32)> {
        if self.needs.dynamic { None } else { Some(self.slot(slot)) }
    }

    /// That is the frame's address.
    fn incoming(&self) -> (Reg, i32) {
        if self.needs.has_pointer() { (FP, self.pointer_depth() as i32) } else { (SP, self.bytes() as i32) }
    }

    fn bytes(&self) -> u32 {
        self.saved_depth + self.below
    }

    fn dwarf_number(&self, reg: Reg) -> u8 {
        dwarf_number(reg)
    }
}
