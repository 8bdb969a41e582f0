//! Folds that follow from what is known of an instruction's operands: constants, flags and unsigned forms.

use ir::view::{Branch, Select};
use ir::{Builder, Constant, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};

use crate::analysis::{FloatClasses, Known};
use crate::combine::{Combiner, Fold, Reach, fold};

impl Combiner<'_, '_> {
    /// Replaces an integer whose every bit is known.
    pub(super) fn known_constant(&mut self, id: InstId) -> Option<Fold> {
        let ty = self.ed[id].ty;
        self.int_width(ty)?;
        fold("known-bits", self.int(ty, self.ed.known(id.into())?.as_constant()?))
    }

    /// What is known of a value where the visited instruction runs.
    pub(in crate::combine) fn known_here(&self, value: Value) -> Option<Known> {
        match self.reach {
            Reach::Near => self.ed.known(value),
            Reach::Far => self.ed.known_at(value, self.at, &self.dominators),
        }
    }

    pub(in crate::combine) fn classes_here(&self, value: Value) -> FloatClasses {
        self.ed.float_classes_at(value, self.at, &self.dominators)
    }

    /// Replaces an integer that the branches and assumptions before it make a constant, or one of its operands.
    pub(super) fn settle_by_guards(&mut self, id: InstId) -> Option<Fold> {
        let ir::Inst { op, ty, .. } = self.ed[id];
        self.int_width(ty)?;
        if op == Op::Xor || op.is_binary() && !self.ed.rhs(id).is_constant() {
            return None;
        }
        if let Some(bits) = self.ed.refined_at(id.into(), id, &self.dominators)?.as_constant() {
            return fold("known-bits-here", self.int(ty, bits));
        }
        let [left, right] = self.operands(id)?;
        let (a, b) = (self.known_here(left)?, self.ed.known(right)?);
        let changed = match op {
            Op::And => a.possible() & !b.ones,
            Op::Or => b.possible() & !a.ones,
            _ => return None,
        };
        if changed == 0 { fold("known-bits-here", left) } else { None }
    }

    /// Replaces a comparison that is settled by the guards of what its operands are computed from.
    pub(super) fn settle_by_far_guards(&mut self, id: InstId) -> Option<Fold> {
        let (ed, mut answer) = (&*self.ed, None);
        for (inner, op) in ed.operands(id).iter().filter_map(|&side| ed.def(side)) {
            let is_computed =
                op.is_binary() || matches!(op, Op::Trunc | Op::ZExt | Op::SExt) || ed.intrinsic(inner).is_some();
            if is_computed && let Some(&first) = ed.inputs(inner).first() {
                ed.for_each_guard(first, id, &self.dominators, |condition, truth| {
                    answer = answer.or_else(|| ed.implied(condition, truth, id.into()));
                });
            }
        }
        fold("settled-comparison", Value::bool(answer?))
    }

    /// The magnitude of a difference, or a three-way comparison, where a guard has compared the same two values.
    pub(super) fn settle_by_order(&mut self, id: InstId) -> Option<Fold> {
        let ([a, b], ty) = (self.args(id)?, self.ed[id].ty);
        let less = match self.ed.intrinsic(id)? {
            Intrinsic::Scmp => IntPredicate::Slt,
            Intrinsic::Ucmp => IntPredicate::Ult,
            Intrinsic::Abs if self.ed[a.as_local()?].flags.contains(Flags::NSW) => {
                let [left, right] = self.parts(a, Op::Sub)?;
                let is_positive = |predicate| self.is_ordered_at(id, predicate, left, right);
                if is_positive(IntPredicate::Sge) == Some(true) {
                    return fold("ordered-here", a);
                }
                return if is_positive(IntPredicate::Sgt)? {
                    None
                } else {
                    fold("ordered-here", self.builder().neg(a))
                };
            }
            _ => return None,
        };
        // What is known where its one user runs will do.
        let at = self.ed.only_user(id).filter(|&user| self.ed[user].op != Op::Phi).unwrap_or(id);
        let mut outcomes = [(less, -1), (IntPredicate::Eq, 0), (less.swapped(), 1)].into_iter();
        let (_, number) = outcomes.find(|&(predicate, _)| self.is_ordered_at(at, predicate, a, b) == Some(true))?;
        fold("ordered-here", self.module.int(ty, number))
    }

