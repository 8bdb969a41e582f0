//! Idioms: better ways to do a vector instruction, given where its operands come from and where its result goes.
//!
//! A vectoriser computes in the source's own types, so bytes are widened to 32 bits, worked on in four registers, and
//! narrowed again. Here such work is redone in the narrowest lanes that hold it, with the machine's instructions for
//! averages, saturation, high products and sums of neighbours. Patterns are matched on the input, whose instructions keep
//! their operands until the whole function is rewritten. The wide instructions are still legalised, and
//! [`tidy`](crate::tidy) drops those that nothing needs.
//!
//! Runs only when optimising, and only for a function that computes with vectors. Linear in its size.

mod clamp;
mod curve;
mod narrow;
mod product;
mod range;
mod shuffle;
mod step;
mod sum;
mod survey;

use std::ops::Deref;

use ir::{BlockId, Builder, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};

use self::range::Range;
use self::step::Step;
pub use self::survey::Facts;
use self::survey::{Node, Survey, WIDTHS, is_register_lane};
use crate::VectorOp;
use crate::rewriter::{Rewriter, Values};
use crate::shape::Shape;

/// The rewriter, at one instruction of the input. The values that its methods take are the input's.
struct Idioms<'r, 'a> {
    rewriter: &'r Rewriter<'a>,
    block: Option<BlockId>,
}

impl<'a> Deref for Idioms<'_, 'a> {
    type Target = Rewriter<'a>;

    fn deref(&self) -> &Rewriter<'a> {
        self.rewriter
    }
}

impl Rewriter<'_> {
    /// Emits what an instruction of the input computes, if an idiom applies.
    pub fn idiom(&self, id: InstId) -> Option<Value> {
        let (inst, block) = (self.f()[id], self.f().block_of(id));
        let (idioms, lane) = (Idioms { rewriter: self, block }, self.module.types.scalar(inst.ty));
        if let Node::Call(Intrinsic::VectorReduceAdd, term, _) = idioms.node(id.into()) {
            idioms.whole_sum(term)
        } else if inst.op == Op::ExtractElement {
            idioms.extraction(id)
        } else if !inst.ty.is_vector() || matches!(self.shape(inst.ty), Shape::Lanes(_)) {
            None
        } else if inst.op == Op::InsertElement {
            idioms.insertions(id)
        } else if inst.op == Op::ShuffleVector {
            idioms.composed_shuffle(id)
        } else if is_register_lane(lane) {
            idioms.on_integers(id)
        } else {
            idioms.on_other_lanes(id, inst.flags, lane)
        }
    }
}

impl Idioms<'_, '_> {
    fn survey<T>(&self, ask: impl FnOnce(Survey) -> T) -> T {
        ask(Survey { module: self.module, f: &self.f(), facts: self.facts })
    }

    fn node(&self, value: Value) -> Node {
        self.survey(|input| input.node(value))
    }

    fn range(&self, value: Value) -> Range {
        self.survey(|input| input.range(value))
    }

    /// Whether these can be had in lanes of `width` bits without truncating anything in this block.
    fn is_cheap(&self, values: &[Value], width: u32) -> bool {
        self.survey(|input| values.iter().all(|&value| input.steps_to_narrow(value, width, self.block).is_some()))
    }

