//! Use lists, as a side table.
//!
//! Each instruction owns a run of slots, one for each operand, and the slots that name one value form a doubly
//! linked list. So adding or removing a use takes constant time, however many the value has.
//!
//! A block has two lists: the edges into it, and the phi entries that name it as their source.

use ir::{BlockId, Function, IdVec, InstId, Op, Value};

const END: u32 = u32::MAX;

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub user: InstId,
    pub index: usize,
}

#[derive(Clone, Copy)]
struct Slot {
    user: InstId,
    prev: u32,
    next: u32,
}

#[derive(Clone, Copy)]
pub(super) struct List {
    head: u32,
    pub len: u32,
}

impl Default for List {
    fn default() -> Self {
        Self { head: END, len: 0 }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct InstLists {
    pub uses: List,
    first_slot: u32,
    /// How many operands fit, both in the instruction's slots and in the function's own storage.
    pub room: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockLists {
    pub edges: List,
    pub phi_entries: List,
}

#[derive(Default)]
pub(super) struct UseLists {
    pub insts: IdVec<InstId, InstLists>,
    pub blocks: IdVec<BlockId, BlockLists>,
    slots: Vec<Slot>,
}

impl UseLists {
    pub fn build(&mut self, f: &Function) {
        self.insts.reset(f.inst_capacity(), InstLists::default());
        self.blocks.reset(f.block_capacity(), BlockLists::default());
        self.slots.clear();
        for &block in &f.block_order {
            for id in f.insts(block) {
                self.enter(f, id);
            }
        }
    }

    /// Gives an instruction its slots, and links all its operands.
    #[inline(always)]
    pub fn enter(&mut self, f: &Function, user: InstId) {
        let operands = f.operands(user);
        let in_phi = matches!(f[user].op, Op::Phi);
        let first_slot = self.slots.len() as u32;
        let own = &mut self.insts[user];
        (own.first_slot, own.room) = (first_slot, operands.len() as u32);
        f.for_each_operand(user, |value| {
            let next = self.put_first(self.slots.len() as u32, value, in_phi);
            self.slots.push(Slot { user, prev: END, next });
        });
    }

    /// Moves an instruction, none of whose operands is linked, to a new run of slots.
    pub fn make_room(&mut self, user: InstId, room: usize) {
        self.insts[user].first_slot = self.slots.len() as u32;
        self.insts[user].room = room as u32;
        self.slots.resize(self.slots.len() + room, Slot { user, prev: END, next: END });
    }

    #[inline]
    pub fn link(&mut self, at: Use, value: Value, in_phi: bool) {
        let slot = self.slot(at);
        let next = self.put_first(slot, value, in_phi);
        self.slots[slot as usize] = Slot { user: at.user, prev: END, next };
    }

    /// Makes a slot the head of a value's list, and gives what is to follow it.
    #[inline(always)]
    fn put_first(&mut self, slot: u32, value: Value, in_phi: bool) -> u32 {
        let Some(list) = self.list(value, in_phi) else { return END };
        list.len += 1;
        let next = std::mem::replace(&mut list.head, slot);
        if let Some(next) = self.slots.get_mut(next as usize) {
            next.prev = slot;
        }
        next
    }

    /// Gives how many uses are left.
    #[inline(always)]
    pub fn unlink(&mut self, at: Use, value: Value, in_phi: bool) -> u32 {
        let Slot { prev, next, .. } = self.slots[self.slot(at) as usize];
        let Some(list) = self.list(value, in_phi) else { return 0 };
        list.len -= 1;
        let left = list.len;
        match prev {
            END => list.head = next,
            _ => self.slots[prev as usize].next = next,
        }
        if let Some(next) = self.slots.get_mut(next as usize) {
            next.prev = prev;
        }
        left
    }

    /// Gives the first use of `old` to `new`, which is no block. The list of `old` is only whole again once it is empty.
    #[inline(always)]
    pub fn move_first(&mut self, old: InstId, new: Value) -> Option<Use> {
        let list = &mut self.insts[old].uses;
        let slot = list.head;
        let &Slot { user, next, .. } = self.slots.get(slot as usize)?;
        *list = List { head: next, len: list.len - 1 };
        let next = self.put_first(slot, new, false);
        self.slots[slot as usize] = Slot { user, prev: END, next };
        Some(Use { user, index: (slot - self.insts[user].first_slot) as usize })
    }

    #[inline]
    pub fn iter(&self, list: List) -> impl Iterator<Item = Use> + Clone {
        let mut at = list.head;
        std::iter::from_fn(move || {
            let slot = self.slots.get(at as usize)?;
            let index = (std::mem::replace(&mut at, slot.next) - self.insts[slot.user].first_slot) as usize;
            Some(Use { user: slot.user, index })
        })
    }

    #[inline]
    fn slot(&self, at: Use) -> u32 {
        self.insts[at.user].first_slot + at.index as u32
    }

    #[inline(always)]
    fn list(&mut self, value: Value, in_phi: bool) -> Option<&mut List> {
        if let Some(own) = self.insts.get_mut(value.local_index()) {
            return Some(&mut own.uses);
        }
        let block = &mut self.blocks[value.as_block()?];
        Some(if in_phi { &mut block.phi_entries } else { &mut block.edges })
    }
}
