//! Which conditions hold where, and what they say of the bits and the range of a value.
//!
//! A condition is read backwards, from its comparison down to the value. What that gives is carried forwards again
//! through whatever is computed from the value.

use std::ops::Deref;

use ir::apint::low_mask;
use ir::flow::DomTree;
use ir::{Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Known;
use crate::Editor;

/// How many users of a value, or instructions between two, are visited.
const MAX_SCAN: usize = 16;
/// How many instructions a fact is carried through: the logic of a condition, or the arithmetic on a value.
const DEPTH: u32 = 2;

/// A dominator tree, which may not be computed until it is needed.
pub type Dominators<'a> = &'a dyn Deref<Target = DomTree>;

impl Editor<'_> {
    /// `known`, with what `condition` says of `value` when it has this truth.
    pub fn known_given(&self, value: Value, known: Known, condition: Value, truth: bool) -> Known {
        self.narrowed(value, known, condition, truth, DEPTH)
    }

    pub(super) fn narrowed(&self, value: Value, known: Known, condition: Value, truth: bool, depth: u32) -> Known {
        if value.is_constant() {
            return known;
        }
        if value == condition {
            return Known::constant(1, truth.into());
        }
        let learnt = match self.def(condition) {
            Some((id, Op::ICmp(predicate))) => {
                let predicate = if truth { predicate } else { predicate.inverse() };
                self.given_comparison(value, &known, id, predicate, depth)
            }
            Some((_, Op::Trunc)) => self.read_backwards(value, condition, Known::constant(1, truth.into())),
            Some(_) if depth > 0 => {
                if let Some(inner) = self.as_not(condition) {
                    return self.narrowed(value, known, inner, !truth, depth - 1);
                }
                let parts = self.conjuncts(condition, truth).into_iter().flatten();
                return parts.fold(known, |known, part| self.narrowed(value, known, part, truth, depth - 1));
            }
            _ => None,
        };
        learnt.map_or(known, |learnt| known.meet(&learnt))
    }

    fn given_comparison(
        &self,
        value: Value,
        known: &Known,
        id: InstId,
        predicate: IntPredicate,
        depth: u32,
    ) -> Option<Known> {
        let (left, right) = (self.lhs(id), self.rhs(id));
        if left == value {
            return Some(known.given(predicate, &self.known_within(right, depth)?));
        }
        if right == value {
            return Some(known.given(predicate.swapped(), &self.known_within(left, depth)?));
        }
        let (inner, op) = self.def(left)?;
        if !self.inputs(inner).contains(&value) {
            return None;
        }
        let bound = self.known_within(right, depth)?;
        if let (Op::Add, Some(bound), Some(offset)) =
            (op, bound.as_constant(), self.uniform_bits(*self.operands(inner).last()?))
        {
            let interval = super::Interval::satisfying(predicate, known.width, bound)?.minus(offset);
            return Some(Known::from_interval(known.width, interval.first, interval.last()));
        }
        self.read_backwards(value, left, self.known_within(left, 1)?.given(predicate, &bound))
    }

    /// What is known of an operand of `expression`, when `result` is known of the expression.
    fn read_backwards(&self, operand: Value, expression: Value, result: Known) -> Option<Known> {
        let (id, op) = self.def(expression)?;
        let (inputs, flags) = (self.inputs(id), self[id].flags);
        let index = inputs.iter().position(|&input| input == operand)?;
        let width =
            self.module.types.scalar(self.ty(operand)).int_width().filter(|&width| width <= Known::MAX_WIDTH)?;
        let other = || self.known_within(*inputs.get(1_usize.checked_sub(index)?)?, 1);
        let amount = || self.uniform_bits(inputs[1]).filter(|&amount| amount < width.into());
        let bits = |zeros: u128, ones: u128| Known::from_bits(width, zeros & low_mask(width), ones & low_mask(width));
        let bounded = |known: Known, order, holds: bool| if holds { known.given(order, &result) } else { known };
        Some(match (op, index, self.intrinsic(id)) {
            (Op::And, ..) => bounded(bits(result.zeros & other()?.ones, result.ones), IntPredicate::Uge, true),
            (Op::Or, ..) => bounded(bits(result.zeros, result.ones & other()?.zeros), IntPredicate::Ule, true),
            (Op::Xor, ..) => result.binary(Op::Xor, Flags::empty(), &other()?),
            (Op::Add, ..) => bounded(Known::nothing(width), IntPredicate::Ule, flags.contains(Flags::NUW)),
            (Op::Sub, 0, _) => bounded(Known::nothing(width), IntPredicate::Uge, flags.contains(Flags::NUW)),
            (Op::Shl, 0, _) => bits(result.zeros >> amount()?, result.ones >> amount()?),
            (Op::LShr | Op::AShr, 0, _) => bits(result.zeros << amount()?, result.ones << amount()?),
            (Op::Trunc, ..) if flags.contains(Flags::NUW) => result.resize(width),
            (Op::Trunc, ..) => bits(result.zeros, result.ones),
            (Op::ZExt | Op::SExt, ..) => result.resize(width),
            (_, _, Some(Intrinsic::Umin)) => bounded(Known::nothing(width), IntPredicate::Uge, true),
            (_, _, Some(Intrinsic::Umax)) => bounded(Known::nothing(width), IntPredicate::Ule, true),
            (_, _, Some(Intrinsic::Smin)) => bounded(Known::nothing(width), IntPredicate::Sge, true),
            (_, _, Some(Intrinsic::Smax)) => bounded(Known::nothing(width), IntPredicate::Sle, true),
            (_, _, Some(Intrinsic::Ctpop)) => Known::nothing(width).nonzero_if(result.is_nonzero()),
            _ => return None,
        })
    }

    /// Like [`Self::known`], with what the branches and assumptions that guard `at` say of the value itself.
    pub fn known_at(&self, value: Value, at: InstId, dominators: Dominators) -> Option<Known> {
        self.guarded(value, at, dominators).or_else(|| self.known(value))
    }

    fn guarded(&self, value: Value, at: InstId, dominators: Dominators) -> Option<Known> {
        let mut learnt = None;
        self.for_each_guard(value, at, dominators, |condition, truth| {
            learnt = learnt.or_else(|| self.known(value)).map(|known| self.known_given(value, known, condition, truth));
        });
        learnt
    }

    /// What is known of a value at `at`, if some guard speaks of it or of what it is computed from.
    pub fn refined_at(&self, value: Value, at: InstId, dominators: Dominators) -> Option<Known> {
        self.refined(value, DEPTH, &|part| self.guarded(part, at, dominators))
    }

    /// What is known of a value when `condition` has this truth, if that speaks of it or of what it is computed from.
    pub fn refined_by(&self, value: Value, condition: Value, truth: bool) -> Option<Known> {
        let (id, Op::ICmp(_) | Op::Trunc) = self.def(condition)? else { return None };
        let compared = self.operands(id);
        let beneath = compared[0].as_local().map_or(&[][..], |left| self.inputs(left));
        self.refined(value, DEPTH, &|part| {
            if !compared.contains(&part) && !beneath.iter().take(2).any(|&input| input == part) {
                return None;
            }
            Some(self.known_given(part, self.known(part)?, condition, truth))
        })
    }

    fn refined(&self, value: Value, depth: u32, learn: &impl Fn(Value) -> Option<Known>) -> Option<Known> {
        let id = value.as_local()?;
        let from_inputs = if depth > 0 { self.refined_from_inputs(id, depth - 1, learn) } else { None };
        match (learn(value), from_inputs) {
            (Some(own), Some(derived)) => Some(own.meet(&derived)),
            (None, Some(derived)) => Some(self.known(value)?.meet(&derived)),
            (own, None) => own,
        }
    }

    fn refined_from_inputs(&self, id: InstId, depth: u32, learn: &impl Fn(Value) -> Option<Known>) -> Option<Known> {
        use Intrinsic::*;
        let ir::Inst { op, flags, ty, .. } = self[id];
        if matches!(op, Op::ZExt | Op::SExt | Op::Trunc) {
            let width = self.module.types.scalar(ty).int_width().filter(|&width| width <= Known::MAX_WIDTH)?;
            return Some(self.refined(self.only_operand(id), depth, learn)?.cast(op, flags, width));
        }
        let intrinsic = if op.is_binary() { None } else { Some(self.intrinsic(id)?) };
        if !matches!(intrinsic, None | Some(Umin | Umax | Smin | Smax | Abs | Ctlz | Cttz | UaddSat | UsubSat)) {
            return None;
        }
        let &[left, right] = self.inputs(id) else { return None };
        let (a, b) = (self.refined(left, depth, learn), self.refined(right, depth, learn));
        if a.is_none() && b.is_none() {
            return None;
        }
        let (a, b) = (a.or_else(|| self.known(left))?, b.or_else(|| self.known(right))?);
        Some(intrinsic.map_or_else(|| a.binary(op, flags, &b), |intrinsic| a.intrinsic(intrinsic, &[b])))
    }

    /// Visits conditions that are `value` or closely depend on it, and whose truth is settled whenever `at` runs.
    #[inline]
    pub fn for_each_guard(&self, value: Value, at: InstId, dominators: Dominators, mut visit: impl FnMut(Value, bool)) {
        if let Some(id) = value.as_local().filter(|&id| self.use_count(id) > 1) {
            self.find_guards(id, at, dominators, &mut visit);
        }
    }

    fn find_guards(&self, value: InstId, at: InstId, dominators: Dominators, visit: &mut dyn FnMut(Value, bool)) {
        let mut pending: SmallVec<[InstId; 8]> = smallvec![value];
        let mut budget = 2 * MAX_SCAN;
        while let Some(id) = pending.pop() {
            for user in self.users(id).take(budget.min(MAX_SCAN)).filter(|&user| user != at) {
                budget -= 1;
                match self[user].op {
                    Op::CondBr | Op::Call(_) if self[id].ty == Type::I1 => {
                        if let Some(truth) = self.truth_after(id, user, at, dominators) {
                            visit(id.into(), truth);
                        }
                    }
                    Op::ICmp(_) | Op::FCmp(_) | Op::Trunc | Op::And | Op::Or | Op::Xor | Op::Select | Op::Call(_)
                        if self[user].ty == Type::I1 =>
                    {
                        pending.push(user);
                    }
                    Op::Add | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr
                        if id == value && self.rhs(user).is_constant() =>
                    {
                        pending.push(user)
                    }
                    Op::Trunc if id == value => pending.push(user),
                    Op::Call(_) if id == value && self[id].ty.is_float() && self[user].ty == self[id].ty => {
                        pending.push(user)
                    }
                    _ => {}
                }
            }
        }
    }

    /// The truth that a condition has whenever `at` runs, if `guard` is a branch on it or an assumption of it.
    fn truth_after(&self, condition: InstId, guard: InstId, at: InstId, dominators: Dominators) -> Option<bool> {
        let (source, block) = (self.block(guard), self.block(at));
        if let Some(branch) = self.as_branch(guard) {
            if source == block {
                return None;
            }
            let leads = |target| {
                self.predecessor_count(target) == 1 && (target == block || dominators.dominates(target, block))
            };
            return [true, false].into_iter().find(|&truth| leads(branch.target(truth)));
        }
        if self.intrinsic(guard) != Some(Intrinsic::Assume) || self.arg(guard, 0) != condition.into() {
            return None;
        }
        let mut earlier = std::iter::successors(self.prev(at), |&id| self.prev(id)).take(4 * MAX_SCAN);
        let has_run = if source == block { earlier.any(|id| id == guard) } else { dominators.dominates(source, block) };
        has_run.then_some(true)
    }
}
