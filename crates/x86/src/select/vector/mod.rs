//! Vectors, in the forms that the legaliser documents.

mod lanes;
mod recipe;
mod shuffle;

use codegen::mir::{Class, Reg};
use codegen::select::prelude::*;
use ir::{Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Type, Value, VectorType};
use legalize::VectorOp;

pub use self::recipe::recipe;
use self::recipe::{Recipe, bytes_of};
pub use self::shuffle::has_plan;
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
    fn vector_source(&mut self, value: Value) -> Source {
        let cast = self.made_by(value, Op::Bitcast).filter(|&id| self.b.use_count(id) == 1);
        self.source(
            cast.map(|id| self.f.operand(id, 0)).filter(|&cast| self.type_of(cast).is_vector()).unwrap_or(value),
        )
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
            (Op::Trunc, &[low, high]) => self.pack(def, self.f[id].flags, low, high),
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
            (Some(Recipe::Shift(by_register, by_immediate)), &[value, amount]) => match self.immediate(amount) {
                Some(amount) => inst(by_immediate, size).first(self.reg(value)).imm(amount),
                None => {
                    let amount = inst(&x86::MOVD, 4).second(self.extended(amount, 4, false));
                    inst(by_register, size).second(self.compute(XMMWORD, amount)).first(self.reg(value))
                }
            },
            (Some(Recipe::Blend(sse, avx)), &[mask, yes, no]) => self.blend([sse, avx], size, mask, yes, no),
            (Some(Recipe::Fused(row)), &[left, right, addend]) => {
                inst(row, size).first(self.reg(addend)).second(self.reg(left)).third(self.reg(right))
            }
            (Some(Recipe::MaskedLoad(row)), &[pointer, mask]) => {
                inst(row, size).first(self.reg(mask)).memory(self.address(pointer))
            }
            (Some(Recipe::MaskedStore(row)), &[data, pointer, mask]) => {
                inst(row, size).first(self.reg(mask)).second(self.reg(data)).memory(self.address(pointer))
            }
            (Some(Recipe::Product32), &[left, right]) => self.product_of_dwords(left, right),
            (Some(Recipe::Product64), &[left, right]) => self.product_of_quadwords(size, left, right),
            _ => return self.refuse(format!("{op:?} on vectors of {:?}", source.element)),
        };
        self.push(last.def(def));
    }

    fn vector_binary(&mut self, row: &'static Row, size: u8, left: Value, right: Value) -> Inst {
        let negating = [(&x86::PAND, &x86::PANDN), (&x86::ANDPS, &x86::ANDNPS)].into_iter().find(|rows| rows.0 == row);
        let (row, (left, right)) = match (negating, self.complement_of(left), self.complement_of(right)) {
            (Some((_, row)), Some(negated), _) => (row, (negated, right)),
            (Some((_, row)), _, Some(negated)) => (row, (negated, left)),
            _ if row.has(Traits::COMMUTES) => (row, self.commute(left, right)),
            _ => (row, (left, right)),
        };
        inst(row, size).first(self.reg(left)).second(self.vector_source(right))
    }

    fn splat_number(&self, value: Value) -> Option<i64> {
        self.module.as_i64(self.module.splat_lane(value)?)
    }

    /// The vector whose bits are the opposite of this one's, if it was made from that.
    fn complement_of(&self, value: Value) -> Option<Value> {
        self.absorb(value, Op::Xor).filter(|&(_, ones)| self.splat_number(ones) == Some(-1)).map(|(value, _)| value)
    }

    /// What will do for a mask where only the signs of its lanes matter.
    fn with_same_signs(&self, mask: Value) -> Value {
        self.absorb(mask, Op::ICmp(IntPredicate::Sgt))
            .filter(|&(zero, _)| self.module.is_zero(zero))
            .map_or(mask, |(_, signs)| signs)
    }

    fn blend(&mut self, [sse, avx]: [&'static Row; 2], size: u8, mask: Value, yes: Value, no: Value) -> Inst {
        let is_single = self.vector_type(yes).element == Type::FLOAT;
        let extremes =
            [(FloatPredicate::Olt, &x86::MINPS, &x86::MINPD), (FloatPredicate::Ogt, &x86::MAXPS, &x86::MAXPD)];
        for (predicate, single, double) in extremes {
            if self.absorb(mask, Op::FCmp(predicate)) == Some((yes, no))
                || self.absorb(mask, Op::FCmp(predicate.swapped())) == Some((no, yes))
            {
                return self.vector_binary(if is_single { single } else { double }, size, yes, no);
            }
        }
        let (mask, yes, no) = self.complement_of(mask).map_or((mask, yes, no), |mask| (mask, no, yes));
        let [mask, yes, no] = [mask, yes, no].map(|value| self.reg(value));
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

    /// The even lanes and the odd ones are multiplied apart.
    fn product_of_dwords(&mut self, left: Value, right: Value) -> Inst {
        let even = [left, right].map(|value| self.reg(value));
        let odd = even.map(|reg| self.step(inst(&x86::PSHUFD, 16).second(reg).imm(0b11_11_01_01)));
        let [even, odd] = [even, odd].map(|[left, right]| {
            let product = self.step(inst(&x86::PMULUDQ, 16).first(left).second(right));
            self.step(inst(&x86::PSHUFD, 16).second(product).imm(0b10_00))
        });
        inst(&x86::PUNPCKLDQ, 16).first(even).second(odd)
    }

    /// Whether the upper half of each 64-bit lane is plainly zero.
    fn has_narrow_lanes(&self, value: Value) -> bool {
        let is_narrow = |value| self.splat_number(value).is_some_and(|number| number >> 32 == 0);
        value.as_local().map_or(is_narrow(value), |id| match (self.f[id].op, self.f.operands(id)) {
            (Op::And, &[left, right]) => is_narrow(left) || is_narrow(right),
            (Op::LShr, &[_, amount]) => self.module.as_u64(amount) >= Some(32),
            (op, _) => op == Op::ZExt,
        })
    }

    fn product_of_quadwords(&mut self, size: u8, left: Value, right: Value) -> Inst {
        let multiply = |left, right| inst(&x86::PMULUDQ, size).first(left).second(right);
        let regs = [left, right].map(|value| self.reg(value));
        let mut crossed = None;
        for (value, own, other) in [(left, regs[0], regs[1]), (right, regs[1], regs[0])] {
            if !self.has_narrow_lanes(value) {
                let high = self.step(inst(&x86::PSRLQ_IMM, size).first(own).imm(32));
                let term = self.step(multiply(high, other));
                crossed = Some(crossed.map_or(term, |sum| self.step(inst(&x86::PADDQ, size).first(sum).second(term))));
            }
        }
        let Some(crossed) = crossed else { return multiply(regs[0], regs[1]) };
        let high = self.step(inst(&x86::PSLLQ_IMM, size).first(crossed).imm(32));
        inst(&x86::PADDQ, size).first(high).second(self.step(multiply(regs[0], regs[1])))
    }

    /// Packing saturates, so each lane is first made to fit, unless the flags say that it does.
    fn pack(&mut self, def: Reg, flags: Flags, low: Value, high: Value) {
        let (left, right, pack, half) = match self.vector_type(low).element {
            Type::I16 => (&x86::PSLLW_IMM, &x86::PSRAW_IMM, &x86::PACKSSWB, 8),
            Type::I32 => (&x86::PSLLD_IMM, &x86::PSRAD_IMM, &x86::PACKSSDW, 16),
            _ => {
                let even = self.vector_binary(&x86::SHUFPS, 16, low, high).imm(0b10_00_10_00);
                return self.push(even.def(def));
            }
        };
        let mut fit = |value| {
            let (reg, shifts) = (self.reg(value), if flags.contains(Flags::NSW) { &[][..] } else { &[left, right] });
            shifts.iter().fold(reg, |reg, row| self.step(inst(row, 16).first(reg).imm(half)))
        };
        let first = fit(low);
        let second = if high == low { first } else { fit(high) };
        self.push(inst(pack, 16).def(def).first(first).second(second));
    }
}
