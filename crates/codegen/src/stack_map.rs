//! A function's stack map: for each of its points, where that is in the code and where its values are in the frame.

use legalize::Place;

use crate::frame::Frame;
use crate::select::{Builder, Input};
use crate::{Unsupported, unsupported};

pub struct StackMap {
    /// The bytes of the frame, if they are always the same.
    pub frame_size: Option<u32>,
    pub records: Vec<Record>,
}

pub struct Record {
    pub id: u64,
    /// From the start of the function's text.
    pub offset: u32,
    pub locations: Vec<Location>,
}

#[derive(Clone, Copy)]
pub enum Location {
    Constant(i64),
    /// The value is this address.
    Direct(Address),
    /// It is in so many bytes there.
    Indirect(Address, u16),
}

#[derive(Clone, Copy)]
pub struct Address {
    /// By its number in DWARF.
    pub register: u8,
    pub offset: i32,
}

impl StackMap {
    /// `offsets` has the start of each instruction and of each block's exit.
    #[cold]
    pub(crate) fn of<Op>(
        input: Input,
        b: &Builder<Op>,
        frame: &impl Frame,
        offsets: &[u32],
    ) -> Result<Self, Unsupported> {
        let address = |variable| {
            let slot =
                b.slot(variable).ok_or_else(|| unsupported("a stack map of a variable that is not in the frame"))?;
            // Collectors expect the stack pointer, as LLVM prefers it.
            let (base, offset) = frame.slot_from_stack_pointer(slot).unwrap_or_else(|| frame.slot(slot));
            Ok(Address { register: frame.dwarf_number(base), offset })
        };
        let locate = |&place: &Place| match place {
            Place::Constant(number) => Ok(Location::Constant(number)),
            Place::Address(variable) => address(variable).map(Location::Direct),
            Place::In(variable, size) => address(variable).map(|address| Location::Indirect(address, size)),
        };
        let marked =
            b.mir.order.iter().flat_map(|&label| b.mir.insts_of(label).iter().map(|inst| inst.implicit).chain([None]));
        let mut records = Vec::new();
        for (implicit, extent) in marked.zip(offsets.windows(2)) {
            let call = implicit.and_then(|implicit| b.points.get(&implicit));
            if let Some(point) = call.and_then(|&call| input.entry.point_of(input.f, call)) {
                let offset = if point.is_call { extent[1] } else { extent[0] };
                records.push(Record {
                    id: point.id,
                    offset,
                    locations: point.places.iter().map(locate).collect::<Result<_, _>>()?,
                });
            }
        }
        let is_fixed = !b.needs.dynamic && !b.needs.realigns();
        Ok(Self { frame_size: is_fixed.then(|| frame.bytes()), records })
    }
}
