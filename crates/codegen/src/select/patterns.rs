//! Shapes of IR that most machines have something special for.

use ir::{Flags, InstId, Op, Type, Value};

use super::Values;

/// How many parts of a result may be taken between the instruction that sets the flags and their use.
const MOST_PARTS: usize = 3;

impl<'a, S: Values<'a>> Patterns<'a> for S {}

pub trait Patterns<'a>: Values<'a> {
    #[inline]
    fn small_number(&self, value: Value) -> Option<i32> {
        self.number_of(value)?.try_into().ok()
    }

    /// Whether an instruction adds its operands.
    fn is_sum(&self, id: InstId) -> bool {
        // Even a poison `i1` must be 0 or 1, because a select on booleans is plain logic.
        let ir::Inst { op, flags, ty, .. } = self.f[id];
        op == Op::Add || (op == Op::Or && flags.contains(Flags::DISJOINT) && ty != Type::I1)
    }

    /// Whether the root uses an instruction directly, so that absorbing it does not repeat its work.
    fn is_only_way_to(&self, id: InstId) -> bool {
        let root = self.builder().root();
        !self.policy.optimize || self.f.operands(root).iter().take(3).any(|&operand| operand == id.into())
    }

    /// Like [`Values::resolve`], where the value has to stay as wide as a pointer.
    fn resolve_pointer(&self, pointer: Value) -> Value {
        let inner = self.resolve(pointer);
        if self.size_of(self.type_of(inner)) == self.word { inner } else { pointer }
    }

    /// Where a loop's last branch compares a counter with a constant, gives both one step further on. The counter then
    /// ends where its next value begins, and the two can share a register.
    fn stepped(&self, counter: Value, bound: Value) -> (Value, Value) {
        let (root, ty) = (self.builder().root(), self.type_of(counter));
        if self.policy.optimize
            && self.f[root].op == Op::CondBr
            && let Some(phi) = counter.as_local().and_then(|id| self.f.as_phi(id))
            && phi.entry_count() == 2
            && let Some(next) = self.f.block_of(root).and_then(|block| phi.value_from(block))
            && let Some(sum) = self.made_by(next, Op::Add).filter(|&sum| self.is_near(sum))
            && self.f.operand(sum, 0) == counter
            && let (Some(step), Some(last)) = (self.small_number(self.f.operand(sum, 1)), self.small_number(bound))
            && let Some(moved) = last.checked_add(step)
        {
            return (next, self.module.int(ty, moved.into()));
        }
        (counter, bound)
    }

    /// A count without the extensions and masks that the processor's own mask makes pointless.
    fn shift_count(&self, mut count: Value, size: u8) -> Value {
        let read = if size == 8 { 63 } else { 31 };
        for _ in 0..3 {
            let Some(id) = count.as_local().filter(|&id| self.is_near(id)) else { break };
            count = match (self.f[id].op, self.f.operands(id)) {
                (Op::ZExt | Op::SExt, &[inner]) if self.type_of(inner) != Type::I1 => inner,
                (Op::And, &[inner, mask]) if self.number_of(mask).is_some_and(|mask| mask & read == read) => inner,
                _ => break,
            };
        }
        count
    }

    /// A value without the `fneg` that made it, and whether there was one.
    fn without_negation(&self, value: Value) -> (Value, bool) {
        // Only one with a single use may go, since its operand is then taken to be used by the root alone.
        match self.made_by(value, Op::FNeg) {
            Some(id) if self.builder().use_count(id) == 1 && self.is_near(id) => (self.f.operand(id, 0), true),
            _ => (value, false),
        }
    }

    fn splat_number(&self, value: Value) -> Option<i64> {
        self.module.as_i64(self.module.splat_lane(value)?)
    }

    /// The vector whose bits are the opposite of this one's, if it was made from that.
    fn complement_of(&self, value: Value) -> Option<Value> {
        self.absorb(value, Op::Xor).filter(|&(_, ones)| self.splat_number(ones) == Some(-1)).map(|(value, _)| value)
    }

    /// The halves of a condition that only the root uses, and whether both have to hold.
    fn logic(&self, condition: Value) -> Option<(bool, Value, Value)> {
        let id = condition.as_local().filter(|&id| self.builder().use_count(id) == 1 && self.is_near(id))?;
        match (self.f[id].op, self.f.operands(id)) {
            (Op::And, &[left, right]) | (Op::Select, &[left, right, Value::FALSE]) => Some((true, left, right)),
            (Op::Or, &[left, right]) | (Op::Select, &[left, Value::TRUE, right]) => Some((false, left, right)),
            _ => None,
        }
    }

    /// The two factors and the addend of a sum or a difference with a product in it, if both allow that to be rounded only
    /// once. With them comes whether the product is negated, and whether the addend is.
    fn contraction(&self, id: InstId) -> Option<([Value; 3], [bool; 2])> {
        let contracts = |id: InstId| self.f[id].flags.contains(Flags::CONTRACT);
        let (op @ (Op::FAdd | Op::FSub), &[left, right]) = (self.f[id].op, self.f.operands(id)) else { return None };
        if !contracts(id) || !self.policy.optimize {
            return None;
        }
        let factors = |value: Value| if contracts(value.as_local()?) { self.absorb(value, Op::FMul) } else { None };
        if let Some((a, b)) = factors(left) {
            return Some(([a, b, right], [false, op == Op::FSub]));
        }
        let (a, b) = factors(right)?;
        Some(([a, b, left], [op == Op::FSub, false]))
    }

    /// The instruction that a value is a part of the result of, if nothing that has code comes between it and the root.
    fn just_computed(&self, value: Value) -> Option<InstId> {
        let (f, extract) = (self.f, self.made_by(value, Op::ExtractValue)?);
        let source = f.operand(extract, 0).as_local()?;
        let earlier = std::iter::successors(f.prev(self.builder().root()), |&id| f.prev(id));
        earlier.take(MOST_PARTS + 1).find(|&id| f[id].op != Op::ExtractValue).filter(|&last| last == source)
    }
}
