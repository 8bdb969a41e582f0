//! Moving lanes: between vectors, and to and from scalars.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{Intrinsic, Op, Type, Value, VectorType};
use legalize::VectorOp;
use smallvec::SmallVec;

use super::recipe::{Recipe, bytes_of, recipe};
use super::shuffle::{Plan, plan};
use super::{Selector, class_for};
use crate::features::Features;
use crate::inst::{Inst, Operands, Source, inst};
use crate::registers::{DWORD, XMMWORD};
use crate::table::{self as x86, Form, Traits};

type Mask = SmallVec<[Option<u8>; 32]>;

impl Selector<'_> {
    /// A vector of which only the lowest bytes are read. Those may come straight from the load that inserted them.
    pub(super) fn low_bytes(&mut self, value: Value, bytes: u64) -> Source {
        let only_use = |value, op| self.made_by(value, op).filter(|&id| self.b.use_count(id) == 1);
        if let Some(id) = only_use(value, Op::ShuffleVector).filter(|&id| bytes <= 16 && self.only_resizes(id))
            && self.class_of(self.f[id].ty) != XMMWORD
        {
            return self.low_bytes(self.f.operand(id, 0), bytes);
        }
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
        let (ty, index) = (self.vector_type(vector), self.small_number(index).unwrap_or(0));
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

    /// Selects a store of one lane as one instruction, if there is one.
    pub(in crate::select) fn store_lane(&mut self, value: Value, pointer: Value) -> bool {
        let Some((vector, index)) = self.absorb(value, Op::ExtractElement) else { return false };
        let (has_sse4, index) = (self.processor.has(Features::SSE4_1), self.small_number(index).unwrap_or(0));
        let store = match (self.module.types.store_size(self.type_of(value)), index) {
            (8, 0) => inst(&x86::MOVSD_STORE, 8),
            (8, _) => inst(&x86::MOVHPS_STORE, 8),
            (4, 0) => inst(&x86::MOVSS_STORE, 4),
            (4, _) if has_sse4 => inst(&x86::EXTRACTPS, 16).imm(index),
            (1, _) if has_sse4 => inst(&x86::PEXTRB, 16).imm(index),
            _ => return false,
        };
        let store = store.second(self.reg(vector)).memory(self.address(pointer));
        self.push(store);
        true
    }

    pub(super) fn insert_lane(&mut self, def: Reg, vector: Value, lane: Value, index: Value) {
        let (ty, index) = (self.vector_type(vector), self.small_number(index).unwrap_or(0));
        let (is_empty, is_zero) = (self.module.is_undef_or_poison(vector), self.module.is_zero(vector));
        if index == 0 && (is_empty || is_zero && (ty.element.is_int() || self.foldable_load(lane).is_some())) {
            return self.lowest_lane(def, lane, is_zero);
        }
        if ty.lanes == 2
            && index == 1
            && let Some(address) = self.memory_source(lane)
        {
            let insertion = inst(&x86::MOVHPS, 16).first(self.reg(vector)).memory(address);
            return self.push(insertion.def(def));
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
        if count == ty.lanes {
            let result = self.shuffle_whole(ty, [first, second], &mask);
            self.copy(def, result);
        } else if mask[0] == Some(0) && (count < ty.lanes || self.module.is_undef_or_poison(second)) {
            self.define(def, first);
        } else if count < ty.lanes {
            let high = inst(&x86::VEXTRACTF128, 32).second(self.reg(first));
            self.push(high.def(def).imm(1));
        } else if self.module.is_zero(second) {
            self.with_high_half_cleared(def, first);
        } else {
            let both = inst(&x86::VINSERTF128, 32).first(self.reg(first)).second(self.vector_source(second));
            self.push(both.def(def).imm(1));
        }
    }

    /// Any instruction on 16 bytes clears the rest of its result. A copy would not do, since it may be left out.
    fn with_high_half_cleared(&mut self, def: Reg, low: Value) {
        if let Some(id) = self.without_cast(low).as_local().filter(|&id| self.b.use_count(id) == 1 && self.is_near(id))
            && let Some(sums @ (Intrinsic::SumDifferences | Intrinsic::MulAddPairs)) = self.f.intrinsic(self.module, id)
        {
            return self.follow_recipe(def, id, VectorOp::Intrinsic(sums), self.f.args(id));
        }
        let cleared = inst(&x86::MOVAPS, 16).second(self.reg(low));
        self.push(cleared.def(def));
    }

    /// A shuffle of two vectors into a third of their type.
    fn shuffle_whole(&mut self, ty: VectorType, inputs: [Value; 2], mask: &[Option<u8>]) -> Reg {
        let size = bytes_of(ty);
        if let Some(alternating) = self.alternating_sum(ty, inputs, mask) {
            return self.step(alternating);
        }
        let plan = plan(self.processor.features, ty, mask).expect("the legaliser has asked for a plan");
        let inputs = if self.module.is_undef_or_poison(inputs[1]) { [inputs[0]; 2] } else { inputs };
        // An input that is read once, by the last instruction, may come from memory.
        match &plan {
            Plan::Unary(row, immediate, input)
                if let Plan::Input(which) = **input
                    && row.form == Form::Load =>
            {
                let bytes = if row.memory_bytes == 0 { size } else { row.memory_bytes };
                let source = self.low_bytes(inputs[which], bytes.into());
                self.step(inst(row, size).second(source).imm((*immediate).into()))
            }
            Plan::Binary(row, immediate, plans)
                if let [Plan::Input(first), Plan::Input(second)] = **plans
                    && inputs[first] != inputs[second]
                    && !row.has(Traits::REGISTER_ONLY) =>
            {
                let step = inst(row, size).first(self.reg(inputs[first])).second(self.vector_source(inputs[second]));
                self.step(step.imm((*immediate).into()))
            }
            Plan::Binary(row, _, plans) if let [indices @ Plan::Constant(_), Plan::Input(which)] = &**plans => {
                let indices = self.follow_plan(indices, size, [Reg::NONE; 2]);
                let step = inst(row, size).first(indices).second(self.vector_source(inputs[*which]));
                self.step(step)
            }
            _ => {
                let first = self.reg(inputs[0]);
                let second = if inputs[1] == inputs[0] { first } else { self.reg(inputs[1]) };
                self.follow_plan(&plan, size, [first, second])
            }
        }
    }

    /// The differences of the even lanes, and the sums of the odd ones.
    fn alternating_sum(&mut self, ty: VectorType, inputs: [Value; 2], mask: &[Option<u8>]) -> Option<Inst> {
        if !ty.element.is_float() || !self.processor.has(Features::SSE3) {
            return None;
        }
        let even = usize::from(self.made_by(inputs[0], Op::FSub).is_none());
        let (left, right) = self.absorb(inputs[even], Op::FSub)?;
        let terms = self.absorb(inputs[1 - even], Op::FAdd)?;
        let is_in_place = |(at, index): (usize, &Option<u8>)| {
            index.is_none_or(|index| usize::from(index) == (at + even) % 2 * mask.len() + at)
        };
        if (terms != (left, right) && terms != (right, left)) || !mask.iter().enumerate().all(is_in_place) {
            return None;
        }
        let row = if ty.element == Type::FLOAT { &x86::ADDSUBPS } else { &x86::ADDSUBPD };
        Some(inst(row, bytes_of(ty)).first(self.reg(left)).second(self.reg(right)))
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