    /// Whether the guards of an instruction show that two integers stand in this relation.
    pub(super) fn is_ordered_at(&self, at: InstId, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        let mut answer = None;
        self.ed.for_each_guard(left, at, &self.dominators, |condition, truth| {
            answer = answer.or_else(|| self.ed.implied_order(condition, truth, predicate, [left, right]));
        });
        answer
    }

    /// Folds a constant operand that is still an expression.
    pub(super) fn fold_expression(&mut self, id: InstId) -> Option<Fold> {
        let constant = self.ed.rhs(id);
        let Constant::Expr(_) = self.module.constant(constant)? else { return None };
        let folded = self.folder.simplified(constant);
        if folded == constant {
            return None;
        }
        self.ed.set_operand(id, 1, folded);
        fold("constant", id)
    }

    /// Freezes the one operand that may be poison and not the result, which other folds can then see into.
    pub(super) fn push_freeze(&mut self, id: InstId) -> Option<Fold> {
        let (source, op) = self.ed.def(self.ed.only_operand(id))?;
        if !op.is_pure() || matches!(op, Op::ExtractValue | Op::ExtractElement) || self.ed.use_count(source) != 1 {
            return None;
        }
        let mut doubtful =
            self.ed.operands(source).iter().enumerate().filter(|&(_, &operand)| !self.ed.is_noundef(operand));
        let only = doubtful.next().map(|(index, &operand)| (index, operand));
        if doubtful.next().is_some() || self.ed.can_create_poison(source, false) {
            return None;
        }
        self.ed.weaken(source, crate::Change::Revalued);
        if let Some((index, operand)) = only {
            let frozen = self.ed.before(source).freeze(operand);
            self.ed.set_operand(source, index, frozen);
        }
        fold("freeze-of-operation", source)
    }

    /// Gives an integer operation the flags that it is sure to honour, and prefers the unsigned of two that agree.
    pub(super) fn strengthen(&mut self, id: InstId) -> Option<Fold> {
        let ir::Inst { op, flags, ty, .. } = self.ed[id];
        let possible = match op {
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => Flags::NUW | Flags::NSW,
            Op::LShr | Op::AShr | Op::SDiv | Op::SRem => Flags::EXACT,
            Op::Or | Op::Xor => Flags::DISJOINT,
            _ => Flags::NNEG,
        };
        if flags.contains(possible) && !matches!(op, Op::Add | Op::AShr | Op::SDiv) {
            return None;
        }
        let mut a = self.ed.known(self.ed.operand(id, 0))?;
        if op == Op::Trunc || matches!(op, Op::SExt | Op::SDiv | Op::SRem | Op::AShr) && !a.is_nonnegative() {
            a = self.known_here(self.ed.operand(id, 0))?;
        }
        let b = if op.is_cast() { a } else { self.ed.known(self.ed.operand(id, 1))? };
        let when = |holds: bool, flag: Flags| if holds { flag } else { Flags::empty() };
        let (name, new_op, new_flags) = match op {
            Op::Add | Op::Or | Op::Xor if a.possible() & b.possible() == 0 => {
                ("disjoint-bits", Op::Or, Flags::DISJOINT)
            }
            Op::Add | Op::Sub | Op::Mul => {
                let safe = |flag| when(a.overflows(op, flag, &b) == Some(false), flag);
                let stays_positive =
                    op != Op::Sub && flags.contains(Flags::NSW) && a.is_nonnegative() && b.is_nonnegative();
                ("cannot-wrap", op, flags | safe(Flags::NUW) | safe(Flags::NSW) | when(stays_positive, Flags::NUW))
            }
            Op::Shl | Op::Trunc => {
                let lost = if op == Op::Shl {
                    b.umax.min((a.width - 1).into()) as u32
                } else {
                    a.width - self.int_width(ty)?
                };
                (
                    "cannot-wrap",
                    op,
                    flags | when(a.leading_zeros() >= lost, Flags::NUW) | when(a.sign_bits() > lost, Flags::NSW),
                )
            }
            Op::AShr if a.is_nonnegative() => ("nonnegative", Op::LShr, flags),
            Op::LShr | Op::AShr => ("exact-shift", op, flags | when(b.umax <= a.trailing_zeros().into(), Flags::EXACT)),
            _ if !a.is_nonnegative() || !b.is_nonnegative() => return None,
            Op::SDiv => ("nonnegative", Op::UDiv, flags),
            Op::SRem => ("nonnegative", Op::URem, flags),
            Op::SExt | Op::ZExt => ("nonnegative", Op::ZExt, Flags::NNEG),
            Op::SiToFp | Op::UiToFp => ("nonnegative", Op::UiToFp, Flags::NNEG),
            _ => return None,
        };
        if (new_op, new_flags) == (op, flags) {
            return None;
        }
        if new_op != op {
            self.ed.set_op(id, new_op);
        }
        self.ed.set_flags(id, new_flags);
        fold(name, id)
    }

