//! Addressing modes: `anchor + base + index * scale + displacement`.

use codegen::Referent;
use codegen::constant::Symbolic;
use codegen::mir::Reg;
use codegen::select::address::{CHAIN, Term, displacement, frame_place, offsets};
use codegen::select::prelude::*;
use ir::{InstId, Op, Value};
use smallvec::SmallVec;

use super::Selector;
use crate::inst::{Address, Anchor, FS, GS, Operands, inst};
use crate::table as x86;

/// The address spaces that are counted from a segment.
const GS_SPACE: u32 = 256;
const FS_SPACE: u32 = 257;

impl Selector<'_> {
    /// The address of a stack slot, or of a fixed place in one.
    #[inline]
    pub(super) fn in_frame(&self, pointer: Value) -> Option<Address> {
        frame_place(self.module, self.f, self.b, pointer).map(|(slot, offset)| Address::slot(slot).plus(offset))
    }

    #[inline]
    pub(super) fn segment_of(&self, pointer: Value) -> u8 {
        match self.type_of(pointer).address_space() {
            Some(GS_SPACE) => GS,
            Some(FS_SPACE) => FS,
            _ => 0,
        }
    }

    /// The address `base + index + offset`, with as much of the computation of `base` in it as fits.
    pub(super) fn absorb_into(&mut self, mut base: Value, mut index: Option<Term>, mut offset: i64) -> Address {
        for _ in 0..CHAIN {
            let Some(gep) = base.as_local().filter(|&id| matches!(self.f[id].op, Op::Gep(_))) else { break };
            // A pointer that is in a register anyway may be all that keeps its own base alive.
            if self.policy.optimize && self.b.asked(gep).is_some() && self.is_near(gep) {
                break;
            }
            let (mut terms, mut last) = (0, None);
            let sum =
                offset.wrapping_add(offsets(self.module, self.f, gep, |term| (terms, last) = (terms + 1, Some(term))));
            let fits = match last {
                None => true,
                Some(_) if terms > 1 || index.is_some() || !self.is_near(gep) => false,
                Some((value, scale)) => {
                    let is_free = matches!(scale, 1 | 2 | 4 | 8) && self.size_of(self.type_of(value)) == self.word;
                    is_free || (self.b.use_count(gep) == 1 && self.is_only_way_to(gep))
                }
            };
            if !fits || displacement(sum).is_none() {
                break;
            }
            (base, index, offset) = (self.f.operand(gep, 0), index.or(last), sum);
        }
        let index = index.map(|term| self.index(term, &mut offset));
        self.based_on(base, index, offset)
    }

    fn based_on(&mut self, base: Value, index: Option<(Reg, u8)>, offset: i64) -> Address {
        let (index, scale) = index.unwrap_or((Reg::NONE, 1));
        let base = self.resolve_pointer(base);
        let fixed = match base.as_local() {
            Some(id) => self.b.slot(id).map(|slot| Address::slot(slot).plus(offset as i32)),
            None => match Symbolic::of(self.module, base).filter(|symbolic| symbolic.minus.is_none()) {
                Some(Symbolic { plus: None, offset: number, .. }) => {
                    displacement(number.wrapping_add(offset)).map(|number| Address::at(Anchor::Zero, number))
                }
                Some(Symbolic { plus: Some(Referent::Global(id)), offset: inner, .. })
                    if !index.is_some() || self.word == 4 =>
                {
                    self.global_address(id, inner.wrapping_add(offset))
                }
                _ => None,
            },
        };
        Address { index, scale, ..fixed.unwrap_or_else(|| Address::based(self.reg(base), offset as i32)) }
    }

    /// A register and a scale for a term. Some of it may go to `offset` instead.
    fn index(&mut self, (mut value, mut scale): Term, offset: &mut i64) -> (Reg, u8) {
        while self.policy.optimize && self.type_of(value) == self.word_type() {
            let Some(id) = value.as_local().filter(|&id| self.is_near(id)) else { break };
            let Some(constant) = self.f.operands(id).get(1).and_then(|&operand| self.small_number(operand)) else {
                break;
            };
            let sum = offset.wrapping_add(scale.wrapping_mul(constant.into()));
            // A sum that is in a register anyway may be all that keeps its own operand alive.
            let is_spared = self.b.use_count(id) == 1 || self.b.asked(id).is_none();
            let adds = self.is_sum(id) && is_spared && displacement(sum).is_some();
            match self.f[id].op {
                _ if adds => *offset = sum,
                Op::Shl if matches!((scale, constant), (1, 1..=3) | (2, 1..=2) | (4, 1)) => scale <<= constant,
                _ => break,
            }
            value = self.f.operand(id, 0);
        }
        let reg = self.extended(value, self.word, true);
        let shift = if scale == 0 { 0 } else { scale.trailing_zeros().min(3) };
        match scale >> shift {
            1 => (reg, 1 << shift),
            factor if factor.count_ones() == 1 => (self.scaled(reg, scale), 1),
            factor => (self.scaled(reg, factor), 1 << shift),
        }
    }

    fn scaled(&mut self, reg: Reg, factor: i64) -> Reg {
        let def = self.b.temp(self.mode.pointer);
        self.multiply_by(def, self.word, reg, factor);
        def
    }

    /// Computes a `getelementptr` that is wanted in a register.
    pub(super) fn element_pointer(&mut self, def: Reg, gep: InstId) {
        let mut terms = SmallVec::<[Term; 4]>::new();
        let offset = offsets(self.module, self.f, gep, |term| terms.push(term));
        if displacement(offset).is_none() {
            terms.push((self.module.int(self.word_type(), offset), 1));
        }
        let (mut terms, offset) = (terms.into_iter(), displacement(offset).unwrap_or(0));
        let mut address = self.absorb_into(self.f.operand(gep, 0), terms.next(), offset.into());
        for term in terms {
            let (base, mut offset) = (self.compute_pointer(inst(&x86::LEA, self.word).memory(address)), 0);
            let (index, scale) = self.index(term, &mut offset);
            address = Address::indexed(base, index, scale).plus(offset as i32);
        }
        if self.is_returned(gep) {
            return self.point_to(def, address);
        }
        self.load_address(def, self.word, address);
    }

    /// `lea`, or an addition where that does as well: one can work on a spilled value in place.
    pub(super) fn load_address(&mut self, def: Reg, size: u8, address: Address) {
        let Address { anchor, base, index, scale, displacement, .. } = address;
        let inst = match (anchor == Anchor::Zero && base.is_some(), index.is_some(), displacement) {
            (true, false, 0) => return self.copy(def, base),
            (true, false, _) => inst(&x86::ADD_IMM, size).first(base).imm(displacement),
            (true, true, 0) if scale == 1 => inst(&x86::ADD, size).first(base).second(index),
            _ => inst(&x86::LEA, size).memory(address),
        };
        self.push(inst.def(def));
    }
}
