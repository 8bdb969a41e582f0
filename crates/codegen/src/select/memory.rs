//! Memory, as far as calls need it.

use ir::{Align, Type, Value};

use super::Values;
use crate::mir::{Class, Reg, Slot, SlotId};

/// Memory that takes no computation to find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Slot(SlotId),
    /// The arguments that the caller put on the stack.
    Incoming,
    /// Where arguments are put for a call.
    Outgoing,
    /// What a register points to.
    At(Reg),
}

pub trait Memory<'a>: Values<'a> {
    /// A memory operand.
    type Address: Copy;

    fn address_in(area: Area, offset: i32) -> Self::Address;

    /// The memory that a pointer points to, with as much of its computation folded in as fits.
    fn address(&mut self, pointer: Value) -> Self::Address;

    /// Puts the address itself in a register.
    fn point_to(&mut self, def: Reg, address: Self::Address);

    /// An integer is extended with zeros.
    fn load_from(&mut self, def: Reg, ty: Type, address: Self::Address);

    fn store_to(&mut self, address: Self::Address, ty: Type, reg: Reg);

    fn store_value(&mut self, address: Self::Address, ty: Type, value: Value);

    /// Stores all of a register's class.
    fn spill_to(&mut self, address: Self::Address, class: Class, reg: Reg);

    /// Copies between places that do not overlap, without a call.
    fn copy_block(&mut self, target: Self::Address, source: Self::Address, size: u64);

    fn new_slot(&mut self, size: u64, align: Align) -> Self::Address {
        Self::address_in(Area::Slot(self.builder_mut().mir.slots.add(Slot { size, align })), 0)
    }
}
