//! Vectors, in the forms that the legaliser documents.

mod lanes;
mod recipe;
mod shuffle;

use codegen::mir::{Class, Reg};
use codegen::select::prelude::*;
use ir::{InstId, IntPredicate, Intrinsic, Op, Type, Value, VectorType};
use legalize::VectorOp;

use self::recipe::{Recipe, bytes_of};
pub use self::recipe::{float_comparison, recipe};
pub use self::shuffle::{has_plan, plan};
use super::Selector;
use super::float::rounding_mode;
use crate::features::Features;
use crate::inst::{Inst, Operands, Source, inst};
use crate::registers::{XMMWORD, YMMWORD, xmm};
use crate::table::{self as x86, Row, Traits};

fn class_for(size: u8) -> Class {
    if size > 16 { YMMWORD } else { XMMWORD }
}

impl Selector<'_> {
    fn vector_type(&self, value: Value) -> VectorType {
        self.module.types.as_vector(self.type_of(value)).expect("a vector")
    }

    /// Like [`Self::source`], but also finds a load behind a `bitcast`.
    pub(super) fn vector_source(&mut self, value: Value) -> Source {
        let value = self.without_cast(value);
        self.source(value)
    }

    /// How much is saved if a value is the operand that may be memory. A constant may yet leave the loop.
    fn gain_in_memory(&self, value: Value) -> u8 {
        match self.foldable_load(self.without_cast(value)) {
            Some(_) if self.processor.has(Features::AVX) => 3,
            Some(_) => 1,
            None => 2 * u8::from(value.is_constant()),
        }
    }

    /// What a vector that only the root uses was cast from.
    fn without_cast(&self, value: Value) -> Value {
        let cast =
            self.made_by(value, Op::Bitcast).filter(|&id| self.b.use_count(id) == 1 && self.f[id].ty.is_vector());
        cast.map(|id| self.f.operand(id, 0)).filter(|&source| self.type_of(source).is_vector()).unwrap_or(value)
    }

    /// Adds an instruction whose result goes to a new register of its own size.
    fn step(&mut self, inst: Inst) -> Reg {
        self.compute(class_for(inst.op.size), inst)
    }

    /// A pure instruction that takes or gives a vector.
    pub(super) fn vector_instruction(&mut self, def: Reg, id: InstId) {
        let (op, operands) = (self.f[id].op, self.f.operands(id));
        match (op, operands) {
            (Op::Bitcast, &[value]) => self.define(def, value),
            (Op::Select, &[condition, yes, no]) if self.type_of(condition) == Type::I1 => {
                self.select(def, self.f[id].ty, condition, yes, no);
            }
            (Op::ExtractElement, &[vector, index]) => self.extract_lane(def, vector, index),
            (Op::InsertElement, &[vector, lane, index]) => self.insert_lane(def, vector, lane, index),
            (Op::ShuffleVector, &[first, second, mask]) => self.shuffle(def, first, second, mask),
            (Op::FAdd | Op::FSub, _) if let Some(fused) = self.contracted(id) => self.push(fused.def(def)),
            (Op::Shl | Op::LShr | Op::AShr, &[_, amount]) if self.type_of(amount).is_int() => {
                self.follow_recipe(def, id, VectorOp::UniformShift(op), operands);
            }
            _ => self.follow_recipe(def, id, VectorOp::Inst(op), operands),
        }
    }

    /// Selects a call if it is of an intrinsic that the legaliser has left on vectors.
    pub(super) fn vector_intrinsic(&mut self, def: Reg, id: InstId, intrinsic: Intrinsic) -> bool {
        let args = self.f.args(id);
        let is_ours = args.iter().any(|&arg| self.type_of(arg).is_vector()) && legalize::is_computation(intrinsic);
        if is_ours && (def.is_some() || intrinsic == Intrinsic::MaskedStore) {
            self.follow_recipe(def, id, VectorOp::Intrinsic(intrinsic), args);
        }
        is_ours
    }

    fn follow_recipe(&mut self, def: Reg, id: InstId, op: VectorOp, operands: &[Value]) {
        let types = &self.module.types;
        let source =
            operands.iter().rev().find_map(|&operand| types.as_vector(self.type_of(operand))).expect("a vector");
        let result = types.as_vector(self.f[id].ty).unwrap_or(source);
        let size = bytes_of(result).max(bytes_of(source));
        let last = match (recipe(self.processor.features, op, result, source), operands) {
            (Some(Recipe::Unary(row, _)), &[mask]) if op == VectorOp::Intrinsic(Intrinsic::SignBits) => {
                inst(row, size).second(self.reg(self.with_same_signs(mask)))
            }
            (Some(Recipe::Unary(row, immediate)), &[value, ..]) => {
                let used = source.lanes.min(result.lanes) * u32::from(bytes_of(source)) / source.lanes;
                inst(row, size).second(self.low_bytes(value, used.into())).imm(immediate)
            }
            (Some(Recipe::ToHalf), &[value]) => {
                inst(&x86::VCVTPS2PH, size).second(self.reg(value)).imm(rounding_mode(Intrinsic::Rint).unwrap_or(0))
            }
            (Some(Recipe::Binary(row)), &[left, right]) => self.vector_binary(row, size, left, right),
            (Some(Recipe::Compare(row, predicate, exchanged)), &[left, right]) => {
                let (left, right) = if exchanged { (right, left) } else { (left, right) };
                self.vector_binary(row, size, left, right).imm(predicate)
            }
            (Some(Recipe::Shift(by_register, by_immediate)), &[value, amount]) => match self.small_number(amount) {
                Some(amount) => inst(by_immediate, size).first(self.reg(value)).imm(amount),
                None => {
                    let amount = inst(&x86::MOVD, 4).second(self.extended(amount, 4, false));
                    inst(by_register, size).second(self.compute(XMMWORD, amount)).first(self.reg(value))
                }
            },
            (Some(Recipe::Blend(sse, avx)), &[mask, yes, no]) => self.blend([sse, avx], size, mask, yes, no),
            (Some(Recipe::Fused), &[left, right, addend]) => self.fused([left, right, addend], [false; 2]),
            (Some(Recipe::Negate), &[value]) => {
                let signs = if source.element == Type::FLOAT { 0x8000_0000_8000_0000u64 } else { 1 << 63 };
                let signs = self.pooled_bytes(&signs.to_le_bytes().repeat(usize::from(size) / 8));
                inst(&x86::XORPS, size).first(self.reg(value)).memory(signs)
            }
            (Some(Recipe::MaskedLoad(row)), &[pointer, mask]) => {
                inst(row, size).first(self.reg(mask)).memory(self.address(pointer))
            }
            (Some(Recipe::MaskedStore(row)), &[data, pointer, mask]) => {
                inst(row, size).first(self.reg(mask)).second(self.reg(data)).memory(self.address(pointer))
            }
            _ => return self.refuse(format!("{op:?} on vectors of {:?}", source.element)),
        };
        self.push(last.def(def));
    }

    fn vector_binary(&mut self, row: &'static Row, size: u8, left: Value, right: Value) -> Inst {
        let negating = [(&x86::PAND, &x86::PANDN), (&x86::ANDPS, &x86::ANDNPS)].into_iter().find(|rows| rows.0 == row);
        let (row, (left, right)) = match (negating, self.complement_of(left), self.complement_of(right)) {
            (Some((_, row)), Some(negated), _) => (row, (negated, right)),
            (Some((_, row)), _, Some(negated)) => (row, (negated, left)),
            _ if row.has(Traits::COMMUTES) && self.gain_in_memory(left) > self.gain_in_memory(right) => {
                (row, (right, left))
            }
            _ => (row, (left, right)),
        };
        inst(row, size).first(self.reg(left)).second(self.vector_source(right))
    }

    /// What will do for a mask where only the signs of its lanes matter.
    fn with_same_signs(&self, mask: Value) -> Value {
        self.absorb(mask, Op::ICmp(IntPredicate::Sgt))
            .filter(|&(zero, _)| self.module.is_zero(zero))
            .map_or(mask, |(_, signs)| signs)
    }

    fn blend(&mut self, [sse, avx]: [&'static Row; 2], size: u8, mask: Value, yes: Value, no: Value) -> Inst {
        let is_single = self.vector_type(yes).element == Type::FLOAT;
        if let Some(compare) = mask.as_local().filter(|&id| self.is_near(id))
            && let Some((is_least, left, right)) = self.as_extreme(compare, yes, no)
        {
            let rows = if is_least { [&x86::MINPD, &x86::MINPS] } else { [&x86::MAXPD, &x86::MAXPS] };
            return self.vector_binary(rows[usize::from(is_single)], size, left, right);
        }
        let (mask, yes, no) = self.complement_of(mask).map_or((mask, yes, no), |mask| (mask, no, yes));
        if self.module.is_zero(yes) || self.module.is_zero(no) {
            let (row, kept) = if self.module.is_zero(no) { (&x86::ANDPS, yes) } else { (&x86::ANDNPS, no) };
            return inst(row, size).first(self.reg(mask)).second(self.vector_source(kept));
        }
        let has_blends = self.processor.has(Features::SSE4_1);
        // Bytes are blended one by one, whatever the lanes are.
        let reads_signs = has_blends && self.module.types.scalar_bits(self.type_of(yes)) != Some(16);
        let mask = if reads_signs { self.with_same_signs(mask) } else { mask };
        let regs = [mask, yes, no].map(|value| self.reg(value));
        self.blend_registers([sse, avx], size, regs)
    }

    pub(super) fn blend_registers(
        &mut self,
        [sse, avx]: [&'static Row; 2],
        size: u8,
        [mask, yes, no]: [Reg; 3],
    ) -> Inst {
        if self.processor.has(Features::AVX) {
            inst(avx, size).first(no).second(yes).third(mask)
        } else if self.processor.has(Features::SSE4_1) {
            self.copy(xmm(0), mask);
            inst(sse, size).first(no).second(yes)
        } else {
            let taken = self.step(inst(&x86::ANDPS, size).first(yes).second(mask));
            inst(&x86::ORPS, size).first(taken).second(self.step(inst(&x86::ANDNPS, size).first(mask).second(no)))
        }
    }
}
