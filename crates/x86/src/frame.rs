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

use codegen::mir::{Reg, RegSet, Slot, SlotId};
use codegen::{Unsupported, unsupported};
use ir::{Align, IdVec};

use crate::abi::MAX_FRAME;
use crate::mode::Mode;
use crate::registers::{GENERAL, RBP, RSP, VECTOR};

pub const STACK_ALIGN: Align = Align::covering(16);
const SMALL_SLOT: u64 = 16;

/// What selection finds that the frame must have.
#[derive(Clone, Copy)]
pub struct Needs {
    pub pointer: bool,
    /// Whether the stack pointer moves.
    pub dynamic: bool,
    pub calls: bool,
    pub no_red_zone: bool,
    /// Whether each new page of stack is touched in turn, so that a guard page cannot be stepped over.
    pub probes: bool,
    /// Whether the stack pointer may be unaligned on entry.
    pub realign: bool,
    pub align: Align,
    pub outgoing: u32,
    pub tail_call_room: u32,
    /// The stack protector's slot.
    pub guard: Option<SlotId>,
}

impl Default for Needs {
    fn default() -> Self {
        let (pointer, dynamic, calls, no_red_zone, probes, realign, outgoing, tail_call_room, guard) =
            Default::default();
        Self {
            pointer,
            dynamic,
            calls,
            no_red_zone,
            probes,
            realign,
            align: STACK_ALIGN,
            outgoing,
            tail_call_room,
            guard,
        }
    }
}

impl Needs {
    pub fn realigns(&self) -> bool {
        self.realign || self.align > STACK_ALIGN
    }

    pub fn has_pointer(&self) -> bool {
        self.pointer || self.dynamic || self.realigns()
    }
}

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
    /// The register that slots are reached from, and their offsets.
    slot_base: Reg,
    offsets: IdVec<SlotId, i32>,
}

impl Frame {
    /// `vector_bytes` is how much of a vector register is saved.
    pub fn lay_out(
        &mut self,
        mode: &'static Mode,
        needs: Needs,
        slots: &mut IdVec<SlotId, Slot>,
        saved: RegSet,
        vector_bytes: u8,
    ) -> Result<(), Unsupported> {
        (self.mode, self.needs) = (mode, needs);
        let word = u32::from(mode.word);
        self.needs.outgoing = needs.outgoing.next_multiple_of(needs.align.bytes().min(MAX_FRAME.into()) as u32);
        self.pushed = (saved & GENERAL).without(if needs.has_pointer() { RBP } else { Reg::NONE });
        let vectors = saved & VECTOR;
        let room = Slot { size: u64::from(vectors.len()) * u64::from(vector_bytes), align: STACK_ALIGN };
        self.stored = (!vectors.is_empty()).then(|| (vectors, slots.add(room)));
        self.pushed_depth = word + needs.tail_call_room + word * (self.pushed.len() + u32::from(needs.has_pointer()));

        let from_pointer = needs.dynamic || (needs.has_pointer() && !needs.realigns());
        // A realigned stack pointer is at no fixed depth, so depths start again from it.
        let top = if needs.realigns() && !from_pointer { 0 } else { self.pushed_depth };
        let depth = self.place_slots(slots, top.into(), from_pointer && needs.guard.is_none());
        let depth = depth.saturating_add(self.needs.outgoing.into());
        if depth.max(needs.align.bytes()) >= MAX_FRAME.into() {
            return Err(unsupported(format!("a stack frame of {depth} bytes: the limit is {MAX_FRAME}")));
        }
        let is_fixed_leaf = !needs.calls && !needs.dynamic && !needs.realigns();
        let align = if is_fixed_leaf { word } else { needs.align.bytes() as u32 };
        self.size = (depth as u32).next_multiple_of(align) - top;
        if is_fixed_leaf && !needs.no_red_zone && self.size <= mode.red_zone {
            self.size = 0;
        }
        let base_depth;
        (self.slot_base, base_depth) = if from_pointer { (RBP, self.pointer_depth()) } else { (RSP, top + self.size) };
        self.offsets.iter_mut().for_each(|offset| *offset += base_depth as i32);
        Ok(())
    }

    /// Gives each slot its offset from where depths are counted, and returns the depth reached.
    fn place_slots(&mut self, slots: &IdVec<SlotId, Slot>, mut depth: u64, small_first: bool) -> u64 {
        self.offsets.reset(slots.len(), 0);
        let guard = self.needs.guard;
        let mut place = |id: SlotId| {
            let Slot { size, align } = slots[id];
            depth = (depth + size.min(1 << 40)).next_multiple_of(align.bytes()).min(1 << 60);
            self.offsets[id] = (depth as i32).wrapping_neg();
        };
        guard.into_iter().for_each(&mut place);
        for small in [small_first, !small_first] {
            slots.ids().filter(|&id| (slots[id].size <= SMALL_SLOT) == small && Some(id) != guard).for_each(&mut place);
        }
        depth
    }

    /// How far below the frame's address the frame pointer points.
    pub fn pointer_depth(&self) -> u32 {
        2 * u32::from(self.mode.word) + self.needs.tail_call_room
    }

    #[inline]
    pub fn slot(&self, slot: SlotId) -> (Reg, i32) {
        (self.slot_base, self.offsets[slot])
    }

    /// The frame's address.
    pub fn incoming(&self) -> (Reg, i32) {
        match self.needs.has_pointer() {
            true => (RBP, self.pointer_depth() as i32),
            false => (RSP, (self.pushed_depth + self.size) as i32),
        }
    }
}
