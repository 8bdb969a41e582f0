//! What a condition says within the arms of its select, and within the other side of its `and` or `or`.

use ir::view::Select;
use ir::{Builder, Flags, FloatPredicate, InstId, IntPredicate, MdKind, Op, Value};
use smallvec::{SmallVec, smallvec};

use crate::Change;
use crate::combine::{Combiner, Fold, fold};

/// How many instructions up an arm a condition is carried.
const DEPTH: u32 = 3;
/// The most users that are changed so that a `not` can go.
const MAX_INVERTED_USERS: usize = 8;

/// A condition that is taken to have some truth.
struct Premise {
    condition: Value,
    truth: bool,
    /// Values that it makes equal: each first one is read as its second.
    equal: SmallVec<[(Value, Value); 2]>,
}

impl Combiner<'_, '_> {
    fn premise(&self, condition: Value, truth: bool) -> Premise {
        let mut premise = Premise { condition, truth, equal: SmallVec::new() };
        let parts =
            self.ed.conjuncts(condition, truth).map_or_else(|| smallvec![condition], SmallVec::<[Value; 2]>::from);
        for (id, op) in parts.into_iter().filter_map(|part| self.ed.def(part)) {
            let Some([left, right]) = self.operands(id) else { continue };
            let is_equality = match op {
                // Pointers that are equal may still not stand for each other, and zeros have two signs.
                Op::ICmp(predicate) => {
                    predicate == if truth { IntPredicate::Eq } else { IntPredicate::Ne }
                        && self.int_width(self.ed.ty(left)).is_some()
                }
                Op::FCmp(predicate) => {
                    predicate == if truth { FloatPredicate::Oeq } else { FloatPredicate::Une }
                        && self.ed.uniform_float(right).is_some_and(|number| {
                            !number.is_zero() && !number.is_denormal() && number.format.bits() <= 64
                        })
                }
                _ => false,
            };
            if !is_equality || left.is_constant() || right.is_constant() && !self.ed.is_noundef(right) {
                continue;
            }
            premise.equal.push((left, right));
            let spreads = match self.ed.uniform_int(right) {
                Some(bits) if bits.is_zero() => self.parts::<2>(left, Op::Or),
                Some(bits) if bits.is_all_ones() => self.parts::<2>(left, Op::And),
                _ => None,
            };
            premise
                .equal
                .extend(spreads.into_iter().flatten().filter(|part| !part.is_constant()).map(|part| (part, right)));
        }
        premise
    }

    /// A simpler value that refines this one wherever the premise holds, or else the same.
    fn under(&mut self, premise: &Premise, value: Value, depth: u32) -> Value {
        if let Some(&(_, other)) = premise.equal.iter().find(|&&(first, _)| first == value) {
            return other;
        }
        let Some((id, op)) = self.ed.def(value) else { return value };
        let ty = self.ed[id].ty;
        if let Some(truth) = self.ed.implied(premise.condition, premise.truth, value) {
            return self.int(ty, truth.into());
        }
        if depth == 0 || !self.is_lanewise(id) && !matches!(op, Op::Gep(_)) {
            return value;
        }
        let old = SmallVec::<[Value; 3]>::from_slice(self.ed.inputs(id));
        let new = SmallVec::<[Value; 3]>::from_iter(old.iter().map(|&input| self.under(premise, input, depth - 1)));
        if new == old {
            return value;
        }
        let is_idle_step = matches!(op, Op::Gep(_))
            && self.ed.ty(new[0]) == ty
            && new[1..].iter().all(|&index| self.module.is_zero(index));
        if is_idle_step { new[0] } else { self.simplified_with(id, &new).unwrap_or(value) }
    }

    pub(super) fn simplify_arms(&mut self, id: InstId) -> Option<Fold> {
        let Select { condition, if_true, if_false } = self.ed.as_select(id)?;
        if condition.is_constant() {
            return None;
        }
        for (truth, index, arm, other) in
            [(true, Select::IF_TRUE, if_true, if_false), (false, Select::IF_FALSE, if_false, if_true)]
        {
            let mut premise = self.premise(condition, truth);
            for _ in 0..2 {
                if let Some(found) = self.simplify_arm(id, index, &premise, [arm, other]) {
                    return Some(found);
                }
                match &mut premise.equal[..] {
                    [(left, right)] if !right.is_constant() => std::mem::swap(left, right),
                    _ => break,
                }
            }
        }
        None
    }

