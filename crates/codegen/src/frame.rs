//! What every stack frame has: needs that selection finds, and slots. A back end decides the rest.

use ir::{Align, IdVec};

use crate::mir::{Reg, Slot, SlotId};

/// What every target keeps its stack aligned to at a call, unless the module says otherwise.
pub const STACK_ALIGN: Align = Align::covering(16);
/// No frame may be larger, so that any two offsets in it can be added.
pub const MAX_FRAME: u32 = 1 << 30;
/// Slots up to this size are kept together, where a short offset reaches them.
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
    /// The bytes of arguments that its calls put on the stack, at most.
    pub outgoing: u32,
    pub tail_call_room: u32,
    /// The stack protector's slot.
    pub guard: Option<SlotId>,
}

impl Default for Needs {
    fn default() -> Self {
        Self {
            pointer: false,
            dynamic: false,
            calls: false,
            no_red_zone: false,
            probes: false,
            realign: false,
            align: STACK_ALIGN,
            outgoing: 0,
            tail_call_room: 0,
            guard: None,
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

/// A frame that has been laid out. A place in it is a register and an offset.
pub trait Frame {
    fn slot(&self, slot: SlotId) -> (Reg, i32);

    /// The same place, unless the stack pointer moves.
    fn slot_from_stack_pointer(&self, slot: SlotId) -> Option<(Reg, i32)>;
    /// Where the arguments on the stack start.
    fn incoming(&self) -> (Reg, i32);

    /// The bytes of stack that it takes, besides a return address and what it allocates as it runs.
    fn bytes(&self) -> u32;

    /// A register's number in debug and unwind information.
    fn dwarf_number(&self, reg: Reg) -> u8;
}

/// Puts slots one below the other from `depth` on, gives each its negative offset, and returns the depth reached.
/// The stack protector's comes first, so that any overflow runs into it.
pub fn place_slots(
    slots: &IdVec<SlotId, Slot>,
    guard: Option<SlotId>,
    small_first: bool,
    mut depth: u64,
    offsets: &mut IdVec<SlotId, i32>,
) -> u64 {
    /// Far past [`MAX_FRAME`], and small enough that nothing overflows.
    const HUGE_SLOT: u64 = 1 << 40;
    const HUGE_FRAME: u64 = 1 << 60;
    offsets.reset(slots.len(), 0);
    let mut place = |&Slot { size, align }: &Slot| {
        depth = ((depth + size.min(HUGE_SLOT) + align.bytes() - 1) & !(align.bytes() - 1)).min(HUGE_FRAME);
        (depth as i32).wrapping_neg()
    };
    // Most frames have only small slots, which stay in their order.
    if guard.is_none() && slots.as_slice().iter().all(|slot| slot.size <= SMALL_SLOT) {
        for (slot, offset) in slots.as_slice().iter().zip(offsets.as_mut_slice()) {
            *offset = place(slot);
        }
        return depth;
    }
    if let Some(guard) = guard {
        offsets[guard] = place(&slots[guard]);
    }
    for small in [small_first, !small_first] {
        for id in slots.ids().filter(|&id| (slots[id].size <= SMALL_SLOT) == small && Some(id) != guard) {
            offsets[id] = place(&slots[id]);
        }
    }
    depth
}
