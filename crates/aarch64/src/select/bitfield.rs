//! Shifts by a number, and the masks and extensions around them that `ubfm`, `sbfm` and `bfm` do at once.

use codegen::select::prelude::*;
use ir::{Op, Value};

use super::Selector;
use super::value::Extension;
use crate::immediate::low_bits;
use crate::inst::{Inst, Operands, inst};
use crate::table::{self as a64, Row};

/// Adjacent bits of a value.
#[derive(Clone, Copy)]
struct Field {
    source: Value,
    start: u32,
    width: u32,
}

/// The start and the width of the one run of ones in a mask.
fn run_of(mask: u64) -> Option<(u32, u32)> {
    let (start, width) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && mask == low_bits(width) << start).then_some((start, width))
}

/// Moves `width` bits from `from` on to `to` on. One of those is zero.
fn moved(row: &'static Row, size: u8, from: u32, to: u32, width: u32) -> Inst {
    let bits = 8 * u32::from(size);
    inst(row, size).bitfield((bits + from - to) % bits, from + width - 1)
}

fn extending(signed: bool) -> &'static Row {
    if signed { &a64::SBFM } else { &a64::UBFM }
}

impl Selector<'_> {
    /// The operand and the number of an instruction that the root can absorb.
    fn with_number(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let (inner, number) = self.absorb(value, op)?;
        Some((inner, self.number_of(number)? as u64 & low_bits(self.bits_of(value))))
    }

    fn with_amount(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let (inner, amount) = self.with_number(value, op)?;
        (amount < self.bits_of(value).into()).then_some((inner, amount as u32))
    }

    /// An extension that only the root uses, and that is not free.
    fn costly_extension(&self, value: Value) -> Option<Extension> {
        let extension = self.extension_of(value)?;
        let is_costly = self.resolve(value) == value && self.movable_load(extension.source).is_none();
        (is_costly && self.b.use_count(value.as_local()?) == 1).then_some(extension)
    }

    /// `amount` is less than the value's width.
    pub(super) fn shift_by(&mut self, op: Op, size: u8, value: Value, amount: u32) -> Inst {
        let (bits, signed) = (self.bits_of(value), op == Op::AShr);
        let (shift, source) = if op == Op::Shl {
            let (source, width, signed) = match (self.costly_extension(value), self.with_number(value, Op::And)) {
                (Some(Extension { source, bytes, signed }), _) => (source, 8 * u32::from(bytes), signed),
                (_, Some((inner, mask))) if let Some((0, width)) = run_of(mask) => (inner, width, false),
                _ => (value, 64, false),
            };
            (moved(extending(signed), size, 0, amount, width.min(8 * u32::from(size) - amount)), source)
        } else if let Some((inner, left)) = self.with_amount(value, Op::Shl) {
            let common = left.min(amount);
            (moved(extending(signed), size, amount - common, left - common, bits - left.max(amount)), inner)
        } else {
            (moved(extending(signed), size, amount, 0, bits - amount), value)
        };
        shift.first(self.reg(source))
    }

    /// An `and` with the low bits of a shift to the right, or with all that is left of one to the left.
    pub(super) fn extracted_field(&mut self, size: u8, value: Value, mask: Value) -> Option<Inst> {
        let bits = self.bits_of(value);
        let (start, width) = run_of(self.number_of(mask)? as u64 & low_bits(bits))?;
        if let Some((inner, amount)) = self.with_amount(value, Op::Shl).filter(|&(_, amount)| amount == start) {
            return Some(moved(&a64::UBFM, size, 0, amount, width).first(self.reg(inner)));
        }
        let (inner, amount) = self.with_amount(value, Op::LShr).filter(|_| start == 0)?;
        Some(moved(&a64::UBFM, size, amount, 0, width.min(bits - amount)).first(self.reg(inner)))
    }

    /// An `or` of a field with a value that has been cleared just there.
    pub(super) fn inserted_field(&mut self, size: u8, left: Value, right: Value) -> Option<Inst> {
        [(left, right), (right, left)].into_iter().find_map(|(kept, placed)| {
            let (whole, mask) = self.with_number(kept, Op::And)?;
            let (start, width) = run_of(!mask & low_bits(self.bits_of(kept)))?;
            let Field { source, start: from, width } = self.field_at(placed, start, width)?;
            Some(moved(&a64::BFM, size, from, start, width).first(self.reg(whole)).second(self.reg(source)))
        })
    }

    /// Where a value's bits from `start` on come from, if it has no others.
    fn field_at(&self, value: Value, start: u32, width: u32) -> Option<Field> {
        let field = |source, start| Some(Field { source, start, width });
        let masked =
            |value, mask| self.with_number(value, Op::And).filter(|&(_, own)| own == mask).map(|(inner, _)| inner);
        let shifted =
            |value| self.with_amount(value, Op::Shl).filter(|&(_, amount)| amount == start).map(|(inner, _)| inner);
        if let Some(inner) = masked(value, low_bits(width) << start) {
            return match self.with_amount(inner, Op::LShr) {
                Some((source, from)) if start == 0 && from + width <= self.bits_of(value) => field(source, from),
                _ if start == 0 => field(inner, 0),
                _ => field(shifted(inner)?, 0),
            };
        }
        let low = if start == 0 { value } else { shifted(value)? };
        match self.extension_of(low) {
            _ if start > 0 && start + width == self.bits_of(value) => field(low, 0),
            Some(Extension { source, bytes, signed: false }) if 8 * u32::from(bytes) == width => field(source, 0),
            _ => field(masked(low, low_bits(width))?, 0),
        }
    }
}