    fn simplify_arm(&mut self, id: InstId, index: usize, premise: &Premise, [arm, other]: [Value; 2]) -> Option<Fold> {
        let mut simpler = self.under(premise, arm, DEPTH);
        if simpler == arm
            && let Some(bits) = self.constant_under(premise, arm)
        {
            simpler = bits;
        }
        if simpler == other {
            return fold("arms-agree", other);
        }
        if !premise.equal.is_empty() && other.as_local().is_some() && self.under(premise, other, DEPTH) == simpler {
            let mut promising = SmallVec::new();
            if self.is_as_defined(premise, other, arm, DEPTH, &mut promising)
                && self.under_without_promises(premise, other, &promising) == simpler
            {
                for id in promising {
                    self.ed.weaken(id, Change::Revalued);
                }
                return fold("arms-agree", other);
            }
        }
        // Of two variables that are equal, neither is simpler, and the second may be undef where the first is not.
        let is_defined = premise.equal.iter().all(|&(_, second)| self.ed.is_noundef(second));
        if simpler != arm && (simpler.is_constant() || is_defined && self.is_beneath(simpler, arm, DEPTH + 1)) {
            self.ed.set_operand(id, index, simpler);
            return fold("arm-under-condition", id);
        }
        if self.simplify_within(premise, arm, DEPTH - 1) { fold("arm-under-condition", id) } else { None }
    }

    /// What [`Self::under`] will give once some instructions have been weakened.
    fn under_without_promises(&mut self, premise: &Premise, value: Value, promising: &[InstId]) -> Value {
        let logged = self.ed.touched().len();
        let originals = SmallVec::<[_; 4]>::from_iter(promising.iter().map(|&id| (id, self.ed[id])));
        for &id in promising {
            self.ed.weaken(id, Change::Revalued);
        }
        let simpler = self.under(premise, value, DEPTH);
        for (id, original) in originals {
            self.ed.set_op(id, original.op);
            self.ed.set_flags(id, original.flags);
        }
        self.ed.forget_touched(logged);
        simpler
    }

    /// Whether a value is computed from `part`.
    fn is_beneath(&self, part: Value, value: Value, depth: u32) -> bool {
        let Some((id, op)) = self.ed.def(value) else { return false };
        depth > 0
            && op != Op::Phi
            && self.ed.inputs(id).iter().any(|&input| input == part || self.is_beneath(part, input, depth - 1))
    }

    fn constant_under(&self, premise: &Premise, value: Value) -> Option<Value> {
        let ty = self.ed.ty(value);
        self.int_width(ty)?;
        Some(self.int(ty, self.ed.refined_by(value, premise.condition, premise.truth)?.as_constant()?))
    }

