//! Addresses: a base with an offset, or a base with an index that may be extended, and scaled by the size of the access.

use codegen::mir::Reg;
use codegen::select::address::{CHAIN, Term, displacement, offsets};
use codegen::select::prelude::*;
use ir::{InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use super::value::Extension;
use crate::inst::{ADD, Address, Inst, Operands, SUB, inst};
use crate::registers::X;
use crate::table::{self as a64, extension, single};

type Terms = SmallVec<[Term; 2]>;

impl Selector<'_> {
    /// The memory that a pointer points to, for one access of `bytes` bytes.
    #[inline]
    pub(super) fn access(&mut self, pointer: Value, bytes: u8) -> Address {
        match self.b.slot_of(pointer) {
            Some(slot) => Address::slot(slot),
            None => self.absorb_into(pointer, Some(bytes)),
        }
    }

    /// With no `bytes`, the address is one that any offset can be added to.
    pub(super) fn absorb_into(&mut self, pointer: Value, bytes: Option<u8>) -> Address {
        let (mut base, mut offset) = self.without_offsets(pointer, 0, bytes.unwrap_or(1));
        if let Some(gep) = self.absorbable(base).filter(|&gep| self.is_near(gep)) {
            let (terms, own) = self.terms_of(gep);
            let (inner, sum) = (self.f.operand(gep, 0), offset.wrapping_add(own));
            if let (&[term], Some(bytes), 0) = (&terms[..], bytes, sum)
                && let (index, scale) = self.peeled(term)
                && (scale == 1 || scale == bytes.into())
            {
                let (index, mode) = self.index(index);
                return Address::indexed(
                    self.reg(inner),
                    index,
                    mode | if scale > 1 { single::SCALES_INDEX } else { 0 },
                );
            }
            if own != 0 && self.b.use_count(gep) == 1 && self.is_only_way_to(gep) && displacement(sum).is_some() {
                let pointer = self.b.temp(X);
                self.sum_of_terms(pointer, inner, &terms, 0);
                return Address::based(pointer, sum as i32);
            }
        }
        base = self.resolve_pointer(base);
        if let Some(slot) = self.b.slot_of(base) {
            return Address::slot(slot).plus(offset as i32);
        }
        if base.is_constant()
            && let Some(address) = bytes.and_then(|bytes| self.global_access(base, offset, bytes))
        {
            return address;
        }
        if base.is_constant() && bytes.is_some() && offset != 0 && self.is_direct(base) {
            let pointer = self.b.temp(X);
            self.symbol_address(pointer, base, std::mem::take(&mut offset));
            return Address::based(pointer, 0);
        }
        Address::based(self.reg(base), offset as i32)
    }

    /// The `getelementptr` that makes a pointer. One that is in a register anyway may be all that keeps its own base alive.
    #[inline]
    fn absorbable(&self, pointer: Value) -> Option<InstId> {
        let gep = pointer.as_local().filter(|&id| matches!(self.f[id].op, Op::Gep(_)))?;
        (!self.policy.optimize || self.b.asked(gep).is_none() || !self.is_near(gep)).then_some(gep)
    }

    fn terms_of(&self, gep: InstId) -> (Terms, i64) {
        let mut terms = Terms::new();
        let offset = offsets(self.module, self.f, gep, |term| terms.push(term));
        (terms, offset)
    }

    /// Looks through the `getelementptr`s that only add a number, while the sum suits an access of `bytes` bytes.
    #[inline]
    fn without_offsets(&self, mut base: Value, mut offset: i64, bytes: u8) -> (Value, i64) {
        for _ in 0..CHAIN {
            let Some(gep) = self.absorbable(base) else { break };
            let mut is_fixed = true;
            let sum = offset.wrapping_add(offsets(self.module, self.f, gep, |_| is_fixed = false));
            let is_short = (-0x100..0x1000 * i64::from(bytes)).contains(&sum);
            if !is_fixed
                || !(is_short
                    || (displacement(sum).is_some() && (self.b.use_count(gep) == 1 || self.is_in_frame(base))))
            {
                break;
            }
            (base, offset) = (self.f.operand(gep, 0), sum);
        }
        (base, offset)
    }

    /// A term, with the shift or the product that makes its index moved to its scale.
    fn peeled(&self, (index, scale): Term) -> Term {
        if !self.policy.optimize || self.type_of(index) != Type::I64 {
            return (index, scale);
        }
        let shift = self.made_by(index, Op::Shl).filter(|&id| self.is_near(id) && self.b.asked(id).is_none());
        if let Some(shift) = shift
            && let Some(amount @ 0..64) = self.number_of(self.f.operand(shift, 1))
            && (scale << amount).count_ones() == 1
        {
            return (self.f.operand(shift, 0), scale << amount);
        }
        match self.absorb(index, Op::Mul) {
            Some((inner, factor)) if let Some(factor) = self.number_of(factor) => (inner, scale.wrapping_mul(factor)),
            _ => (index, scale),
        }
    }

    /// What an index is extended from. One that is narrower than a pointer is signed.
    fn index_extension(&self, index: Value) -> Option<Extension> {
        match self.size_of(self.type_of(index)) {
            8 => self.extension_of(index).filter(|_| self.resolve(index) == index),
            bytes => Some(Extension { source: index, bytes, signed: true }),
        }
    }

    /// The register for an access's index, and how it is extended.
    fn index(&mut self, index: Value) -> (Reg, u32) {
        match self.index_extension(index) {
            Some(Extension { source, bytes: 4, signed }) => (self.reg(source), extension(4, signed)),
            _ => (self.extended(index, 8, true), extension(8, false)),
        }
    }

    /// Computes a `getelementptr` that is wanted in a register.
    pub(super) fn element_pointer(&mut self, def: Reg, gep: InstId) {
        let (terms, offset) = self.terms_of(gep);
        self.sum_of_terms(def, self.f.operand(gep, 0), &terms, offset);
    }

    fn sum_of_terms(&mut self, def: Reg, base: Value, terms: &[Term], offset: i64) {
        let (base, mut offset) =
            if terms.is_empty() || offset != 0 { self.without_offsets(base, offset, 1) } else { (base, 0) };
        // The place of a slot or of a global takes any offset at no cost.
        let target = |selector: &mut Self, is_last| if is_last { def } else { selector.b.temp(X) };
        let mut sum = if let (Some(slot), Some(short)) = (self.b.slot_of(base), displacement(offset)) {
            let pointer = target(self, terms.is_empty());
            self.point_to(pointer, Address::slot(slot).plus(short));
            offset = 0;
            pointer
        } else if base.is_constant() && self.is_direct(base) {
            let pointer = target(self, terms.is_empty());
            self.symbol_address(pointer, base, std::mem::take(&mut offset));
            pointer
        } else {
            self.reg(base)
        };
        for (position, &term) in terms.iter().enumerate() {
            let addition = self.add_term(sum, self.peeled(term));
            sum = target(self, position + 1 == terms.len() && offset == 0);
            self.push(addition.def(sum));
        }
        if offset != 0 {
            let addition = self.add_number(sum, 8, offset);
            self.push(addition.def(def));
        } else if sum != def {
            self.copy(def, sum);
        }
    }

    fn add_term(&mut self, base: Reg, (index, scale): Term) -> Inst {
        let (forms, magnitude) = (if scale < 0 { &SUB } else { &ADD }, scale.unsigned_abs());
        let (narrow, shift) = (self.index_extension(index), magnitude.trailing_zeros());
        if magnitude.is_power_of_two() {
            return match narrow {
                Some(Extension { source, bytes, signed }) if shift <= 4 => inst(forms.extended, 8)
                    .first(base)
                    .second(self.reg(source))
                    .with(extension(bytes, signed) | shift << 10),
                _ => inst(forms.shifted, 8).first(base).second(self.extended(index, 8, true)).with(shift << 10),
            };
        }
        let product = match narrow {
            Some(Extension { source, bytes: 4, signed }) if (0..=i32::MAX.into()).contains(&scale) => {
                inst(if signed { &a64::SMADDL } else { &a64::UMADDL }, 8).first(self.reg(source))
            }
            _ => inst(&a64::MADD, 8).first(self.extended(index, 8, true)),
        };
        product.second(self.constant(8, scale)).third(base)
    }
}
