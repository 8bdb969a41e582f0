//! Jumps within a function, and padding. A conditional jump that does not reach becomes its opposite, over a plain one.

use codegen::mir::Cond;
use emit::RelocationKind;

use super::with_registers;
use crate::inst::{Inst, inst};
use crate::table as a64;

/// The bit that makes `cbz` and `tbz` their opposites.
const NOT_ZERO: u32 = 1 << 24;

#[derive(Clone, Copy)]
pub struct Jump {
    /// All but its distance.
    word: u32,
    kind: RelocationKind,
    /// The bit that inverts its condition, if it has one.
    inverter: u32,
}

impl Jump {
    #[inline]
    pub fn always() -> Self {
        Self { word: inst(&a64::B, 8).op.bits, kind: RelocationKind::Jump26, inverter: 0 }
    }

    #[inline]
    pub fn on_flags(cond: Cond) -> Self {
        Self { word: inst(&a64::B_IF, 8).op.bits | u32::from(cond.0), kind: RelocationKind::Branch19, inverter: 1 }
    }

    #[inline]
    pub fn on_register(cond: Cond, test: &Inst) -> Self {
        let kind = if test.op.is(&a64::TBZ) { RelocationKind::Branch14 } else { RelocationKind::Branch19 };
        Self { word: with_registers(test) | (u32::from(cond.0) * NOT_ZERO), kind, inverter: NOT_ZERO }
    }

    /// The start and the width of its distance.
    #[inline]
    fn field(self) -> (u32, u32) {
        match self.kind {
            RelocationKind::Jump26 => (0, 26),
            RelocationKind::Branch19 => (5, 19),
            _ => (5, 14),
        }
    }

    /// The instruction, for a target that is this many bytes from its start.
    #[inline]
    pub fn by(self, distance: i32) -> u32 {
        let (start, width) = self.field();
        self.word | ((distance >> 2) as u32 & ((1 << width) - 1)) << start
    }
}

impl codegen::encode::Jump for Jump {
    const UNIT: u16 = 4;
    const SHORT: u16 = 4;

    #[inline]
    fn long(self) -> u16 {
        if self.inverter == 0 { 4 } else { 8 }
    }

    #[inline]
    fn is_near(self, distance: i32) -> bool {
        let reach = 2 << self.field().1;
        (-reach - 4..reach - 4).contains(&distance)
    }

    #[inline]
    fn write(self, size: u16, distance: i32, out: &mut Vec<u8>) {
        let mut last = self;
        if size > Self::SHORT {
            out.extend(Self { word: self.word ^ self.inverter, ..self }.by(8).to_le_bytes());
            last = Self::always();
        }
        out.extend(last.by(distance + 4).to_le_bytes());
    }

    fn write_padding(size: usize, out: &mut Vec<u8>) {
        out.extend(inst(&a64::NOP, 8).op.bits.to_le_bytes().repeat(size / 4));
    }
}
