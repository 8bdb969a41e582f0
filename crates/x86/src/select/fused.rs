//! Fused multiplication and addition, of scalars and of vectors.

use codegen::select::prelude::*;
use ir::{InstId, Op, Type, Value};

use super::Selector;
use crate::features::Features;
use crate::inst::{Inst, Operands, Source, inst};
use crate::table::*;

/// By whether the product is negated, whether the addend is, and whether the result replaces the addend. Then for
/// vectors of `float` and of `double`, and for the scalars.
static ROWS: [[&Row; 4]; 8] = [
    [&VFMADD213PS, &VFMADD213PD, &VFMADD213SS, &VFMADD213SD],
    [&VFMADD231PS, &VFMADD231PD, &VFMADD231SS, &VFMADD231SD],
    [&VFMSUB213PS, &VFMSUB213PD, &VFMSUB213SS, &VFMSUB213SD],
    [&VFMSUB231PS, &VFMSUB231PD, &VFMSUB231SS, &VFMSUB231SD],
    [&VFNMADD213PS, &VFNMADD213PD, &VFNMADD213SS, &VFNMADD213SD],
    [&VFNMADD231PS, &VFNMADD231PD, &VFNMADD231SS, &VFNMADD231SD],
    [&VFNMSUB213PS, &VFNMSUB213PD, &VFNMSUB213SS, &VFNMSUB213SD],
    [&VFNMSUB231PS, &VFNMSUB231PD, &VFNMSUB231SS, &VFNMSUB231SD],
];

impl Selector<'_> {
    /// `left * right + addend`, not yet given its result. `negates` is for the product, and then for the addend.
    pub(super) fn fused(&mut self, operands: [Value; 3], negates: [bool; 2]) -> Inst {
        let ty = self.type_of(operands[0]);
        let [(left, left_sign), (right, right_sign), (addend, addend_sign)] =
            operands.map(|value| self.without_negation(value));
        let (left, right) = self.commute(left, right);
        let dying = [left, right].into_iter().find(|&factor| self.dies_here(factor));
        let (replaces_addend, first, second, third) = match dying {
            Some(factor) if !self.dies_here(addend) => {
                (false, factor, if factor == left { right } else { left }, addend)
            }
            _ => (true, addend, left, right),
        };
        let form = 4 * usize::from(negates[0] ^ left_sign ^ right_sign)
            + 2 * usize::from(negates[1] ^ addend_sign)
            + usize::from(replaces_addend);
        let kind = 2 * usize::from(!ty.is_vector()) + usize::from(self.module.types.scalar(ty) == Type::DOUBLE);
        let fused = inst(ROWS[form][kind], self.class_of(ty).bytes).first(self.reg(first)).second(self.reg(second));
        match self.vector_source(third) {
            Source::Reg(reg) => fused.third(reg),
            Source::Memory(address) => fused.memory(address),
        }
    }

    /// A sum or a difference with a product in it, if both allow that to be rounded only once.
    pub(super) fn contracted(&mut self, id: InstId) -> Option<Inst> {
        if !self.processor.has(Features::FMA) || self.f[id].ty == Type::X86_FP80 {
            return None;
        }
        let (operands, negates) = self.contraction(id)?;
        Some(self.fused(operands, negates))
    }

    /// Whether the root may overwrite a value's register without a copy being made.
    fn dies_here(&self, value: Value) -> bool {
        let Some(id) = value.as_local() else { return false };
        let is_only_use = self.b.use_count(id) == 1;
        match self.f[id].op {
            Op::Phi => is_only_use,
            Op::Param => is_only_use && self.f.block_of(self.b.root()) == Some(self.f.entry()),
            _ => self.is_near(id) && (is_only_use || self.b.asked(id).is_none()),
        }
    }
}
