//! Moving lanes: between vectors, and to and from scalars.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{Op, Type, Value, VectorType};
use legalize::VectorOp;
use smallvec::SmallVec;

use super::recipe::{Recipe, bytes_of, recipe};
use super::shuffle::{Plan, plan};
use super::{Selector, class_for};
use crate::features::Features;
use crate::inst::{Operands, Source, inst};
use crate::registers::{DWORD, XMMWORD};
use crate::table::{self as x86, Form};

type Mask = SmallVec<[Option<u8>; 32]>;

impl Selector<'_> {
    /// A vector of which only the lowest bytes are read. Those may come straight from the load that inserted them.
    pub(super) fn low_bytes(&mut self, value: Value, bytes: u64) -> Source {
        let only_use = |value, op| self.made_by(value, op).filter(|&id| self.b.use_count(id) == 1);
        let cast = only_use(value, Op::Bitcast).map_or(value, |id| self.f.operand(id, 0));
        if let Some(&[_, lane, index]) = only_use(cast, Op::InsertElement).map(|id| self.f.operands(id))
            && self.number_of(index) == Some(0)
            && self.module.types.store_size(self.type_of(lane)) >= bytes
            && let Some(pointer) = self.foldable_load(lane)
        {
            return self.address(pointer).into();
        }
        self.vector_source(value)
    }

    pub(super) fn extract_lane(&mut self, def: Reg, vector: Value, index: Value) {
        let (ty, index) = (self.vector_type(vector), self.immediate(index).unwrap_or(0));
        let (reg, has_sse4) = (self.reg(vector), self.processor.has(Features::SSE4_1));
        let extraction = match ty.element {
            Type::I8 | Type::I16 if index == 0 => inst(&x86::MOVD_STORE, 4).second(reg),
            Type::I8 if has_sse4 => inst(&x86::PEXTRB, 16).second(reg).imm(index),
            Type::I8 if index % 2 == 1 => {
                let pair = self.compute(DWORD, inst(&x86::PEXTRW, 16).second(reg).imm(index / 2));
                inst(&x86::SHR_IMM, 4).first(pair).imm(8)
            }
            Type::I8 => inst(&x86::PEXTRW, 16).second(reg).imm(index / 2),
            Type::I16 => inst(&x86::PEXTRW, 16).second(reg).imm(index),
            Type::I32 if has_sse4 && index > 0 => inst(&x86::PEXTRD, 16).second(reg).imm(index),
            Type::I64 if has_sse4 && index > 0 => inst(&x86::PEXTRQ, 16).second(reg).imm(index),
            lane => {
                let mask: Mask = (0..ty.lanes).map(|at| (at == 0).then_some(index as u8)).collect();
                let lowest = self.shuffle_registers(ty, [reg; 2], &mask);
                match lane {
                    Type::I32 => inst(&x86::MOVD_STORE, 4).second(lowest),
                    Type::I64 => inst(&x86::MOVQ_STORE, 8).second(lowest),
                    _ => return self.copy(def, lowest),
                }
            }
        };
        self.push(extraction.def(def));
    }

    pub(super) fn insert_lane(&mut self, def: Reg, vector: Value, lane: Value, index: Value) {
        let (ty, index) = (self.vector_type(vector), self.immediate(index).unwrap_or(0));
        let (is_empty, is_zero) = (self.module.is_undef_or_poison(vector), self.module.is_zero(vector));
        if index == 0 && (is_empty || is_zero && (ty.element.is_int() || self.foldable_load(lane).is_some())) {
            return self.lowest_lane(def, lane, is_zero);
        }
        if let Some(Recipe::Binary(row)) = recipe(self.processor.features, VectorOp::Inst(Op::InsertElement), ty, ty) {
            let position = if ty.element == Type::FLOAT { index << 4 } else { index };
            let insertion = inst(row, 16).first(self.reg(vector)).second(self.source(lane)).imm(position);
            return self.push(insertion.def(def));
        }
        let (old, new) = (self.reg(vector), self.b.temp(XMMWORD));
        self.lowest_lane(new, lane, false);
        let is_kept =
            |at: u32| self.module.element(vector, at.into()).is_none_or(|old| !self.module.is_undef_or_poison(old));
        let source = |at: u32| if at == index as u32 { Some(ty.lanes as u8) } else { is_kept(at).then_some(at as u8) };
        let mask: Mask = (0..ty.lanes).map(source).collect();
        let merged = self.shuffle_registers(ty, [old, new], &mask);
        self.copy(def, merged);
    }

    /// Puts a scalar in the lowest lane. The rest is cleared if the scalar is loaded, or an integer and `clears` is set.
    fn lowest_lane(&mut self, def: Reg, lane: Value, clears: bool) {
        let movement = match self.type_of(lane) {
            Type::I64 => inst(&x86::MOVQ, 8).second(self.source(lane)),
            Type::I32 => inst(&x86::MOVD, 4).second(self.source(lane)),
            Type::I8 | Type::I16 if clears => inst(&x86::MOVD, 4).second(self.extended(lane, 4, false)),
            Type::I8 | Type::I16 => inst(&x86::MOVD, 4).second(self.reg(lane)),
            ty => match self.memory_source(lane) {
                Some(address) if ty == Type::FLOAT => inst(&x86::MOVSS, 4).memory(address),
                Some(address) => inst(&x86::MOVSD, 8).memory(address),
                None => return self.define(def, lane),
            },
        };
        self.push(movement.def(def));
    }

    pub(super) fn shuffle(&mut self, def: Reg, first: Value, second: Value, mask: Value) {
        let (ty, count) = (self.vector_type(first), self.vector_type(mask).lanes);
        let index = |at| Some(self.module.as_u64(self.module.element(mask, at)?)? as u8);
        let mask: Mask = (0..count.into()).map(index).collect();
        let halves =
            if count < ty.lanes && mask[0] == Some(0) || count > ty.lanes && self.module.is_undef_or_poison(second) {
                return self.define(def, first);
            } else if count < ty.lanes {
                inst(&x86::VEXTRACTF128, 32).second(self.reg(first))
            } else if count > ty.lanes {
                inst(&x86::VINSERTF128, 32).first(self.reg(first)).second(self.vector_source(second))
            } else {
                let first = self.reg(first);
                let second = if self.module.is_undef_or_poison(second) { first } else { self.reg(second) };
                let result = self.shuffle_registers(ty, [first, second], &mask);
                return self.copy(def, result);
            };
        self.push(halves.def(def).imm(1));
    }

    fn shuffle_registers(&mut self, ty: VectorType, inputs: [Reg; 2], mask: &[Option<u8>]) -> Reg {
        let plan = plan(self.processor.features, ty, mask).expect("the legaliser has asked for a plan");
        self.follow_plan(&plan, bytes_of(ty), inputs)
    }

    fn follow_plan(&mut self, plan: &Plan, size: u8, inputs: [Reg; 2]) -> Reg {
        let step = match plan {
            Plan::Input(which) => return inputs[*which],
            Plan::Then(plans) => {
                let input = self.follow_plan(&plans[0], size, inputs);
                return self.follow_plan(&plans[1], size, [input; 2]);
            }
            Plan::Constant(_) => inst(&x86::MOVUPS, size).second(self.planned_source(plan, size, inputs)),
            Plan::Unary(row, immediate, input) => {
                let (step, input) = (inst(row, size).imm((*immediate).into()), self.follow_plan(input, size, inputs));
                if row.form == Form::Load { step.second(input) } else { step.first(input) }
            }
            Plan::Binary(row, immediate, plans) => {
                let first = self.follow_plan(&plans[0], size, inputs);
                inst(row, size)
                    .first(first)
                    .second(self.planned_source(&plans[1], size, inputs))
                    .imm((*immediate).into())
            }
        };
        self.compute(class_for(size), step)
    }

    fn planned_source(&mut self, plan: &Plan, size: u8, inputs: [Reg; 2]) -> Source {
        match plan {
            Plan::Constant(bytes) => self.pooled_bytes(&bytes.repeat(usize::from(size) / bytes.len())).into(),
            _ => self.follow_plan(plan, size, inputs).into(),
        }
    }
}