    /// Whether a value is one number wherever the premise holds and `arm` is one, once the instructions in `promising` have
    /// lost their flags. Then whatever refines it there is equal to it.
    fn is_as_defined(
        &mut self,
        premise: &Premise,
        value: Value,
        arm: Value,
        depth: u32,
        promising: &mut SmallVec<[InstId; 4]>,
    ) -> bool {
        if value == arm || premise.equal.iter().any(|&(first, second)| value == first || value == second) {
            return true;
        }
        // Arithmetic that is never undefined may still choose among NaNs, or between two zeros.
        if self.ed.is_noundef(value) && self.under(premise, value, depth) == value {
            return true;
        }
        if depth == 0 {
            return false;
        }
        let Some((id, op)) = self.ed.def(value) else { return false };
        if !self.is_lanewise(id) && !matches!(op, Op::Gep(_)) {
            return false;
        }
        let inputs = SmallVec::<[Value; 3]>::from_slice(self.ed.inputs(id));
        let known =
            SmallVec::<[Value; 3]>::from_iter(inputs.iter().map(|&input| self.under(premise, input, depth - 1)));
        let ir::Inst { flags, ty, .. } = self.ed[id];
        // Arithmetic on floats may give any NaN, and a call's attributes are promises too.
        let constant = match self.ed.intrinsic(id) {
            _ if !known.iter().all(|input| input.is_constant()) => None,
            Some(intrinsic) => self.folder.intrinsic(intrinsic, ty, &known),
            None => self.folder.op(op, flags, ty, &known),
        };
        let is_computed = constant.is_some_and(|constant| self.ed.is_noundef(constant));
        if !is_computed || op.call().is_some() || flags.intersects(Flags::FAST) {
            let is_short_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr)
                && self
                    .ed
                    .uniform_bits(known[1])
                    .zip(self.int_width(ty))
                    .is_some_and(|(amount, width)| amount < width.into());
            if !is_computed
                && (self.module.types.scalar(ty).is_float() || !is_short_shift && self.ed.can_create_poison(id, false))
            {
                return false;
            }
            promising.push(id);
        }
        inputs.into_iter().all(|input| self.is_as_defined(premise, input, arm, depth - 1, promising))
    }

    /// Changes an operand of an instruction that only an arm uses, and tells whether there was one to change.
    fn simplify_within(&mut self, premise: &Premise, value: Value, depth: u32) -> bool {
        let Some(id) = value.as_local().filter(|&id| depth > 0 && self.ed.use_count(id) == 1) else { return false };
        if !self.is_lanewise(id) || !self.ed.is_speculatable(id) {
            return false;
        }
        for index in 0..self.ed.operands(id).len() {
            let operand = self.ed.operand(id, index);
            let simpler = match self.parts(operand, Op::Select) {
                Some([inner, if_true, if_false]) if inner == premise.condition => {
                    [if_false, if_true][usize::from(premise.truth)]
                }
                _ => Some(self.under(premise, operand, 1)).filter(|simpler| simpler.is_constant()).unwrap_or(operand),
            };
            if simpler != operand {
                self.ed.set_operand(id, index, simpler);
            } else if !self.simplify_within(premise, operand, depth - 1) {
                continue;
            }
            self.ed.weaken(id, Change::Speculated);
            self.ed.touch(id);
            return true;
        }
        false
    }

    /// One side of an `and` matters only where the other is true, and one of an `or` where the other is false.
    pub(super) fn settle_other_side(&mut self, id: InstId) -> Option<Fold> {
        let ([a, b], ty) = (self.operands(id)?, self.ed[id].ty);
        let truth = self.ed[id].op == Op::And;
        for (first, second) in [(a, b), (b, a)] {
            let premise = self.premise(first, truth);
            let settled = self.under(&premise, second, DEPTH);
            if settled != second
                && let Some(bit) = self.ed.uniform_bits(settled)
            {
                return fold("side-under-condition", if (bit == 1) == truth { first } else { self.int(ty, bit) });
            }
        }
        None
    }

    /// An operation on two selects with one condition, which is simpler in one arm.
    pub(super) fn operation_of_selects(&mut self, id: InstId) -> Option<Fold> {
        let &[left, right] = self.ed.inputs(id) else { return None };
        let ([condition, a, b], [other, c, d]) = (self.sole(left, Op::Select)?, self.sole(right, Op::Select)?);
        if condition != other || !self.is_lanewise(id) || !self.ed.is_speculatable(id) {
            return None;
        }
        let pairs = [[a, c], [b, d]];
        let simplified = pairs.map(|pair| self.simplified_with(id, &pair));
        if simplified == [None; 2] {
            return None;
        }
        let [if_true, if_false] = [0, 1].map(|arm| simplified[arm].unwrap_or_else(|| self.copy_with(id, &pairs[arm])));
        fold("operation-of-selects", self.select(condition, if_true, if_false))
    }

    /// An instruction like `model` with other inputs, which may run where the model would not have.
    pub(super) fn copy_with(&mut self, model: InstId, inputs: &[Value]) -> Value {
        let ir::Inst { op, flags, ty, .. } = self.ed[model];
        let mut operands =
            SmallVec::<[Value; 4]>::from_slice(&self.ed.operands(model)[..usize::from(op.call().is_some())]);
        operands.extend_from_slice(inputs);
        let copy = self.ed.insert_before(self.at, op, flags, ty, &operands);
        self.ed.weaken(copy, Change::Speculated);
        copy.into()
    }

    /// `(a and b) and c`, where a rule can join `c` with `a` or with `b`. Either `and` may be a `select`.
    pub(super) fn regroup_conditions(&mut self, id: InstId) -> Option<Fold> {
        let (ty, is_guarded) = (self.ed[id].ty, self.ed[id].op == Op::Select);
        let (truth, sides) = self.ed.as_conjunction(id.into())?;
        let settled = self.int(ty, (!truth).into());
        let arms = |second: Value| if truth { [second, settled] } else { [settled, second] };
        for (position, inner) in sides.into_iter().enumerate() {
            if !self.ed.has_one_use(inner) {
                continue;
            }
            let Some(parts) = self.ed.conjuncts(inner, truth) else { continue };
            let (outer, is_inner_guarded) = (sides[1 - position], self.parts::<3>(inner, Op::Select).is_some());
            for (place, part) in parts.into_iter().enumerate() {
                // What a select guards must stay behind its guard, or be joined with what was read in any case.
                let rest = parts[1 - place];
                let rest_comes_first = !is_inner_guarded || place == 1;
                let (pair, is_rest_first) = match (is_guarded, position) {
                    (false, _) => ([part, outer], rest_comes_first),
                    (true, 0) if rest_comes_first => ([part, outer], true),
                    (true, 1) if !is_inner_guarded || place == 0 => ([outer, part], false),
                    _ => continue,
                };
                let inputs: SmallVec<[Value; 3]> =
                    if is_guarded { [pair[0]].into_iter().chain(arms(pair[1])).collect() } else { pair[..].into() };
                let Some(joined) = self.rewritten_with(id, &inputs, &[id.into(), inner]) else { continue };
                let [first, second] = if is_rest_first { [rest, joined] } else { [joined, rest] };
                if !is_guarded && !is_inner_guarded {
                    return fold(
                        "regrouped-conditions",
                        self.builder().binary(if truth { Op::And } else { Op::Or }, first, second),
                    );
                }
                let [if_true, if_false] = arms(second);
                return fold("regrouped-conditions", self.select(first, if_true, if_false));
            }
        }
        None
    }

    /// `(a op b) op c` for any other operation that associates and commutes.
    pub(super) fn regroup_operands(&mut self, id: InstId) -> Option<Fold> {
        let (ir::Inst { op, ty, .. }, intrinsic) = (self.ed[id], self.ed.intrinsic(id));
        let &[left, right] = self.ed.inputs(id) else { return None };
        for (inner, outer) in [(left, right), (right, left)] {
            if !self.ed.has_one_use(inner) {
                continue;
            }
            let Some((nested, nested_op)) = self.ed.def(inner) else { continue };
            let is_alike = if intrinsic.is_some() { self.ed.intrinsic(nested) == intrinsic } else { nested_op == op };
            // `disjoint` holds of every pair if it holds twice. No other flag holds of a part of the whole.
            let flags_hold = self.ed[id].flags.is_empty() || op == Op::Or && self.ed[nested].flags == self.ed[id].flags;
            let (true, true, &[a, b]) = (is_alike, flags_hold, self.ed.inputs(nested)) else { continue };
            for (part, rest) in
                [(a, b), (b, a)].into_iter().filter(|(part, _)| part.as_local().is_some() || outer.is_constant())
            {
                if let Some(joined) = self.rewritten_with(id, &[part, outer], &[id.into(), inner]) {
                    let b = self.builder();
                    let whole = intrinsic.map_or_else(
                        || b.binary(op, joined, rest),
                        |intrinsic| b.intrinsic(intrinsic, &[ty], ty, &[joined, rest]),
                    );
                    return fold("regrouped-operands", whole);
                }
            }
        }
        None
    }

    /// Whether each user of a Boolean would as soon have its opposite.
    pub(super) fn users_absorb_not(&self, id: InstId) -> bool {
        let absorbs = |at: crate::Use| match self.ed[at.user].op {
            Op::CondBr => true,
            Op::Select => at.index == Select::CONDITION && self.int_width(self.ed[at.user].ty) != Some(1),
            _ => self.ed.as_not(at.user.into()).is_some(),
        };
        self.ed.use_count(id) <= MAX_INVERTED_USERS && self.ed.uses(id).all(absorbs)
    }

    /// The `not` of a comparison whose other users can take the opposite comparison as well.
    pub(super) fn invert_for_all_users(&mut self, id: InstId) -> Option<Fold> {
        let (comparison, op) = self.ed.def(self.ed.as_not(id.into())?)?;
        let inverse = match op {
            Op::ICmp(predicate) => Op::ICmp(predicate.inverse()),
            Op::FCmp(predicate) => Op::FCmp(predicate.inverse()),
            _ => return None,
        };
        if !self.users_absorb_not(comparison) {
            return None;
        }
        let (ir::Inst { flags, ty, .. }, operands) = (self.ed[comparison], self.operands::<2>(comparison)?);
        let opposite = self.ed.insert_before(comparison, inverse, flags, ty, &operands).into();
        for user in
            SmallVec::<[InstId; MAX_INVERTED_USERS]>::from_iter(self.ed.users(comparison).filter(|&user| user != id))
        {
            match self.ed.as_select(user) {
                Some(Select { if_true, if_false, .. }) => {
                    self.ed.set_operands(user, &[opposite, if_false, if_true]);
                    self.ed.drop_attachment(user, MdKind::PROF);
                }
                None if self.ed[user].op == Op::CondBr => self.branch_on_opposite(user, opposite),
                None => self.ed.replace(user, opposite),
            }
        }
        fold("opposite-comparison", opposite)
    }
}