    /// Settles a comparison by the ranges of its operands, or by the branches and assumptions that guard it.
    pub(super) fn settle_comparison(&mut self, id: InstId, predicate: IntPredicate) -> Option<Fold> {
        let ([left, right], ty) = (self.operands(id)?, self.ed[id].ty);
        let (a, b) = (self.ed.known(left)?, self.ed.known(right)?);
        let mut answer = a.compare(predicate, &b);
        if answer.is_none() && ty == Type::I1 {
            answer = self.settled_by_guards(id, predicate, [a, b]);
        }
        fold("settled-comparison", self.int(ty, answer?.into()))
    }

    fn settled_by_guards(&self, id: InstId, predicate: IntPredicate, mut known: [Known; 2]) -> Option<bool> {
        let (mut answer, mut is_guarded) = (None, false);
        let sides = if self.reach == Reach::Far { 2 } else { 1 };
        for (&side, known) in self.ed.operands(id).iter().zip(&mut known).take(sides) {
            self.ed.for_each_guard(side, id, &self.dominators, |condition, truth| {
                is_guarded = true;
                *known = self.ed.known_given(side, *known, condition, truth);
                answer = answer.or_else(|| self.ed.plainly_implied(condition, truth, id.into()));
            });
        }
        if is_guarded { answer.or_else(|| known[0].compare(predicate, &known[1])) } else { None }
    }

    /// Makes an order into an equality when one number alone can satisfy it or fail it, and else makes it unsigned.
    pub(super) fn sharpen_comparison(&mut self, id: InstId, predicate: IntPredicate) -> Option<Fold> {
        if predicate.is_equality() {
            return None;
        }
        let [left, right] = self.operands(id)?;
        let (ty, a, b) = (self.ed.ty(left), self.ed.known(left)?, self.ed.known(right)?);
        self.int_width(ty)?;
        if right.is_constant() && b.as_constant().is_some() && !a.is_nothing() {
            for (side, equality) in [(predicate, IntPredicate::Eq), (predicate.inverse(), IntPredicate::Ne)] {
                // If no number satisfies it, what is known of those that do may be anything.
                let satisfies = |&only: &u128| Known::constant(a.width, only).compare(side, &b) == Some(true);
                if let Some(only) = a.given(side, &b).as_constant().filter(satisfies) {
                    self.ed.rewrite(id, Op::ICmp(equality), Flags::empty(), &[left, self.int(ty, only)]);
                    return fold("one-number-in-range", id);
                }
            }
        }
        let same_sign = |test: fn(&Known) -> bool| test(&a) && test(&b);
        if !predicate.is_signed() || !same_sign(Known::is_nonnegative) && !same_sign(Known::is_negative) {
            return None;
        }
        self.ed.set_op(id, Op::ICmp(predicate.unsigned()));
        self.ed.set_flags(id, Flags::SAMESIGN);
        fold("same-sign", id)
    }

    /// Replaces the condition of a branch or a select when a branch or an assumption before it has settled it.
    pub(super) fn settle_condition(&mut self, id: InstId) -> Option<Fold> {
        let position = if self.ed[id].op == Op::Select { Select::CONDITION } else { Branch::CONDITION };
        let condition = self.ed.operand(id, position);
        if condition.is_constant() || self.ed.has_one_use(condition) || self.ed.ty(condition) != Type::I1 {
            return None;
        }
        let (dominators, mut answer) = (&self.dominators, None);
        self.ed.for_each_guard(condition, id, dominators, |guard, truth| {
            answer = answer.or_else(|| self.ed.implied(guard, truth, condition));
        });
        self.ed.set_operand(id, position, Value::bool(answer?));
        fold("settled-condition", id)
    }
}