    fn on_integers(&self, id: InstId) -> Option<Value> {
        let (value, is_summed) = (Value::from(id), self.facts.is_summed(id));
        let (node, lane) = (self.node(value), self.lane_type(value));
        if let Node::Binary(op @ (Op::Add | Op::Sub), left, right) = node {
            // The operands of a sum may have had their lanes moved, so they are all that it can be computed from.
            if is_summed {
                return self.counting(op, left, right);
            }
        } else if is_summed && let Some(term) = self.term(value) {
            return Some(term);
        }
        if self.width(value) <= 16
            && self.may_be_scattered_clamp(value, node)
            && let Some(clamped) = self.clamp(value)
        {
            return Some(clamped);
        }
        // Where operands are extended as they are loaded, one instruction on wide lanes is better than two on narrow ones.
        if let Node::Binary(Op::Mul, left, right) = node
            && self.extends_lanes()
            && self.part_count(self.ty(value)) == 1
            && let Some(product) = self.product(left, right)
        {
            return Some(product);
        }
        if let Some(narrowed) = self.in_narrow_lanes(value, node) {
            return Some(narrowed);
        }
        match node {
            Node::Unary(Op::Trunc, source) if is_register_lane(self.lane_type(source)) => {
                let is_known = self.range(source) != Range::any(self.width(source));
                let is_cheap = WIDTHS.iter().any(|&width| self.facts.step(source, width, self.block).is_some());
                (is_known || is_cheap).then(|| self.narrow(source, self.width(value)))
            }
            Node::Unary(op @ (Op::ZExt | Op::SExt), source) if is_register_lane(self.lane_type(source)) => {
                let is_positive = self.range(source).fits(self.width(source) - 1, false);
                Some(self.extension(source, lane, op == Op::SExt && !is_positive))
            }
            Node::Binary(Op::Mul, left, right) => self.product(left, right),
            Node::Binary(op @ (Op::Add | Op::Sub), left, right) => {
                let paired = if op == Op::Add { self.sum_of_products(left, right) } else { None };
                paired.or_else(|| self.counting(op, left, right))
            }
            Node::Binary(op @ (Op::Shl | Op::LShr | Op::AShr), source, amounts) => {
                let Node::Splat(amount) = self.node(amounts) else { return None };
                self.shift_uniformly(op, self.operand(source), self.operand(amount))
            }
            Node::Select(condition, yes, no) => {
                self.distance(condition, yes, no).or_else(|| self.conditional_update(condition, yes, no))
            }
            _ => None,
        }
    }

    /// Whether a value could be the end of a clamp that is not in its plain form.
    fn may_be_scattered_clamp(&self, value: Value, node: Node) -> bool {
        match node {
            Node::Select(..) => true,
            Node::Unary(Op::Trunc, source) => {
                let is_plain = |(step, _)| matches!(step, Step::Call(..));
                let is_bounded = matches!(self.node(source), Node::Call(..) | Node::Select(..));
                is_bounded && !self.facts.step(source, self.width(value), self.block).is_some_and(is_plain)
            }
            _ => false,
        }
    }

    /// Computes a result that fits narrower lanes there and extends it, unless to extend its operands is as cheap.
    fn in_narrow_lanes(&self, value: Value, node: Node) -> Option<Value> {
        let is_slow = match node {
            Node::Binary(Op::Mul | Op::UDiv | Op::SDiv | Op::URem | Op::SRem, ..) => true,
            Node::Binary(..) | Node::Call(..) | Node::Select(..) => !self.extends_lanes(),
            _ => return None,
        };
        let range = self.range(value);
        for width in WIDTHS {
            let Some((step, count)) = self.facts.step(value, width, self.block) else { continue };
            let Some(signed) = [false, true].into_iter().find(|&signed| range.fits(width, signed)) else { continue };
            if is_slow || count > 3 || !matches!(step, Step::Binary(..) | Step::Shift(..)) {
                return Some(self.extend(self.narrow(value, width), self.lane_type(value), signed));
            }
        }
        None
    }

    /// Adds the ones that a mask is extended to by subtracting its lanes, or the other way round.
    fn counting(&self, op: Op, left: Value, right: Value) -> Option<Value> {
        let orders = [(left, right), (right, left)];
        for &(total, ones) in &orders[..if op == Op::Add { 2 } else { 1 }] {
            if let Node::Unary(Op::ZExt, mask) = self.node(ones)
                && self.is_mask(self.ty(mask))
                && self.width(self.mask_lanes(self.operand(mask))) >= self.width(ones)
            {
                let lanes = self.sext(self.operand(mask), self.lane_type(ones));
                return Some(self.binary(if op == Op::Add { Op::Sub } else { Op::Add }, self.operand(total), lanes));
            }
        }
        None
    }

