//! Terms of a sum over all lanes. Such a term may be any vector whose lanes add up to the same, so neighbouring narrow
//! lanes are added at once, and the wide lanes that this leaves over are zero.

use ir::Intrinsic::{self, MulAddPairs, SMulAddBytes, SumDifferences, UMulAddBytes, VectorReduceAdd};
use ir::{Builder, Op, Type, Value};

use super::Idioms;
use super::step::Step;
use super::survey::Node;
use crate::VectorOp;
use crate::rewriter::Values;
use crate::vector::NARROW;

impl Idioms<'_, '_> {
    pub(super) fn term(&self, term: Value) -> Option<Value> {
        let (count, lane) = (self.lane_count(term), self.lane_type(term));
        if count < 4 || !count.is_power_of_two() {
            return None;
        }
        let sums = match self.sums_of_bytes(term) {
            Some(sums) => {
                self.bitcast(sums, self.module.types.vector(self.lane_count(sums) as u32 * 64 / self.width(term), lane))
            }
            None => self.sums_of_pairs(term)?,
        };
        let filled = self.lane_count(sums);
        let source = |index: usize| if index < filled { index } else { filled + index % filled };
        Some(self.shuffle(sums, self.like(sums, 0), (0..count).map(source)))
    }

    /// The sum of the lanes of one term.
    pub(super) fn whole_sum(&self, term: Value) -> Option<Value> {
        let is_sum = matches!(self.node(term), Node::Binary(Op::Add | Op::Sub, ..));
        if is_sum || self.lane_count(term) < 16 || !self.lane_count(term).is_power_of_two() {
            return None;
        }
        let total = self.intrinsic(VectorReduceAdd, Type::I64, &[self.sums_of_bytes(term)?]);
        Some(self.trunc(total, self.lane_type(term)))
    }

    /// In lanes of 64 bits.
    fn sums_of_bytes(&self, term: Value) -> Option<Value> {
        let (mut step, _) = self.facts.step(term, 8, self.block)?;
        if !self.range(term).fits(8, false) || self.is_mask_of_own_width(term) || !self.has(SumDifferences, term, 8) {
            return None;
        }
        while let Step::Same(source) = step
            && let Some((inner, _)) = self.facts.step(source, 8, self.block)
        {
            step = inner;
        }
        // Part of a register has to be padded, which only bytes that come straight from memory are already.
        let is_plain = matches!(step, Step::Difference(..))
            || matches!(step, Step::Extend { source, .. } if self.width(source) == 8);
        if self.lane_count(term) < 16 && !is_plain {
            return None;
        }
        let [left, right] = match step {
            Step::Difference(left, right) => [left, right].map(|operand| self.padded(self.narrow(operand, 8))),
            _ => {
                let bytes = self.padded(self.narrow(term, 8));
                [bytes, self.like(bytes, 0)]
            }
        };
        Some(self.widening(SumDifferences, left, right, Type::I64))
    }

    /// Whether a term is a mask that is subtracted as it stands.
    fn is_mask_of_own_width(&self, term: Value) -> bool {
        let Node::Unary(Op::ZExt | Op::SExt, source) = self.node(term) else { return false };
        self.is_mask(self.ty(source)) && self.width(self.mask_lanes(self.operand(source))) >= self.width(term).min(32)
    }

    fn sums_of_pairs(&self, term: Value) -> Option<Value> {
        if self.width(term) < 32 || self.is_mask_of_own_width(term) || !self.has(MulAddPairs, term, 16) {
            return None;
        }
        let range = self.range(term);
        // Sums of 32 bits may wrap only if the whole sum does.
        if self.width(term) > 32 && !range.plus(range).fits(32, true) {
            return None;
        }
        let product = match self.node(term) {
            Node::Unary(Op::ZExt | Op::SExt, source) if self.width(source) >= 16 && self.range(source) == range => {
                source
            }
            _ => term,
        };
        if let Node::Binary(Op::Mul, left, right) = self.node(product)
            && self.range(left).times(self.range(right)) == range
            && let Some(sums) = self.products_of_bytes(left, right)
        {
            return Some(self.sext(sums, self.lane_type(term)));
        }
        let factors = match self.node(product) {
            Node::Binary(Op::Mul, left, right)
                if self.survey(|input| input.all_fit(&[left, right], 16, true))
                    && self.range(left).times(self.range(right)) == range =>
            {
                [left, right].map(|factor| self.narrow(factor, 16))
            }
            _ if self.is_slow_to_extend(term)
                && range.fits(16, true)
                && self.facts.step(term, 16, self.block).is_some() =>
            {
                let words = self.narrow(term, 16);
                [words, self.like(words, 1)]
            }
            _ => return None,
        };
        let left = self.padded(factors[0]);
        let right = self.vector_in(self.ty(left), &self.parts(factors[1]));
        Some(self.sext(self.widening(MulAddPairs, left, right, Type::I32), self.lane_type(term)))
    }

    /// Sums of four products each, in lanes of 32 bits.
    fn products_of_bytes(&self, left: Value, right: Value) -> Option<Value> {
        let signed = self.survey(|input| input.common_sign(&[left, right], 8))?;
        let intrinsic = if signed { SMulAddBytes } else { UMulAddBytes };
        if !self.has(intrinsic, left, 8) || !self.is_cheap(&[left, right], 8) {
            return None;
        }
        let left = self.padded(self.narrow(left, 8));
        let right = self.vector_in(self.ty(left), &self.parts(self.narrow(right, 8)));
        Some(self.widening(intrinsic, left, right, Type::I32))
    }

    /// Whether it takes more than one instruction to bring a term's narrow lanes to their width.
    fn is_slow_to_extend(&self, term: Value) -> bool {
        self.lane_count(term) >= 8 && (!self.extends_lanes() || self.part_count(self.ty(term)) > 1)
    }

    /// A vector that fills a register, with zeros after the lanes of a shorter one.
    fn padded(&self, vector: Value) -> Value {
        let (count, width) = (self.lane_count(vector) as u32, self.width(vector));
        if count * width >= NARROW {
            return vector;
        }
        let register = self.parts(vector)[0];
        if let Some((Op::InsertElement, operands)) = self.definition(self.without_bitcasts(register))
            && self.module.is_zero(operands[0])
            && self.module.is_zero(operands[2])
            && self.width(operands[1]) <= count * width
        {
            return register;
        }
        let kept = |index| self.module.int(self.lane_type(vector), -i64::from(index < count));
        self.and(register, self.module.aggregate(self.ty(register), &(0..NARROW / width).map(kept).collect::<Values>()))
    }

    /// Whether the machine has an intrinsic for as many lanes as `model` has, of `width` bits.
    pub(super) fn has(&self, intrinsic: Intrinsic, model: Value, width: u32) -> bool {
        let narrow = self.module.poison(self.with_lanes(model, Type::int(width)));
        self.native_register(VectorOp::Intrinsic(intrinsic), narrow).is_some()
    }
}
