//! Memory: what calls need of it, and small blocks that are copied or set in line.

use ir::{Align, Type, Value};
use smallvec::SmallVec;

use super::Values;
use crate::frame::MAX_FRAME;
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

/// Covers `size` bytes with accesses of at most `widest`. The last may overlap the one before.
#[inline]
pub fn chunks(size: u64, widest: u64) -> impl DoubleEndedIterator<Item = (i32, u8)> {
    let width = if size == 0 { 1 } else { widest.min(1 << size.ilog2()) };
    let rest = (!size.is_multiple_of(width)).then(|| (size % width).next_power_of_two());
    let whole = (0..size / width).map(move |index| (index * width, width));
    whole.chain(rest.map(|last| (size - last, last))).map(|(offset, width)| (offset as i32, width as u8))
}

pub trait Memory<'a>: Values<'a> {
    /// A memory operand.
    type Address: Copy;

    /// How many chunks of a block are loaded before any of them is stored.
    const CHUNKS_AT_ONCE: usize;

    fn offset_by(address: Self::Address, offset: i32) -> Self::Address;

    /// The most bytes of a block that go through one register.
    fn widest_chunk(&self) -> u64;

    /// Multiplies a word by a number.
    fn multiply(&mut self, def: Reg, word: Reg, factor: i64);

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

    /// The size of an `alloca` that is not part of the frame, unless it is refused.
    fn allocated_bytes(&mut self, element: Type, align: Align, count: Value) -> Option<Reg> {
        if align.bytes() >= MAX_FRAME.into() {
            self.refuse(format!("an `alloca` aligned to {} bytes: the limit is {MAX_FRAME}", align.bytes()));
            return None;
        }
        let (count, stride) = (self.extended(count, self.word, false), self.module.types.size_of(element));
        if stride == 1 {
            return Some(count);
        }
        let size = self.temp_for(Type::PTR);
        self.multiply(size, count, stride as i64);
        Some(size)
    }

    /// A type that is moved unchanged in one register.
    fn chunk_type(&self, width: u8) -> Type {
        match width {
            16 => Type::FP128,
            _ if width > self.word => Type::DOUBLE,
            _ => Type::int(8 * u32::from(width)),
        }
    }

    fn copy_chunks(&mut self, target: Self::Address, source: Self::Address, size: u64, may_overlap: bool) {
        let mut loaded = SmallVec::<[_; 8]>::new();
        let mut chunks = chunks(size, self.widest_chunk()).peekable();
        while let Some((offset, width)) = chunks.next() {
            let ty = self.chunk_type(width);
            let reg = self.temp_for(ty);
            self.load_from(reg, ty, Self::offset_by(source, offset));
            loaded.push((offset, ty, reg));
            if (!may_overlap && loaded.len() == Self::CHUNKS_AT_ONCE) || chunks.peek().is_none() {
                for (offset, ty, reg) in loaded.drain(..) {
                    self.store_to(Self::offset_by(target, offset), ty, reg);
                }
            }
        }
    }

    fn set_chunks(&mut self, target: Self::Address, byte: Value, size: u64) {
        const EACH_BYTE: i64 = 0x0101_0101_0101_0101;
        let known = self.number_of(byte).map(|byte| (byte & 0xff).wrapping_mul(EACH_BYTE));
        let (mut vector, mut word) = (None, None);
        for (offset, width) in chunks(size, if known.is_some() { self.widest_chunk() } else { self.word.into() }) {
            let (address, ty) = (Self::offset_by(target, offset), self.chunk_type(width));
            let reg = match known {
                Some(pattern) if width > self.word => *vector.get_or_insert_with(|| {
                    let half = u128::from(pattern as u64);
                    self.reg(self.module.float(Type::FP128, half << 64 | half))
                }),
                Some(pattern) => {
                    self.store_value(address, ty, self.module.int(ty, pattern));
                    continue;
                }
                None => *word.get_or_insert_with(|| {
                    let (byte, word) = (self.extended(byte, self.word, false), self.temp_for(Type::PTR));
                    self.multiply(word, byte, EACH_BYTE);
                    word
                }),
            };
            self.store_to(address, ty, reg);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn chunks_cover_exactly_the_block() {
        for size in 0..100 {
            let mut covered = vec![false; size];
            for (offset, width) in super::chunks(size as u64, 16) {
                covered[offset as usize..][..width.into()].fill(true);
            }
            assert!(covered.iter().all(|&byte| byte), "{size}");
        }
    }
}