    /// `a > b ? a - b : b - a`.
    fn distance(&self, mask: Value, yes: Value, no: Value) -> Option<Value> {
        use IntPredicate::{Sge, Sgt, Uge, Ugt};
        let (Node::Binary(Op::Sub, a, b), Node::Binary(Op::Sub, other_b, other_a)) = (self.node(yes), self.node(no))
        else {
            return None;
        };
        let predicate = match self.node(mask) {
            Node::Binary(Op::ICmp(predicate), left, right) if (left, right) == (a, b) => predicate,
            Node::Binary(Op::ICmp(predicate), left, right) if (left, right) == (b, a) => predicate.swapped(),
            _ => return None,
        };
        if (other_a, other_b) != (a, b) || !matches!(predicate, Sgt | Sge | Ugt | Uge) {
            return None;
        }
        let extremes =
            if predicate.is_signed() { [Intrinsic::Smax, Intrinsic::Smin] } else { [Intrinsic::Umax, Intrinsic::Umin] };
        if self.has(extremes[0], a, self.width(a)) {
            let [most, least] = extremes.map(|extreme| self.compute(extreme, &[self.operand(a), self.operand(b)]));
            return Some(self.sub(most, least));
        }
        Some(self.negate_if(self.sext(self.operand(mask), self.lane_type(a)), self.operand(no)))
    }

    /// `mask ? x op y : x` is `x op (mask ? y : 0)`, which takes no blend.
    fn conditional_update(&self, mask: Value, yes: Value, no: Value) -> Option<Value> {
        if !self.is_mask(self.ty(mask)) {
            return None;
        }
        for (updated, kept) in [(yes, no), (no, yes)] {
            let Node::Binary(op @ (Op::Add | Op::Sub | Op::Or | Op::Xor), left, right) = self.node(updated) else {
                continue;
            };
            if self.facts.is_shared(updated) || (left != kept && (right != kept || op == Op::Sub)) {
                continue;
            }
            let change = self.operand(if left == kept { right } else { left });
            let zero = self.like(change, 0);
            let (yes, no) = if updated == yes { (change, zero) } else { (zero, change) };
            return Some(self.binary(op, self.operand(kept), self.select(self.operand(mask), yes, no)));
        }
        None
    }

    /// An instruction that gives a mask or floats.
    fn on_other_lanes(&self, id: InstId, flags: Flags, lane: Type) -> Option<Value> {
        match self.node(id.into()) {
            Node::Binary(Op::ICmp(predicate), left, right) if is_register_lane(self.lane_type(left)) => {
                self.comparison(predicate, left, right)
            }
            Node::Unary(op @ (Op::SiToFp | Op::UiToFp), source) if is_register_lane(self.lane_type(source)) => {
                let (width, signed) = (self.width(source), op == Op::SiToFp);
                let dwords = if width < 32 {
                    self.extension(source, Type::I32, signed)
                } else if self.range(source).read(width, signed).fits(32, true) {
                    self.narrow(source, 32)
                } else if width == 32 && flags.contains(Flags::NNEG) {
                    self.operand(source)
                } else {
                    return None;
                };
                Some(self.cast_lanes(Op::SiToFp, dwords, lane))
            }
            _ => self.negated_product(id),
        }
    }

    fn comparison(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let wide = self.width(left);
        for width in WIDTHS.into_iter().filter(|&width| width < wide && self.is_cheap(&[left, right], width)) {
            if let Some(signed) = self.survey(|input| input.common_sign(&[left, right], width)) {
                let predicate = if signed { predicate } else { predicate.unsigned() };
                return Some(self.icmp(predicate, self.narrow(left, width), self.narrow(right, width)));
            }
        }
        let are_positive = self.survey(|input| input.all_fit(&[left, right], wide - 1, false));
        are_positive.then(|| self.icmp(predicate.signed(), self.operand(left), self.operand(right)))
    }

    /// `fmuladd` with a negated operand is a subtraction, on a machine that does not fuse it.
    fn negated_product(&self, id: InstId) -> Option<Value> {
        let (fmuladd, args) = (Intrinsic::Fmuladd, Values::from_slice(self.f().args(id)));
        if self.f().intrinsic(self.module, id) != Some(fmuladd)
            || self.native_register(VectorOp::Intrinsic(fmuladd), id.into()).is_some()
        {
            return None;
        }
        let product = |left, right| self.fmul(self.operand(left), self.operand(right));
        match (self.node(args[0]), self.node(args[1]), self.node(args[2])) {
            (Node::Unary(Op::FNeg, left), ..) => Some(self.fsub(self.operand(args[2]), product(left, args[1]))),
            (_, Node::Unary(Op::FNeg, right), _) => Some(self.fsub(self.operand(args[2]), product(args[0], right))),
            (.., Node::Unary(Op::FNeg, addend)) => Some(self.fsub(product(args[0], args[1]), self.operand(addend))),
            _ => None,
        }
    }
}
