//! Vectors, in the forms that the legaliser documents. Each fills a register of 128 bits.
//!
//! Most methods give their last instruction without its result, for the caller to add.

mod arithmetic;
mod lanes;
mod recipe;
mod shuffle;

use codegen::mir::{Bank, Reg};
use codegen::select::prelude::*;
use ir::{FloatPredicate, InstId, Intrinsic, Op, Type, Value, VectorType};
use legalize::VectorOp;

pub use self::lanes::{lane_field, place_field};
pub use self::recipe::recipe;
use self::recipe::{Recipe, float_comparison, lane_bytes};
pub use self::shuffle::Plan;
use super::Selector;
use crate::inst::{Inst, Operands, inst, shaped};
use crate::registers::QUAD;
use crate::table::{self as a64, Row, Shape};

/// An instruction on whole registers whose lanes do not matter.
fn bitwise(row: &'static Row) -> Inst {
    shaped(row, Shape::full(1))
}

impl Selector<'_> {
    fn vector_type(&self, value: Value) -> VectorType {
        self.module.types.as_vector(self.type_of(value)).expect("a vector")
    }

    fn shape_of(&self, vector: Value) -> Shape {
        Shape::full(lane_bytes(self.vector_type(vector)))
    }

    /// Adds an instruction whose result goes to a new vector register.
    pub(super) fn step(&mut self, inst: Inst) -> Reg {
        self.compute(QUAD, inst)
    }

    fn binary(&mut self, row: &'static Row, shape: Shape, left: Value, right: Value) -> Inst {
        shaped(row, shape).first(self.reg(left)).second(self.reg(right))
    }

    /// What a vector that only the root uses was cast from.
    fn without_cast(&self, value: Value) -> Value {
        let cast = self.made_by(value, Op::Bitcast).filter(|&id| self.b.use_count(id) == 1);
        cast.map(|id| self.f.operand(id, 0)).filter(|&source| self.type_of(source).is_vector()).unwrap_or(value)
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
        if is_ours && def.is_some() {
            self.follow_recipe(def, id, VectorOp::Intrinsic(intrinsic), args);
        }
        is_ours
    }

    fn follow_recipe(&mut self, def: Reg, id: InstId, op: VectorOp, operands: &[Value]) {
        let types = &self.module.types;
        let source =
            operands.iter().rev().find_map(|&operand| types.as_vector(self.type_of(operand))).expect("a vector");
        let shape = Shape::full(lane_bytes(source));
        let last = match (recipe(op, types.as_vector(self.f[id].ty).unwrap_or(source), source), operands) {
            (Some(Recipe::Plain(row)), &[left, right]) if self.type_of(right).is_vector() => {
                Some(self.binary(row, shape, left, right))
            }
            (Some(Recipe::Plain(row)), &[value, ..]) => Some(self.unary(row, shape, value)),
            (Some(Recipe::Convert([Some(first), second])), &[value]) => Some(self.convert_lanes(first, second, value)),
            (Some(recipe @ Recipe::Compare(..)), &[left, right]) => self.compare_lanes(recipe, shape, left, right),
            (Some(Recipe::Reduce(row)), &[value]) => {
                let whole = shaped(row, shape).first(self.reg(value));
                Some(self.transfer(Bank::General, shape.lane).first(self.step(whole)))
            }
            (Some(Recipe::Pack(row)), &[low, high]) => Some(self.narrow_both(row, shape.lane / 2, [low, high], 0)),
            (Some(Recipe::Special), _) => self.special(id, op, shape, operands),
            _ => None,
        };
        match last {
            Some(last) => self.push(last.def(def)),
            None => self.refuse(format!("{op:?} on vectors of {:?}", source.element)),
        }
    }

    fn special(&mut self, id: InstId, op: VectorOp, shape: Shape, operands: &[Value]) -> Option<Inst> {
        use VectorOp::{Inst, Intrinsic as Call, UniformShift};
        Some(match (op, operands) {
            (Inst(op @ (Op::Add | Op::Sub)), &[left, right]) => self.add_lanes(op == Op::Sub, shape, left, right),
            (Inst(Op::Mul), &[left, right]) => self.multiply_lanes(shape, left, right),
            (Inst(op @ (Op::And | Op::Or | Op::Xor)), &[left, right]) => self.logic_on_lanes(op, left, right),
            (Inst(op @ (Op::LShr | Op::AShr)), &[value, amounts]) => {
                let amounts = self.reg(amounts);
                self.shift_right_by(op, shape, value, amounts)
            }
            (UniformShift(op), &[value, amount]) => self.shift_lanes(op, shape, value, amount),
            (Inst(Op::Select), &[mask, yes, no]) => self.blend(mask, yes, no),
            (Inst(Op::FAdd | Op::FSub), _)
                if let Some((operands, negates)) = self.contraction(id)
                    && !negates[1] =>
            {
                self.fused_lanes(shape, operands, negates[0])
            }
            (Inst(Op::FAdd), &[left, right]) => self.binary(&a64::FADD_V, shape, left, right),
            (Inst(Op::FSub), &[left, right]) => self.binary(&a64::FSUB_V, shape, left, right),
            (Inst(Op::FMul), &[left, right]) => {
                let (factor, lane) = self.factors(shape, [&a64::FMUL_V, &a64::FMUL_LANE], left, right);
                factor.first(lane[0]).second(lane[1])
            }
            (Call(Intrinsic::Fma | Intrinsic::Fmuladd), &[left, right, addend]) => {
                self.fused_lanes(shape, [left, right, addend], false)
            }
            (Inst(Op::FCmp(predicate)), &[left, right]) => self.compare_float_lanes(predicate, shape, left, right)?,
            (Call(Intrinsic::Ctpop), &[value]) => {
                let counts = bitwise(&a64::CNT).first(self.reg(value));
                self.sums_of_neighbours(counts, 1, shape.lane)
            }
            (Call(Intrinsic::SumDifferences), &[left, right]) => {
                if self.module.is_zero(right) {
                    let pairs = shaped(&a64::UADDLP, shape).first(self.reg(left));
                    return Some(self.sums_of_neighbours(pairs, 2, 8));
                }
                let distances = self.binary(&a64::UABD, shape, left, right);
                self.sums_of_neighbours(distances, 1, 8)
            }
            (Call(Intrinsic::MulAddPairs), &[left, right]) => self.multiply_add_pairs(left, right),
            (Call(sum @ (Intrinsic::UMulAddBytes | Intrinsic::SMulAddBytes)), &[left, right]) => {
                let zero = self.vector_constant(0);
                self.dot_product(sum, left, right).first(self.step(zero))
            }
            (Call(Intrinsic::SignBits), &[value]) => self.sign_bits(shape, value),
            _ => return None,
        })
    }

    fn unary(&mut self, row: &'static Row, shape: Shape, value: Value) -> Inst {
        match self.absorb(value, Op::FSub) {
            Some((left, right)) if *row == a64::FABS_V => self.binary(&a64::FABD, shape, left, right),
            _ => shaped(row, shape).first(self.reg(value)),
        }
    }

    fn convert_lanes(
        &mut self,
        (row, shape): (&'static Row, Shape),
        second: Option<(&'static Row, Shape)>,
        value: Value,
    ) -> Inst {
        let widens = [&a64::SSHLL, &a64::USHLL, &a64::FCVTL].contains(&row);
        let first = match self.upper_half(value) {
            Some(whole) if widens => shaped(row, Shape::full(shape.lane)).first(self.reg(whole)),
            _ => shaped(row, shape).first(self.reg(value)),
        };
        second.map_or(first, |(row, shape)| shaped(row, shape).first(self.step(first)))
    }

    /// Narrows one vector into the low half of a register, and another into its high half. `fields` is for both.
    fn narrow_both(&mut self, row: &'static Row, lane: u8, [low, high]: [Value; 2], fields: u32) -> Inst {
        let first = shaped(row, Shape::half(lane)).first(self.reg(low)).with(fields);
        let (first, high) = (self.step(first), self.reg(high));
        // The upper form keeps the low half of its result's register.
        let upper = shaped(row, Shape::full(lane)).with(fields).first(first).second(high);
        Inst { overlap: codegen::mir::Overlap::First, ..upper }
    }

    fn compare_lanes(&mut self, recipe: Recipe, shape: Shape, left: Value, right: Value) -> Option<Inst> {
        let Recipe::Compare(row, with_zero, is_exchanged) = recipe else { return None };
        Some(match with_zero {
            Some(row) if self.module.is_zero(right) => shaped(row, shape).first(self.reg(left)),
            _ if is_exchanged => self.binary(row, shape, right, left),
            _ => self.binary(row, shape, left, right),
        })
    }

    /// The predicates that take more than one instruction.
    fn compare_float_lanes(
        &mut self,
        predicate: FloatPredicate,
        shape: Shape,
        left: Value,
        right: Value,
    ) -> Option<Inst> {
        use FloatPredicate::*;
        let halves = match predicate {
            _ if let Some(recipe) = float_comparison(predicate) => {
                return self.compare_lanes(recipe, shape, left, right);
            }
            Ord if left == right => return self.compare_float_lanes(Oeq, shape, left, right),
            Ord => [Oge, Olt],
            One => [Ogt, Olt],
            False | True => return None,
            _ => {
                let opposite = self.compare_float_lanes(predicate.inverse(), shape, left, right)?;
                return Some(bitwise(&a64::NOT).first(self.step(opposite)));
            }
        };
        let [first, second] = halves.map(|half| self.compare_float_lanes(half, shape, left, right));
        Some(bitwise(&a64::ORR_V).first(self.step(first?)).second(self.step(second?)))
    }

    fn logic_on_lanes(&mut self, op: Op, left: Value, right: Value) -> Inst {
        let whole = Shape::full(1);
        if op == Op::Xor && self.splat_number(right) == Some(-1) {
            // Lanes that have a bit in common.
            if let Some((masked, zero)) = self.absorb(left, Op::ICmp(ir::IntPredicate::Eq))
                && self.module.is_zero(zero)
            {
                let (first, second) = self.absorb(masked, Op::And).unwrap_or((masked, masked));
                return self.binary(&a64::CMTST, self.shape_of(masked), first, second);
            }
            return bitwise(&a64::NOT).first(self.reg(left));
        }
        let (plain, inverted) = match op {
            Op::And => (&a64::AND_V, &a64::BIC_V),
            Op::Or => (&a64::ORR_V, &a64::ORN_V),
            _ => return self.binary(&a64::EOR_V, whole, left, right),
        };
        for (kept, other) in [(left, right), (right, left)] {
            if let Some(complemented) = self.complement_of(other) {
                return self.binary(inverted, whole, kept, complemented);
            }
            if op == Op::Or
                && let Some(insertion) = self.shift_and_insert(kept, other)
            {
                return insertion;
            }
        }
        self.binary(plain, whole, left, right)
    }

    fn blend(&mut self, mask: Value, yes: Value, no: Value) -> Inst {
        let (mask, yes, no) = self.complement_of(mask).map_or((mask, yes, no), |mask| (mask, no, yes));
        if self.module.is_zero(no) || self.module.is_zero(yes) {
            let (row, kept) = if self.module.is_zero(no) { (&a64::AND_V, yes) } else { (&a64::BIC_V, no) };
            return self.binary(row, Shape::full(1), kept, mask);
        }
        // Each form overwrites another of the three, and a value that a loop carries is the best to overwrite.
        let is_carried = |value: Value| self.made_by(value, Op::Phi).is_some();
        let is_last_use =
            |value: Value| value.as_local().is_some_and(|id| self.b.asked(id).is_none() && self.is_near(id));
        let (row, operands) = match (is_carried(no), is_carried(yes)) {
            (false, false) if is_last_use(mask) => (&a64::BSL, [mask, yes, no]),
            (false, _) if is_last_use(yes) => (&a64::BIF, [yes, no, mask]),
            _ => (&a64::BIT, [no, yes, mask]),
        };
        let [first, second, third] = operands.map(|value| self.reg(value));
        bitwise(row).first(first).second(second).third(third)
    }

    /// Each lane keeps one bit of its own, and those are added up.
    fn sign_bits(&mut self, shape: Shape, value: Value) -> Inst {
        let is_mask = self
            .without_cast(value)
            .as_local()
            .is_some_and(|id| matches!(self.f[id].op, Op::ICmp(_) | Op::FCmp(_)) && self.shape_of(id.into()) == shape);
        let mut mask = self.reg(value);
        if !is_mask {
            mask = self.step(shaped(&a64::CMLT_ZERO, shape).first(mask));
        }
        let weights = (0..shape.lanes()).map(|lane| 1u128 << (lane % 8) << (8 * shape.lane * lane)).sum();
        let weights = self.vector_constant(weights);
        let weights = self.step(weights);
        let mut sum = self.step(bitwise(&a64::AND_V).first(mask).second(weights));
        let across = match shape.lane {
            1 => {
                let upper = self.step(bitwise(&a64::EXT).first(sum).second(sum).with(8 << 11));
                sum = self.step(bitwise(&a64::ZIP1).first(sum).second(upper));
                shaped(&a64::ADDV, Shape::full(2))
            }
            8 => shaped(&a64::ADDP, shape).second(sum),
            _ => shaped(&a64::ADDV, shape),
        };
        inst(&a64::FMOV_TO_W, 4).first(self.step(across.first(sum)))
    }
}
