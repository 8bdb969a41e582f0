//! Products: with a sum, of extended words, by a number, and with their overflow.

use codegen::mir::Reg;
use codegen::select::integer_class;
use codegen::select::prelude::*;
use ir::{InstId, Op, Value};

use super::Selector;
use super::value::Extension;
use crate::immediate;
use crate::inst::{Inst, Operands, inst};
use crate::registers::{X, ZERO};
use crate::table::{self as a64, extension};

/// Whether a product takes no more than two shifts and sums.
fn is_by_shifts(factor: i64) -> bool {
    let odd = factor.unbounded_shr(factor.trailing_zeros());
    factor > 0 && ((odd - 1).count_ones() <= 1 || (odd == factor && odd.wrapping_add(1).count_ones() == 1))
}

impl Selector<'_> {
    pub(super) fn product(&mut self, size: u8, left: Value, right: Value) -> Inst {
        match self.number_of(right) {
            Some(factor) if is_by_shifts(factor) || factor == -1 => {
                let left = self.reg(left);
                self.multiply_by(left, size, factor)
            }
            _ => self.fused_product(size, left, right, false).third(ZERO),
        }
    }

    /// `addend` plus or less `product`, if that is one which only the root uses.
    pub(super) fn multiply_add(&mut self, size: u8, product: Value, addend: Value, subtracts: bool) -> Option<Inst> {
        let (left, right) = self.absorb(product, Op::Mul)?;
        Some(self.fused_product(size, left, right, subtracts).third(self.reg_or_zero(addend)))
    }

    fn fused_product(&mut self, size: u8, left: Value, right: Value, subtracts: bool) -> Inst {
        for (signed, rows) in [(true, [&a64::SMADDL, &a64::SMSUBL]), (false, [&a64::UMADDL, &a64::UMSUBL])] {
            if size == 8
                && let (Some(left), Some(right)) = (self.half_of(left, signed), self.half_of(right, signed))
            {
                return inst(rows[usize::from(subtracts)], 8).first(self.reg(left)).second(self.reg(right));
            }
        }
        inst(if subtracts { &a64::MSUB } else { &a64::MADD }, size).first(self.reg(left)).second(self.reg(right))
    }

    /// A value whose low 32 bits give this one when they are extended.
    fn half_of(&self, value: Value, signed: bool) -> Option<Value> {
        match (self.number_of(value), self.extension_of(value)) {
            (Some(number), _) => {
                (if signed { i32::try_from(number).is_ok() } else { u32::try_from(number).is_ok() }).then_some(value)
            }
            (_, Some(Extension { source, bytes: 4, signed: own })) if own == signed => Some(source),
            _ => None,
        }
    }

    pub(super) fn multiply_by(&mut self, reg: Reg, size: u8, factor: i64) -> Inst {
        let (bits, shift) = (8 * u32::from(size), factor.trailing_zeros());
        let shifted =
            |reg, amount: u32| inst(&a64::UBFM, size).first(reg).bitfield((bits - amount) % bits, bits - 1 - amount);
        if factor == -1 {
            return inst(&a64::NEG, size).second(reg);
        }
        if !is_by_shifts(factor) || factor == i64::MAX {
            return inst(&a64::MUL, size).first(reg).second(self.constant(size, factor));
        }
        let odd = factor >> shift;
        if odd == 1 {
            return shifted(reg, shift);
        }
        if (odd - 1).count_ones() > 1 {
            let more = self.compute(integer_class(size), shifted(reg, (odd + 1).ilog2()));
            return inst(&a64::SUB, size).first(more).second(reg);
        }
        let sum = inst(&a64::ADD, size).first(reg).second(reg).with((odd - 1).ilog2() << 10);
        if shift == 0 { sum } else { shifted(self.compute(integer_class(size), sum), shift) }
    }

    /// Both words of a product.
    pub(super) fn wide_product(&mut self, id: InstId, signed: bool, left: Value, right: Value) {
        let (left, right) = (self.reg(left), self.reg(right));
        for (part, row) in [&a64::MUL, if signed { &a64::SMULH } else { &a64::UMULH }].into_iter().enumerate() {
            if let Some(def) = self.wanted(id, part) {
                self.push(inst(row, 8).def(def).first(left).second(right));
            }
        }
    }

    /// A product with its overflow. It leaves the flags saying "not equal" for that.
    pub(super) fn checked_product(&mut self, id: InstId, signed: bool, left: Value, right: Value) {
        let (size, [left, right]) = (self.register_size(left), [left, right].map(|factor| self.reg(factor)));
        let product = |row| inst(row, 8).first(left).second(right);
        let test = if size == 4 {
            let whole = self.compute(X, product(if signed { &a64::SMADDL } else { &a64::UMADDL }).third(ZERO));
            self.take(self.wanted(id, 0), whole);
            match immediate::mask(u64::MAX << 32, 8) {
                Some(high_half) if !signed => inst(&a64::TST_IMM, 8).first(whole).with(high_half),
                _ => inst(&a64::CMP_EXTENDED, 8).first(whole).second(whole).with(extension(4, true)),
            }
        } else {
            const SIGN_FILL: u32 = 2 << 22 | 63 << 10;
            let high = self.compute(X, product(if signed { &a64::SMULH } else { &a64::UMULH }));
            let low = self.wanted(id, 0).or_else(|| signed.then(|| self.b.temp(X)));
            if let Some(low) = low {
                self.push(product(&a64::MUL).def(low));
            }
            match low {
                Some(low) if signed => inst(&a64::CMP, 8).first(high).second(low).with(SIGN_FILL),
                _ => inst(&a64::CMP_IMM, 8).first(high),
            }
        };
        self.push(test);
        self.set_overflow(id);
    }
}
